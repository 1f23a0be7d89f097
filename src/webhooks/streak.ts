import { expiresAt } from "../events/event.ts";
import { toBytes, toText } from "../platform/bytes.ts";
import { ulidOf } from "../platform/ids.ts";
import type { Key } from "../platform/store/transaction.ts";
import type { Attempt, Delivery } from "./delivery.ts";
import type { WebhookRef } from "./webhook.ts";

/**
 * Plain successes in a row, oldest first, as a line of JSON each. Nearly every delivery is one, and
 * this form takes a fraction of the writes that a record for each would.
 */
export type Streak = string;

type Line = [
  ulid: string,
  eventUlid: string,
  eventType: string,
  position: number,
  sequence: number,
  at: number,
  durationMs: number,
  status: number,
  answer?: string,
  location?: string,
];

/** A streak is filed under the id of its first delivery. */
export const streaksPrefix = (webhook: WebhookRef): Key => ["streak", ...webhook];

/** One event, delivered at the first attempt and not by hand. */
export function isPlainSuccess({ status, members, attemptCount, attempts }: Delivery): boolean {
  return status === "delivered" && members === undefined && attemptCount === 1 &&
    !attempts[0]!.redelivery;
}

export function extendStreak(streak: Streak, delivery: Delivery): Streak {
  const { id, eventId, eventType, position, sequence, attempts } = delivery;
  const { at, durationMs, status, answer, location } = attempts[0]!;
  const ulids = [ulidOf(id), ulidOf(eventId!)] as const;
  const line: Line = [...ulids, eventType!, position, sequence, at, durationMs, status!];
  if (answer || location) line.push(answer ? toText(answer) : "");
  if (location) line.push(location);
  return `${streak}${JSON.stringify(line)}\n`;
}

export function deliveriesIn(streak: Streak): Delivery[] {
  return streak.split("\n").slice(0, -1).map(toDelivery);
}

export function firstIn(streak: Streak): Delivery {
  return toDelivery(streak.slice(0, streak.indexOf("\n")));
}

export function lengthOf(streak: Streak): number {
  return streak.split("\n").length - 1;
}

function toDelivery(text: string): Delivery {
  const [ulid, eventUlid, eventType, position, sequence, at, durationMs, status, answer, location] =
    JSON.parse(text) as Line;
  const attempt: Attempt = { at, durationMs, status };
  if (answer) attempt.answer = toBytes(answer);
  if (location) attempt.location = location;
  return {
    id: `dlv_${ulid}`,
    eventId: `evt_${eventUlid}`,
    eventType,
    position,
    sequence,
    status: "delivered",
    attempts: [attempt],
    attemptCount: 1,
    expiresAt: expiresAt({ ulid: eventUlid }),
  };
}
