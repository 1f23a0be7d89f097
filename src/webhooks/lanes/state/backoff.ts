// The retry schedule of a whole webhook. A failure moves it one step on, the last step pauses the
// webhook, and a success clears it. What waits for it depends on the mode:
//
// - strict: the one failed delivery, and so everything, waits for `retryAt`.
// - parallel: nothing does. Each failed delivery has its own retry time (`open_delivery.ts`).
// - probe: in an outage, one request goes at each `retryAt`.
import type { Random } from "../../../platform/clock.ts";
import type { DeliveryId } from "../../../platform/ids.ts";
import type { Answer } from "../../../platform/outbound/client.ts";
import type { Delivery } from "../../history/delivery.ts";
import {
  FAILURES_OF_AN_OUTAGE,
  isBeyondSchedule,
  judge,
  MAX_FAILURES,
  MAX_GIVEN_UP,
  retryDelay,
  spareProbesAfter,
} from "../../retry_policy.ts";
import type { Webhook } from "../../webhook.ts";

export interface Backoff {
  /** The step of the schedule that the webhook is at. The API calls it `consecutive_failures`. */
  readonly failures: number;
  /** When the next request may go, in strict order or an outage. */
  readonly retryAt: number | null;
  /** Unlike `failures`, this lasts through a resume and a change of URL. */
  readonly failingSince: number | null;
  /** The deliveries that have failed since the last success, and how often. Five make an outage. */
  readonly failing: readonly [deliveryId: DeliveryId, failures: number][];
  /** How many new events may be tried before `retryAt`, because the last probe had none to try. */
  readonly spareProbes: number;
  /** Deliveries given up since the last success. Ten pause the webhook. */
  readonly givenUp: number;
  /** The revision of the last resume or new URL. Failures of earlier requests are not counted. */
  readonly freshSince: number;
  /** The revision that last asked for a retry at once. Waits that were set before it are over. */
  readonly retriedNow: number;
}

export const NO_BACKOFF: Backoff = {
  failures: 0,
  retryAt: null,
  failingSince: null,
  failing: [],
  spareProbes: 0,
  givenUp: 0,
  freshSince: 0,
  retriedNow: 0,
};

/** A spare probe tries a new event before the next probe is due. */
export type Mode = "strict" | "parallel" | "probe" | "spare_probe";

/** How the next requests go. Null while none may, until `retryAt`. */
export function modeOf({ order }: Webhook, backoff: Backoff, now: number): Mode | null {
  const isDue = (backoff.retryAt ?? 0) <= now;
  if (order === "strict") return isDue ? "strict" : null;
  if (!isOutage(backoff)) return "parallel";
  if (isDue) return "probe";
  return backoff.spareProbes > 0 ? "spare_probe" : null;
}

/** Whether so many different deliveries have failed that the receiver counts as down. */
export function isOutage({ failing }: Backoff): boolean {
  return failing.length >= FAILURES_OF_AN_OUTAGE;
}

/** Whether requests go one at a time, at the webhook's `retryAt` and not each at its own. */
export function goesOneByOne({ order }: Webhook, backoff: Backoff): boolean {
  return order === "strict" || isOutage(backoff);
}

export function isAtLastStep({ failures }: Backoff): boolean {
  return failures >= MAX_FAILURES;
}

export function hasGivenUpTooMany({ givenUp }: Backoff): boolean {
  return givenUp >= MAX_GIVEN_UP;
}

/** After a success, or a skip of the delivery that the others waited for. */
export function clearFailures({ freshSince, retriedNow }: Backoff): Backoff {
  return { ...NO_BACKOFF, freshSince, retriedNow };
}

/** A request that has failed. */
export interface Failure {
  webhook: Webhook;
  mode: Mode;
  /** As it was when the request began. */
  delivery: Delivery;
  answer: Answer;
  now: number;
  random: Random;
}

export function afterFailure(before: Backoff, failure: Failure): Backoff {
  const backoff = countFailure(before, failure);
  const { mode, delivery } = failure;
  if (mode === "strict" || mode === "probe") return atStep(backoff, before.failures + 1, failure);
  // A spare probe, or a request that was in flight when the outage began.
  if (isOutage(before)) return backoff;
  // An outage starts at the first step. Short of one, the delivery that failed most sets the step.
  if (isOutage(backoff)) return atStep(backoff, 1, failure);
  return atStep(backoff, Math.max(before.failures, failuresOf(backoff, delivery.id)), failure);
}

/**
 * After the failure that gives a delivery up. The receiver is up and the event is out of the way, so
 * short of an outage the next need not wait. `others` says which deliveries are still open.
 */
export function afterGivingUp(
  before: Backoff,
  failure: Failure,
  others: { any: boolean; earlier: boolean },
): Backoff {
  const givenUp = before.givenUp + 1;
  const backoff = { ...countFailure(before, failure), givenUp };
  if (isOutage(backoff)) return afterFailure({ ...before, givenUp }, failure);
  if (others.earlier) return backoff;
  const failingSince = others.any ? backoff.failingSince : null;
  return { ...backoff, failures: 0, retryAt: null, failingSince };
}

/** The failures stand, or a dead receiver whose backlog keeps expiring would never be paused. */
export function afterExpiry(backoff: Backoff): Backoff {
  return { ...backoff, retryAt: null };
}

/** A due probe uses up all spare ones. Its failure grants them anew. */
export function afterProbing(backoff: Backoff, mode: Mode): Backoff {
  return { ...backoff, spareProbes: mode === "probe" ? 0 : backoff.spareProbes - 1 };
}

/** Ends the webhook's wait, and those of its deliveries. */
export function retryNow(backoff: Backoff, revision: number): Backoff {
  return { ...backoff, retryAt: null, retriedNow: revision };
}

/** After a resume or a change of URL, earlier failures say nothing of the receiver. */
export function startAfresh(backoff: Backoff, revision: number): Backoff {
  const forgotten = { failures: 0, failing: [], givenUp: 0, freshSince: revision };
  return { ...retryNow(backoff, revision), ...forgotten };
}

/** A retry that was set while the clock was wrongly ahead is due now. */
export function withinSchedule(backoff: Backoff, now: number): Backoff {
  return isBeyondSchedule(backoff.retryAt ?? 0, now) ? { ...backoff, retryAt: null } : backoff;
}

/** Once there is an outage, more deliveries are not listed. */
function countFailure(backoff: Backoff, { delivery: { id }, now }: Failure): Backoff {
  const failingSince = backoff.failingSince ?? now;
  if (isOutage(backoff)) return { ...backoff, failingSince };
  const others = backoff.failing.filter(([other]) => other !== id);
  return { ...backoff, failingSince, failing: [...others, [id, failuresOf(backoff, id) + 1]] };
}

function failuresOf({ failing }: Backoff, id: DeliveryId): number {
  return failing.find(([other]) => other === id)?.[1] ?? 0;
}

function atStep(before: Backoff, step: number, failure: Failure): Backoff {
  const { webhook, mode, delivery, answer, now, random } = failure;
  const backoff = { ...before, failures: step };
  if (isAtLastStep(backoff) || !goesOneByOne(webhook, backoff)) return backoff;
  const triedNoNewEvent = webhook.order !== "strict" && mode !== "parallel" &&
    delivery.attemptCount > 0;
  return {
    ...backoff,
    retryAt: now + retryDelay(step, answer, random(), now),
    spareProbes: triedNoNewEvent ? spareProbesAfter(judge(webhook, answer)) : 0,
  };
}
