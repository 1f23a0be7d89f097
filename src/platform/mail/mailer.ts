import type { Clock } from "../clock.ts";
import { ATTEMPT_DEADLINE } from "../outbound/client.ts";
import { failureOf, FAILURES } from "../outbound/failures.ts";
import { wireAddress } from "./address.ts";
import type { Mail, MailOutcome, Sender, Transport } from "./message.ts";
import { resendTransport } from "./resend.ts";
import { smtpTransport } from "./smtp.ts";

export type MailSettings =
  & { from: Sender }
  & ({ via: "smtp"; url: string } | { via: "resend"; apiKey: string; baseUrl: string });

const MAX_SUBJECT_LENGTH = 250;
const INTERRUPTED: MailOutcome = { result: "interrupted", detail: FAILURES.interrupted };

/** Sends plain-text mail through the installation's provider. It never throws. */
export class Mailer {
  readonly #provider: { from: Sender; transport: Transport } | null;
  readonly #cutOffs = new Set<(outcome: MailOutcome) => void>();
  #closed = false;

  constructor(private readonly clock: Clock, settings: MailSettings | null) {
    this.#provider = settings && {
      from: settings.from,
      transport: settings.via === "smtp"
        ? smtpTransport(settings.url)
        : resendTransport(settings.apiKey, settings.baseUrl),
    };
  }

  get isSetUp(): boolean {
    return this.#provider !== null;
  }

  async send(mail: Mail): Promise<MailOutcome> {
    if (this.#closed) return INTERRUPTED;
    if (this.#provider === null) return { result: "failed", detail: "mail not set up" };
    const { from, transport } = this.#provider;
    const { promise, resolve } = Promise.withResolvers<MailOutcome>();
    const abort = new AbortController();
    const cutOff = (outcome: MailOutcome): void => {
      resolve(outcome);
      abort.abort();
    };
    const timedOut: MailOutcome = { result: "failed", detail: FAILURES.timeout };
    const cancel = this.clock.after(ATTEMPT_DEADLINE, () => cutOff(timedOut));
    this.#cutOffs.add(cutOff);
    const sender = {
      name: oneLine(mail.fromName ?? from.name),
      address: wireAddress(from.address),
    };
    transport(forTheWire(mail), sender, abort.signal)
      .then(resolve, (error) => resolve({ result: "failed", detail: FAILURES[failureOf(error)] }));
    const outcome = await promise;
    cancel();
    this.#cutOffs.delete(cutOff);
    return outcome;
  }

  /** Ends the sends that are under way as `interrupted`. */
  close(): void {
    this.#closed = true;
    for (const cutOff of this.#cutOffs) cutOff(INTERRUPTED);
  }
}

function forTheWire(mail: Mail): Mail {
  return {
    ...mail,
    to: wireAddress(mail.to),
    replyTo: mail.replyTo && wireAddress(mail.replyTo),
    subject: [...oneLine(mail.subject)].slice(0, MAX_SUBJECT_LENGTH).join(""),
  };
}

/** Keeps text from ending the header that it stands in. */
function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, " ").trim();
}
