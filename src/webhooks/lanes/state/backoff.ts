// Where a whole webhook stands on its retry schedule, and what may go next. A failure moves it one
// step on (see `failures.ts`), the last step pauses the webhook, and a success clears it.
import type { DeliveryId } from "../../../platform/ids.ts";
import {
  FAILURES_OF_AN_OUTAGE,
  isBeyondSchedule,
  MAX_FAILURES,
  MAX_GIVEN_UP,
} from "../../retry_policy.ts";
import type { Webhook } from "../../webhook.ts";

export interface Backoff {
  /** How far it is along the schedule. The API calls this `consecutive_failures`. */
  readonly step: number;
  /** When the next request may go, while they go one by one. */
  readonly retryAt: number | null;
  /** Unlike `step`, this lasts through a resume and a change of URL. */
  readonly failingSince: number | null;
  /** Deliveries given up since the last success. Ten pause the webhook. */
  readonly givenUp: number;
  /** The revision of the last resume or new URL. Failures of earlier requests are not counted. */
  readonly freshSince: number;
  /** The revision that last asked for a retry at once. Waits that were set before it are over. */
  readonly retriedNow: number;
  /** The deliveries that have failed since the last success, and how often. Five make an outage. */
  readonly failing: readonly [deliveryId: DeliveryId, failures: number][];
  /** How many new events may be tried in an outage before `retryAt`. Failed retries earn them. */
  readonly spareProbes: number;
  /** The receiver has asked for a rest since the last probe that was due, so it gets no spare ones. */
  readonly askedForRest: boolean;
}

export const NO_BACKOFF: Backoff = {
  step: 0,
  retryAt: null,
  failingSince: null,
  givenUp: 0,
  freshSince: 0,
  retriedNow: 0,
  failing: [],
  spareProbes: 0,
  askedForRest: false,
};

/**
 * - `strict`: one request at a time, and after a failure the next at `retryAt`.
 * - `parallel`: many at once. A failed delivery waits for its own retry time instead.
 * - `probe`: an outage has ended the parallel requests, and one goes at each `retryAt`.
 * - `spare_probe`: one that tries a new event before `retryAt`.
 */
export type Mode = "strict" | "parallel" | "probe" | "spare_probe";

/** How the next requests go. Null while none may, until `retryAt`. */
export function modeOf({ order }: Webhook, backoff: Backoff, now: number): Mode | null {
  const isDue = (backoff.retryAt ?? 0) <= now;
  if (order === "strict") return isDue ? "strict" : null;
  if (!isOutage(backoff)) return "parallel";
  if (isDue) return "probe";
  return backoff.spareProbes > 0 && !backoff.askedForRest ? "spare_probe" : null;
}

/** Whether so many different deliveries have failed that the receiver counts as down. */
export function isOutage({ failing }: Backoff): boolean {
  return failing.length >= FAILURES_OF_AN_OUTAGE;
}

/** Whether requests go one at a time, at the webhook's `retryAt` and not each at its own. */
export function goesOneByOne({ order }: Webhook, backoff: Backoff): boolean {
  return order === "strict" || isOutage(backoff);
}

/** A probe that is due uses up all the spare ones. */
export function afterStartingProbe(backoff: Backoff, mode: Mode): Backoff {
  const spareProbes = mode === "probe" ? 0 : backoff.spareProbes - 1;
  return { ...backoff, spareProbes, askedForRest: false };
}

/** After a success, or a skip of the delivery that the others waited for. */
export function clearFailures({ freshSince, retriedNow }: Backoff): Backoff {
  return { ...NO_BACKOFF, freshSince, retriedNow };
}

/** The step stands, or a dead receiver whose backlog keeps expiring would never be paused. */
export function afterExpiry(backoff: Backoff): Backoff {
  return { ...backoff, retryAt: null };
}

/** Ends the webhook's wait, and those of its deliveries. */
export function retryNow(backoff: Backoff, revision: number): Backoff {
  return { ...backoff, retryAt: null, retriedNow: revision };
}

/** After a resume or a change of URL, earlier failures say nothing of the receiver. */
export function startAfresh({ failingSince }: Backoff, revision: number): Backoff {
  return { ...NO_BACKOFF, failingSince, freshSince: revision, retriedNow: revision };
}

/** A retry that was set while the clock was wrongly ahead is due now. */
export function withinSchedule(backoff: Backoff, now: number): Backoff {
  return isBeyondSchedule(backoff.retryAt ?? 0, now) ? { ...backoff, retryAt: null } : backoff;
}

export function isAtLastStep({ step }: Backoff): boolean {
  return step >= MAX_FAILURES;
}

export function hasGivenUpTooMany({ givenUp }: Backoff): boolean {
  return givenUp >= MAX_GIVEN_UP;
}
