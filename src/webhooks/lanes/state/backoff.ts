// The retry schedule of a whole webhook. A failure moves it one step on, the last step pauses the
// webhook, and a success clears it. The end of this file adds what parallel requests need.
import type { Random } from "../../../platform/clock.ts";
import type { DeliveryId } from "../../../platform/ids.ts";
import type { Answer } from "../../../platform/outbound/client.ts";
import type { Delivery } from "../../history/delivery.ts";
import {
  FAILURES_OF_AN_OUTAGE,
  isBeyondSchedule,
  MAX_FAILURES,
  MAX_GIVEN_UP,
  retryDelay,
  spareProbesAfter,
  waitAskedFor,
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
  /** How many new events may be tried in an outage before `retryAt`. See `withSpareProbes`. */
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

export function afterFailure(backoff: Backoff, failure: Failure): Backoff {
  switch (failure.mode) {
    case "strict":
      return afterNextStep(backoff, failure);
    case "parallel":
      return withSpareProbes(afterParallelFailure(backoff, failure), failure);
    case "probe":
      return withSpareProbes(afterNextStep(backoff, failure), failure);
    case "spare_probe":
      return withSpareProbes(afterEarlyFailure(noteFailure(backoff, failure), failure), failure);
  }
}

function afterNextStep(backoff: Backoff, failure: Failure): Backoff {
  return atStep(backoff.step + 1, noteFailure(backoff, failure), failure);
}

/** The last step has no retry time, since it pauses the webhook. */
function atStep(step: number, backoff: Backoff, failure: Failure): Backoff {
  const { answer, now, random } = failure;
  if (step >= MAX_FAILURES) return { ...backoff, step };
  const retryAt = now + retryDelay(step, answer, random(), now);
  return { ...backoff, step, retryAt };
}

/** After a success, or a skip of the delivery that the others waited for. */
export function clearFailures({ freshSince, retriedNow }: Backoff): Backoff {
  return { ...NO_BACKOFF, freshSince, retriedNow };
}

/**
 * After the failure that gives a delivery up. The receiver is up and the event is out of the way, so
 * the next need not wait. `others` says which deliveries are still open.
 */
export function afterGivingUp(
  before: Backoff,
  failure: Failure,
  others: { any: boolean; earlier: boolean },
): Backoff {
  const backoff = { ...before, givenUp: before.givenUp + 1 };
  // Five in a row are an outage, in strict order too, and then this is a failure like any other.
  if (isOrBeginsOutage(backoff, failure)) return afterFailure(backoff, failure);
  const noted = noteFailure(backoff, failure);
  // The schedule belongs to the oldest open delivery.
  if (others.earlier) return noted;
  return { ...noted, step: 0, retryAt: null, failingSince: others.any ? noted.failingSince : null };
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

// Parallel requests and outages

/** Whether so many different deliveries have failed that the receiver counts as down. */
export function isOutage({ failing }: Backoff): boolean {
  return failing.length >= FAILURES_OF_AN_OUTAGE;
}

/** Whether requests go one at a time, at the webhook's `retryAt` and not each at its own. */
export function goesOneByOne({ order }: Webhook, backoff: Backoff): boolean {
  return order === "strict" || isOutage(backoff);
}

function noteFailure(backoff: Backoff, { delivery: { id }, now }: Failure): Backoff {
  const failingSince = backoff.failingSince ?? now;
  if (isOutage(backoff)) return { ...backoff, failingSince };
  const others = backoff.failing.filter(([other]) => other !== id);
  return { ...backoff, failingSince, failing: [...others, [id, failuresOf(backoff, id) + 1]] };
}

function isOrBeginsOutage(backoff: Backoff, failure: Failure): boolean {
  return isOutage(noteFailure(backoff, failure));
}

function failuresOf({ failing }: Backoff, id: DeliveryId): number {
  return failing.find(([other]) => other === id)?.[1] ?? 0;
}

/** The delivery that has failed most sets the step, until an outage starts the schedule anew. */
function afterParallelFailure(before: Backoff, failure: Failure): Backoff {
  // The request was in flight when the outage began.
  if (isOutage(before)) return afterEarlyFailure(before, failure);
  const backoff = noteFailure(before, failure);
  if (isOutage(backoff)) return atStep(1, backoff, failure);
  const step = Math.max(backoff.step, failuresOf(backoff, failure.delivery.id));
  // The order may have become strict since the request began.
  return failure.webhook.order === "strict" ? atStep(step, backoff, failure) : { ...backoff, step };
}

/** A failure before `retryAt` is no step of the schedule, but it can ask for a longer wait. */
function afterEarlyFailure(backoff: Backoff, { answer, now }: Failure): Backoff {
  const asked = waitAskedFor(answer, now);
  return asked > 0 ? { ...backoff, retryAt: Math.max(backoff.retryAt ?? 0, now + asked) } : backoff;
}

/**
 * An event that fails once more may only be a bad one. So a failed retry earns spare probes, also for
 * an outage that has yet to begin. Any other failure can only lessen them.
 */
function withSpareProbes(backoff: Backoff, failure: Failure): Backoff {
  const { webhook, mode, delivery, answer, now } = failure;
  const most = spareProbesAfter(webhook, answer);
  const isRetry = delivery.attemptCount > 0 && mode !== "spare_probe";
  return {
    ...backoff,
    spareProbes: isRetry ? most : Math.min(backoff.spareProbes, most),
    askedForRest: backoff.askedForRest || answer.status === 429 || waitAskedFor(answer, now) > 0,
  };
}

/** A probe that is due uses up all the spare ones. */
export function afterStartingProbe(backoff: Backoff, mode: Mode): Backoff {
  const spareProbes = mode === "probe" ? 0 : backoff.spareProbes - 1;
  return { ...backoff, spareProbes, askedForRest: false };
}
