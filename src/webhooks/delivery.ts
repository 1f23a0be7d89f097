import { RETENTION } from "../events/event.ts";
import { KIB } from "../platform/bytes.ts";
import { nextMinute } from "../platform/clock.ts";
import type { Answer } from "../platform/outbound/client.ts";
import type { Failure } from "../platform/outbound/failures.ts";
import { DueIndex } from "../platform/store/due_index.ts";
import type { Key, Transaction } from "../platform/store/transaction.ts";
import type { WebhookRef } from "./webhook.ts";

// Together these keep a delivery well inside one stored value.
const MAX_ATTEMPTS_KEPT = 20;
const ANSWER_BYTES_KEPT = KIB;
const LOCATION_LENGTH_KEPT = 500;

export const DELIVERY_STATUSES = [
  "pending",
  "retrying",
  "delivered",
  "failed",
  "skipped",
  "withheld",
  "expired",
] as const;

export interface Attempt {
  at: number;
  durationMs: number;
  status?: number;
  failure?: Failure;
  location?: string;
  /** The start of the answer's body. */
  answer?: Uint8Array;
  redelivery?: true;
}

/** An event that has been given its number. */
export type Member = [position: number, sequence: number];

/** One event's journey to one webhook. A batch is one delivery, described by its first event. */
export interface Delivery {
  id: string;
  /** Null for what was left of a batch and expired unread. */
  eventId: string | null;
  eventType: string | null;
  /** In the log; 0 for a test, as is `sequence`. */
  position: number;
  sequence: number;
  /** Of a batch, the first included. */
  members?: Member[];
  status: typeof DELIVERY_STATUSES[number];
  /** The latest ones, oldest first. */
  attempts: Attempt[];
  attemptCount: number;
  expiresAt: number;
}

export function membersOf({ position, sequence, members }: Delivery): Member[] {
  return members ?? [[position, sequence]];
}

export function withMembers(
  basis: Omit<Delivery, "position" | "sequence">,
  members: Member[],
  isBatch: boolean = basis.members !== undefined,
): Delivery {
  const [position, sequence] = members[0]!;
  const { members: _, ...rest } = basis;
  return { ...rest, position, sequence, ...isBatch && { members } };
}

export function attemptOf(answer: Answer, at: number, ended: number): Attempt {
  const durationMs = ended - at;
  if (answer.failure) return { at, durationMs, failure: answer.failure };
  const attempt: Attempt = { at, durationMs, status: answer.status };
  if (answer.body.length > 0) attempt.answer = answer.body.slice(0, ANSWER_BYTES_KEPT);
  if (answer.location) attempt.location = answer.location.slice(0, LOCATION_LENGTH_KEPT);
  return attempt;
}

export function withAttempt(delivery: Delivery, attempt: Attempt): Delivery {
  const attempts = [...delivery.attempts, attempt].slice(-MAX_ATTEMPTS_KEPT);
  return { ...delivery, attempts, attemptCount: delivery.attemptCount + 1 };
}

/**
 * It outlives its event, so that the list can explain the gap in `sequence`. Its attempts do not:
 * an answer may quote the event.
 */
export function asExpired(delivery: Delivery): Delivery {
  const expiresAt = delivery.expiresAt + RETENTION;
  return { ...delivery, status: "expired", attempts: [], expiresAt };
}

export function isTest({ sequence }: Delivery): boolean {
  return sequence === 0;
}

export const deliveriesPrefix = (webhook: WebhookRef): Key => ["delivery", ...webhook];
export const deliveryKey = (webhook: WebhookRef, id: string): Key => ["delivery", ...webhook, id];

export const deliveredSeries = (orgId: number): Key => ["deliveries", orgId];
export const failedSeries = (orgId: number): Key => ["failed_attempts", orgId];

/**
 * Each entry names the first of a run of deliveries that expire in the same minute.
 * `EVERY_DELIVERY` in its place stands for all of a deleted webhook's.
 */
export const deliveryExpiry = new DueIndex<[...WebhookRef, firstDeliveryId: string]>(
  "delivery_expiry",
);
export const EVERY_DELIVERY = "";

export function startRun(transaction: Transaction, webhook: WebhookRef, first: Delivery): void {
  deliveryExpiry.add(transaction, nextMinute(first.expiresAt), [...webhook, first.id]);
}

/** Writes a delivery that is outside the line's order, and so a run of its own. */
export function saveDelivery(
  transaction: Transaction,
  webhook: WebhookRef,
  delivery: Delivery,
): void {
  transaction.set(deliveryKey(webhook, delivery.id), delivery);
  startRun(transaction, webhook, delivery);
}
