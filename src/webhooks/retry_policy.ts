import { HOUR, MINUTE, SECOND } from "../platform/clock.ts";
import { type Answer, isRedirect, isSuccess } from "../platform/outbound/client.ts";
import { retryAfterMs } from "../platform/outbound/retry_after.ts";
import type { Webhook } from "./webhook.ts";

/** No wait may be longer, or `isBeyondSchedule` takes it for the work of a wrong clock. */
const LONGEST_WAIT = 26 * HOUR;

/**
 * These say that the receiver is busy or down, so they are no refusal. Their `Retry-After` is
 * obeyed.
 */
const BUSY_STATUSES = [429, 502, 503, 504];

export const FIRST_WAIT = 5 * SECOND;

const WAITS = [
  FIRST_WAIT,
  MINUTE,
  5 * MINUTE,
  30 * MINUTE,
  2 * HOUR,
  6 * HOUR,
  14 * HOUR,
  22 * HOUR,
  LONGEST_WAIT,
];

/** The step of the retry schedule at which a webhook is paused. */
export const MAX_FAILURES = WAITS.length + 1;

/**
 * When this many different deliveries fail with no success between, the receiver counts as down.
 */
export const FAILURES_OF_AN_OUTAGE = 5;

/** The default of `skip_after` outside strict order. */
const DEFAULT_REFUSAL_LIMIT = 10;

/** This many deliveries given up with no success between pause a webhook. */
export const MAX_GIVEN_UP = 10;

/**
 * - `unavailable`: no answer, 408 or a busy status. This says nothing about the event.
 * - `refused`: any other failing status, such as 400 or 500. Only this can give an event up.
 * - `gone`: 410, which disables the webhook.
 */
export type Verdict = "delivered" | "unavailable" | "refused" | "gone";

export function judge(webhook: Pick<Webhook, "redirectIsSuccess">, answer: Answer): Verdict {
  const { status } = answer;
  if (status === undefined || status === 408 || BUSY_STATUSES.includes(status)) {
    return "unavailable";
  }
  if (isSuccess(answer) || (isRedirect({ status }) && webhook.redirectIsSuccess)) {
    return "delivered";
  }
  return status === 410 ? "gone" : "refused";
}

/**
 * Whether the receiver began on a request and did not get through it. It may be down, or the
 * request may be too much for it, or hold an event that makes it hang or crash. A 503 says no such
 * thing, because rate limiters answer with it.
 */
export function mayHaveChoked(answer: Answer, now: number): boolean {
  if (answer.failure) return answer.failure === "timeout" || answer.failure === "connection_closed";
  return [408, 502, 504].includes(answer.status) && waitAskedFor(answer, now) === 0;
}

/** Whether a retry lies further off than any wait, as one does that a wrong clock has set. */
export function isBeyondSchedule(retryAt: number, now: number): boolean {
  return retryAt > now + LONGEST_WAIT + HOUR;
}

/** The refusals after which an event is given up. */
export function refusalLimit({ skipAfter, order }: Pick<Webhook, "skipAfter" | "order">): number {
  return skipAfter ?? (order === "strict" ? Infinity : DEFAULT_REFUSAL_LIMIT);
}

/** The wait after failure number `failures`. `jitter`, from 0 to 1, takes off up to a tenth. */
export function retryDelay(failures: number, answer: Answer, jitter: number, now: number): number {
  const scheduled = (WAITS[failures - 1] ?? LONGEST_WAIT) * (1 - jitter / 10);
  return Math.ceil(Math.max(scheduled, waitAskedFor(answer, now)));
}

/** What a busy receiver's `Retry-After` asks for, or 0. */
export function waitAskedFor(answer: Answer, now: number): number {
  const busy = answer.status !== undefined && BUSY_STATUSES.includes(answer.status);
  return busy ? Math.min(retryAfterMs(answer.retryAfter, now), LONGEST_WAIT) : 0;
}
