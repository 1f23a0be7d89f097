// A delivery and its attempts, as they are stored.
import { RETENTION } from "../../events/event.ts";
import { KIB } from "../../platform/bytes.ts";
import type { DeliveryId, EventId } from "../../platform/ids.ts";
import { type Answer, isSuccess } from "../../platform/outbound/client.ts";
import type { Failure } from "../../platform/outbound/failures.ts";
import type { Period } from "../webhook.ts";

// These limits keep a delivery's record well below the 64 KiB that a stored value holds.
const ANSWER_BYTES_KEPT = KIB;
const LOCATION_LENGTH_KEPT = 500;
export const MAX_ATTEMPTS_KEPT = 20;

export const DELIVERY_STATUSES = [
  "pending", // It is on its first attempt, or waits for it.
  "retrying", // An attempt has failed, and another will follow.
  "delivered",
  "failed", // It was refused too often, and has been given up.
  "skipped", // The owner skipped it, or cancelled its replay.
  "withheld", // The webhook no longer selects the event, or the event's data was erased.
  "expired", // The event reached the end of its 30 days first.
  "damaged", // The event cannot be read from the store.
] as const;
export type DeliveryStatus = typeof DELIVERY_STATUSES[number];

/** A delivery is open while its lane is still trying to send it. */
export const OPEN_STATUSES: readonly DeliveryStatus[] = ["pending", "retrying"];

/** One request, and what came of it. */
export interface Attempt {
  at: number;
  durationMs: number;
  status?: number;
  failure?: Failure;
  location?: string;
  /** The start of the answer's body. */
  answer?: Uint8Array;
  /** Set once `answer` and `location` have been erased. */
  erased?: true;
  /**
   * The lowest and highest position in a batch's failed request. The batch may be split later, and
   * its `members` then no longer say which events this answer may quote.
   */
  span?: [first: number, last: number];
  redelivery?: true;
  /** The webhook's revision and a checksum of the signature, for rebuilding the request. */
  sent?: [revision: number, fingerprint: number];
  /** Set when the answer was a redirect that counted as a success. */
  accepted?: true;
}

/** An event in a delivery: where it lies in the log, and the number that the receiver sees. */
export type Member = [position: number, sequence: number];

/** One event's journey to one webhook. A batch is one delivery, described by its first event. */
export interface Delivery {
  id: DeliveryId;
  createdAt: number;
  /** Null for an event that was damaged, or had been purged, when this was written. */
  eventId: EventId | null;
  eventType: string | null;
  /** The event's position in the log. For a test, this and `sequence` are 0. */
  position: number;
  sequence: number;
  /** The events of a batch, the first included. */
  members?: Member[];
  status: DeliveryStatus;
  attemptCount: number;
  expiresAt: number;
}

export interface DeliveryRecord extends Delivery {
  /** The latest `MAX_ATTEMPTS_KEPT` attempts, oldest first. */
  attempts: Attempt[];
}

export function membersOf({ position, sequence, members }: Delivery): Member[] {
  return members ?? [[position, sequence]];
}

/** The log positions of a delivery's events, in the order of its members. */
export function positionsOf(delivery: Delivery): number[] {
  return membersOf(delivery).map(([position]) => position);
}

export function isOpen({ status }: Delivery): boolean {
  return OPEN_STATUSES.includes(status);
}

export function isTest({ sequence }: Delivery): boolean {
  return sequence === 0;
}

/** Whether an event was stored in the period, judging by when it expires. */
export function wasStoredIn(
  { since, until }: Period,
  { expiresAt }: { expiresAt: number },
): boolean {
  const storedAt = expiresAt - RETENTION;
  return storedAt >= (since ?? 0) && storedAt < (until ?? Infinity);
}

/** Whether a bulk redelivery of the period should send this failed delivery again. */
export function isToBeReopened(delivery: Delivery, period: Period, now: number): boolean {
  return !isTest(delivery) && delivery.expiresAt > now && wasStoredIn(period, delivery);
}

/** Copies only the fields of `Delivery`, which drops a record's attempts and a lane's state. */
export function plainDelivery(delivery: Delivery, status = delivery.status): Delivery {
  const { id, createdAt, eventId, eventType, position, sequence, attemptCount, expiresAt } =
    delivery;
  const plain = {
    id,
    createdAt,
    eventId,
    eventType,
    position,
    sequence,
    status,
    attemptCount,
    expiresAt,
  };
  return delivery.members ? { ...plain, members: delivery.members } : plain;
}

export function attemptOf(answer: Answer, at: number, durationMs: number): Attempt {
  if (answer.failure) return { at, durationMs, failure: answer.failure };
  const attempt: Attempt = { at, durationMs, status: answer.status };
  if (answer.body.length > 0) attempt.answer = answer.body.slice(0, ANSWER_BYTES_KEPT);
  if (answer.location) attempt.location = answer.location.slice(0, LOCATION_LENGTH_KEPT);
  return attempt;
}

/** Marks an attempt that has delivered its events although its status is no success. */
export function asDelivered(attempt: Attempt): Attempt {
  return isSuccess(attempt) ? attempt : { ...attempt, accepted: true };
}
