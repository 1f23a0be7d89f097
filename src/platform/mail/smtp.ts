import { connect, type Socket } from "node:net";
import nodemailer from "nodemailer";
import { inNetworks, LOOPBACK, parseAddress } from "../outbound/addresses.ts";
import { FAILURES } from "../outbound/failures.ts";
import type { Transport } from "./message.ts";

export type Dial = (server: { host: string; port: number }) => Socket;

export function smtpTransport(url: string, dial: Dial = connect): Transport {
  const requireTLS = needsTls(new URL(url));
  return async ({ to, subject, text, replyTo, id }, from, signal) => {
    const domain = from.address.split("@")[1];
    const transport = nodemailer.createTransport({
      url,
      requireTLS,
      // Left to name itself and to connect, nodemailer asks Deno for system information.
      name: domain,
      // Owning the socket is also the only way to end a send that has run out of time.
      getSocket({ host, port, secure }, done): void {
        if (signal.aborted) return done(signal.reason);
        const socket = dial({ host: host!, port: Number(port ?? (secure ? 465 : 587)) });
        signal.addEventListener("abort", () => socket.destroy(signal.reason));
        socket.on("error", done).once("connect", () => {
          socket.off("error", done).on("error", () => {});
          done(null, { connection: socket });
        });
      },
    });
    try {
      const messageId = `<${id}@${domain}>`;
      await transport.sendMail({ from, to, subject, text, replyTo, messageId });
      return { result: "accepted", detail: "SMTP 250" };
    } catch (error) {
      const { code, responseCode } = error as { code?: string; responseCode?: number };
      if (code === "ETLS") return { result: "failed", detail: FAILURES.tls_failed };
      if (responseCode === undefined) throw error;
      return { result: "failed", detail: `SMTP ${responseCode}` };
    }
  };
}

/** A password leaves this machine only under TLS, unless the URL says `?requireTLS=false`. */
function needsTls({ hostname, password, searchParams }: URL): boolean {
  const address = parseAddress(hostname);
  const local = address ? inNetworks(address, LOOPBACK) : hostname.toLowerCase() === "localhost";
  return password !== "" && !local && searchParams.get("requireTLS") !== "false";
}
