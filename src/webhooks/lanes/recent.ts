import { toBytes, toText } from "../../platform/bytes.ts";
import type { Delivery } from "../delivery.ts";

/**
 * A busy lane keeps its latest plain successes in its own record, a line of JSON each, and files
 * them a dozen at a time. They are on disk all the same, and a row of their own in every commit
 * would cost several times the writes.
 */
export type Recent = string;

/** Keeps the lane's record within two pages of the database. */
export const RECENT_LENGTH = 3400;

export function isPlainSuccess({ status, members, attemptCount }: Delivery): boolean {
  return status === "delivered" && members === undefined && attemptCount === 1;
}

export function withRecent(recent: Recent, delivery: Delivery): Recent {
  const attempt = delivery.attempts[0]!;
  const attempts = [{ ...attempt, answer: attempt.answer && toText(attempt.answer) }];
  return `${recent}${JSON.stringify({ ...delivery, attempts })}\n`;
}

/** Oldest first. */
export function recentDeliveries(recent: Recent): Delivery[] {
  return recent.split("\n").slice(0, -1).map((line) => {
    const delivery = JSON.parse(line);
    const [attempt] = delivery.attempts;
    if (attempt.answer !== undefined) attempt.answer = toBytes(attempt.answer);
    return delivery;
  });
}
