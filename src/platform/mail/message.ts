export interface Mail {
  to: string;
  subject: string;
  text: string;
  replyTo?: string;
  /** In place of the name in `MAIL_FROM`. */
  fromName?: string;
  /** The same for attempts at one mail, so that a provider can drop repeats. */
  id: string;
}

export interface Sender {
  name: string;
  address: string;
}

export interface MailOutcome {
  result: "accepted" | "failed" | "interrupted";
  /** A fixed phrase or status code, never the provider's text. */
  detail: string;
  retryAfter?: string;
}

/** Hands one mail to a provider, and gives up when `signal` aborts. It may throw. */
export type Transport = (mail: Mail, from: Sender, signal: AbortSignal) => Promise<MailOutcome>;
