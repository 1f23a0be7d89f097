// When a failing webhook may send again. In strict order the whole webhook follows the retry
// schedule. In the other orders each failed delivery follows it by itself (`delivery_retry.ts`),
// and the webhook does so only in an outage (`circuit_breaker.ts`).
import { isBeyondSchedule, MAX_FAILURES, MAX_GIVEN_UP } from "../../retry_policy.ts";
import type { Webhook } from "../../webhook.ts";
import { type Breaker, CLOSED_BREAKER, hasEarlyProbe, isOutage } from "./circuit_breaker.ts";

export interface Backoff extends Breaker {
  /** The webhook's step on the retry schedule. The API shows it as `consecutive_failures`. */
  readonly step: number;
  /** When the next request may go, in strict order or in an outage. */
  readonly retryAt: number | null;
  /** The time of the first failure since the last success. It lasts through a resume. */
  readonly failingSince: number | null;
  /** How many deliveries were given up since the last success. Ten pause the webhook. */
  readonly givenUp: number;
  /** The revision of the last resume or new URL. Requests from before it count as no failure. */
  readonly resetRevision: number;
  /** The revision that last asked for a retry at once. Waits that were set before it are over. */
  readonly retryNowRevision: number;
}

export const NO_BACKOFF: Backoff = {
  step: 0,
  retryAt: null,
  failingSince: null,
  givenUp: 0,
  resetRevision: 0,
  retryNowRevision: 0,
  ...CLOSED_BREAKER,
};

/**
 * - `strict`: one request at a time. After a failure, the next goes at `retryAt`.
 * - `parallel`: many at once. A failed delivery waits for its own retry time.
 * - `probe`: in an outage, one request at each `retryAt`.
 * - `early_probe`: in an outage, one request with a new event before `retryAt`.
 */
export type Mode = "strict" | "parallel" | ProbeMode;
export type ProbeMode = "probe" | "early_probe";

/** How the next requests go. Null while none may go until `retryAt`. */
export function modeOf({ order }: Webhook, backoff: Backoff, now: number): Mode | null {
  const isDue = (backoff.retryAt ?? 0) <= now;
  if (order === "strict") return isDue ? "strict" : null;
  if (!isOutage(backoff)) return "parallel";
  if (isDue) return "probe";
  return hasEarlyProbe(backoff) ? "early_probe" : null;
}

export function isProbe(kind: string): kind is ProbeMode {
  return kind === "probe" || kind === "early_probe";
}

/** Whether requests go one at a time at the webhook's `retryAt`, and not each at its own time. */
export function goesOneByOne({ order }: Webhook, backoff: Backoff): boolean {
  return order === "strict" || isOutage(backoff);
}

export function isAtLastStep({ step }: Backoff): boolean {
  return step >= MAX_FAILURES;
}

export function hasGivenUpTooMany({ givenUp }: Backoff): boolean {
  return givenUp >= MAX_GIVEN_UP;
}

/** After a success, or a skip of the delivery that the others waited for. */
export function clearFailures({ resetRevision, retryNowRevision }: Backoff): Backoff {
  return { ...NO_BACKOFF, resetRevision, retryNowRevision };
}

/** The step stays, or a dead receiver whose events keep expiring would never be paused. */
export function afterExpiry(backoff: Backoff): Backoff {
  return { ...backoff, retryAt: null };
}

/** Ends the webhook's wait, and those of its deliveries. */
export function retryNow(backoff: Backoff, revision: number): Backoff {
  return { ...backoff, retryAt: null, retryNowRevision: revision };
}

/** After a resume or a change of URL, earlier failures say nothing about the receiver. */
export function reset({ failingSince }: Backoff, revision: number): Backoff {
  return { ...NO_BACKOFF, failingSince, resetRevision: revision, retryNowRevision: revision };
}

/** A retry time that was set while the clock was wrongly ahead is due now. */
export function clampBackoff(backoff: Backoff, now: number): Backoff {
  return isBeyondSchedule(backoff.retryAt ?? 0, now) ? { ...backoff, retryAt: null } : backoff;
}
