/** All that a run saw from outside the service. Times are milliseconds on one monotonic clock. */
export interface History {
  seed: number;
  /** Every start of the service. A `life` elsewhere is an index into this. */
  lives: Life[];
  publishes: Publish[];
  webhooks: Webhook[];
  submissions: Submission[];
  formSends: FormSend[];
  /** What should never happen, such as a 500, or an exit that no kill caused. */
  surprises: string[];
  /** Read through the API at the end. */
  feed: SeenEvent[];
  receipts: Receipt[];
}

export interface Life {
  startedAt: number;
  endedAt: number;
  killed: boolean;
}

export interface SeenEvent {
  id: string;
  type: string;
  /** Of `data`, which is different in every event. */
  digest: string;
}

/** One acknowledgement. A key has two when it was sent again on purpose. */
export interface Publish {
  key: string;
  sentAt: number;
  acknowledgedAt: number;
  /** The ids as answered, with the types and digests as sent. */
  events: SeenEvent[];
}

/** What a receiver or the mail server did with a request that it had read in full. */
export type Reply = "accept" | "fail" | "reset" | "hang";

export interface Arrival {
  at: number;
  /** Of the process that opened the connection. */
  life: number;
  reply: Reply;
}

export interface WebhookRequest extends Arrival {
  events: (SeenEvent & { sequence: number })[];
}

export interface Webhook {
  name: string;
  masks: string[];
  requests: WebhookRequest[];
}

export const CHANNELS = ["email", "webhook"] as const;
export type Channel = typeof CHANNELS[number];

export interface Content {
  message: string;
  files: { name: string; digest: string }[];
}

export interface Submission extends Content {
  key: string;
  /** One for each acknowledgement. */
  receipts: string[];
  erasedAt: number | null;
  /** When, after the erasure, the service showed that it held no claim on a delivery. */
  unclaimedAt: Partial<Record<Channel, number>>;
}

export interface FormSend extends Arrival {
  channel: Channel;
  receipt: string;
  message: string;
}

export interface Receipt {
  id: string;
  /** Null when erased. */
  content: Content | null;
  deliveries: { channel: Channel; status: string; claimed: boolean }[];
}

export interface Violation {
  rule: string;
  detail: string;
}

export type Report = (rule: string, detail: string) => void;

export function matches(masks: string[], type: string): boolean {
  return masks.some((mask) =>
    mask.endsWith("*") ? type.startsWith(mask.slice(0, -1)) : mask === type
  );
}
