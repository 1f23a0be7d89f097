// What happened in one run, in the order in which it happened. The checker sees nothing else.
import type { Delivery, DeliveryStatus, Member } from "../../src/webhooks/history/delivery.ts";
import type { Command, Webhook } from "../../src/webhooks/webhook.ts";

export interface Published {
  position: number;
  type: string;
  object: number;
  bytes: number;
  expiresAt: number;
}

/** One request, as its receiver saw it. */
export interface Exchange {
  process: number;
  /** Of the webhook, when the request was decided on. */
  revision: number;
  decidedAt: number;
  deliveryId: string;
  members: Member[];
  /** Whether it claims to be a single redelivery. */
  isRedelivery: boolean;
  /** Null when no answer came in time. */
  status: number | null;
  retryAfterSeconds: number;
}

/** A delivery as one commit wrote it, with the request whose outcome it records. */
export interface Row {
  id: string;
  status: DeliveryStatus;
  members: Member[];
  exchange?: Exchange;
}

export interface Commit {
  kind: "committed";
  revision: number;
  decidedAt: number;
  steadyNow: number;
  rows: Row[];
  halt: { status: "paused" | "disabled"; key: string } | null;
}

export type Step =
  | { kind: "published"; event: Published }
  | { kind: "damaged"; position: number }
  | { kind: "revised"; webhook: Webhook; wishes: Command[] }
  | Commit
  | { kind: "sent" | "ended"; exchange: Exchange }
  | { kind: "announced"; key: string }
  | { kind: "jumped" }
  /** Nothing at all will happen for some minutes, though a server runs and its clock is steady. */
  | { kind: "rested"; at: number };

export interface History {
  steps: Step[];
  /** What the store holds once the faults have stopped and the lane has had time to finish. */
  end: { at: number; deliveries: Delivery[]; sequence: number; missed: number; owed: string[] };
}

export type Rule =
  | "numbers"
  | "order"
  | "repeats"
  | "concurrency"
  | "selection"
  | "pace"
  | "retries"
  | "giving up"
  | "probing"
  | "halting"
  | "endings"
  | "loss"
  | "redelivery"
  | "stall"
  | "busy loop"
  | "limits"
  | "purity";

export class Violation extends Error {
  constructor(readonly rule: Rule, detail: string) {
    super(`${rule}: ${detail}`);
  }
}
