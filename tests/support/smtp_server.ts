import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { simpleParser } from "mailparser";
import { SMTPServer } from "smtp-server";
import { LOCALHOST_TLS } from "./certificates.ts";
import { eventually } from "./eventually.ts";

// deno-lint-ignore no-explicit-any -- mailparser comes without types
type Untyped = any;

export const MAIL_FROM = "Forms <forms@example.com>";

export interface SmtpOptions {
  /** Offered with the test certificate, which only a process that trusts its authority accepts. */
  tls?: "starttls" | "smtps";
  /** With one, the server wants a login, and would take it in clear. */
  password?: string;
}

/** A real mail server on loopback that parses and keeps what it gets. */
export async function smtpServer({ tls, password }: SmtpOptions = {}) {
  const seen = {
    /** As `mailparser` gives them, with the envelope's `recipients` and whether TLS was on. */
    mails: [] as Untyped[],
    logins: [] as { username?: string; password?: string | null; secure: boolean }[],
    /** While set, every recipient is refused with this code. */
    refuseWith: null as number | null,
  };
  const refusal = (responseCode: number) =>
    Object.assign(new Error("The server's own words"), { responseCode });
  const server = new SMTPServer({
    ...LOCALHOST_TLS,
    secure: tls === "smtps",
    disabledCommands: [...tls ? [] : ["STARTTLS"], ...password ? [] : ["AUTH"]],
    allowInsecureAuth: true,
    disableReverseLookup: true,
    closeTimeout: 1,
    onAuth(login, { secure }, done) {
      seen.logins.push({ username: login.username, password: login.password, secure });
      done(login.password === password ? null : refusal(535), { user: login.username });
    },
    onRcptTo(_address, _session, done) {
      done(seen.refuseWith === null ? null : refusal(seen.refuseWith));
    },
    async onData(stream, { envelope, secure }, done) {
      const recipients = envelope.rcptTo.map(({ address }) => address);
      seen.mails.push({ ...await simpleParser(stream), recipients, secure });
      done();
    },
  });
  // A client that hangs up or distrusts the certificate is no failure of the test.
  server.on("error", () => {});
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.server.address() as AddressInfo;
  return Object.assign(seen, {
    port,
    /** The service's settings for a server with neither TLS nor a password. */
    env: { MAIL_FROM, SMTP_URL: `smtp://127.0.0.1:${port}` },
    /** All mails so far, once there are at least `count`. */
    waitFor: (count: number) => eventually(() => seen.mails.length >= count && seen.mails),
    [Symbol.asyncDispose]: () => new Promise<void>((resolve) => server.close(resolve)),
  });
}
