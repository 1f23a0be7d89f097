// A delivery and its attempts, as they are stored.
import { KIB } from "../../platform/bytes.ts";
import type { DeliveryId, EventId } from "../../platform/ids.ts";
import type { Answer } from "../../platform/outbound/client.ts";
import type { Failure } from "../../platform/outbound/failures.ts";
import { RETENTION } from "../../events/event.ts";
import type { Period } from "../webhook.ts";

// These keep a delivery's record well inside one stored value.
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

/** A delivery with one of these is still being worked on by its lane. */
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
  /** Its body and `location` have been erased. */
  erased?: true;
  /** The first and last position of a batch that failed, and so may yet be split. */
  span?: [first: number, last: number];
  redelivery?: true;
  /** The webhook's revision and a checksum of the signature, by which the request is rebuilt. */
  sent?: [revision: number, fingerprint: number];
  /** A redirect that counted as a success. */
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
  /** In the log. It is 0 for a test, as is `sequence`. */
  position: number;
  sequence: number;
  /** The events of a batch, the first included. */
  members?: Member[];
  status: DeliveryStatus;
  attemptCount: number;
  expiresAt: number;
}

export interface DeliveryRecord extends Delivery {
  /** The latest ones, oldest first. */
  attempts: Attempt[];
}

export function membersOf({ position, sequence, members }: Delivery): Member[] {
  return members ?? [[position, sequence]];
}

export function isOpen({ status }: Delivery): boolean {
  return OPEN_STATUSES.includes(status);
}

export function isTest({ sequence }: Delivery): boolean {
  return sequence === 0;
}

/** Whether the event that expires at this time was stored in the period. */
export function wasStoredIn(
  { since, until }: Period,
  { expiresAt }: { expiresAt: number },
): boolean {
  const storedAt = expiresAt - RETENTION;
  return storedAt >= (since ?? 0) && storedAt < (until ?? Infinity);
}

/** Whether a failed delivery belongs to the period and its events are still kept. */
export function isToBeReopened(delivery: Delivery, period: Period, now: number): boolean {
  return !isTest(delivery) && delivery.expiresAt > now && wasStoredIn(period, delivery);
}

/** The delivery without what only an open one or a record has, and perhaps with another status. */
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
