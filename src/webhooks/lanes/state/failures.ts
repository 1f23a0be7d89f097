// What a failed request does to its webhook's backoff, in each mode.
import type { Random } from "../../../platform/clock.ts";
import type { DeliveryId } from "../../../platform/ids.ts";
import type { Answer } from "../../../platform/outbound/client.ts";
import type { Delivery } from "../../history/delivery.ts";
import { MAX_FAILURES, retryDelay, spareProbesAfter, waitAskedFor } from "../../retry_policy.ts";
import type { Webhook } from "../../webhook.ts";
import { type Backoff, isOutage, type Mode } from "./backoff.ts";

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
  const noted = noteFailure(backoff, failure);
  // Five in a row are an outage, in strict order too, and then this is a failure like any other.
  if (isOutage(noted)) return afterFailure(backoff, failure);
  // The schedule belongs to the oldest open delivery.
  if (others.earlier) return noted;
  return { ...noted, step: 0, retryAt: null, failingSince: others.any ? noted.failingSince : null };
}

function afterNextStep(backoff: Backoff, failure: Failure): Backoff {
  return atStep(backoff.step + 1, noteFailure(backoff, failure), failure);
}

/** The last step has no retry time, since it pauses the webhook. */
function atStep(step: number, backoff: Backoff, failure: Failure): Backoff {
  const { answer, now, random } = failure;
  if (step >= MAX_FAILURES) return { ...backoff, step };
  const retryAt = Math.max(backoff.retryAt ?? 0, now + retryDelay(step, answer, random(), now));
  return { ...backoff, step, retryAt };
}

function noteFailure(backoff: Backoff, { delivery: { id }, now }: Failure): Backoff {
  const failingSince = backoff.failingSince ?? now;
  if (isOutage(backoff)) return { ...backoff, failingSince };
  const others = backoff.failing.filter(([other]) => other !== id);
  return { ...backoff, failingSince, failing: [...others, [id, failuresOf(backoff, id) + 1]] };
}

function failuresOf({ failing }: Backoff, id: DeliveryId): number {
  return failing.find(([other]) => other === id)?.[1] ?? 0;
}

/** The delivery that has failed most sets the step, until an outage starts the schedule anew. */
function afterParallelFailure(before: Backoff, failure: Failure): Backoff {
  // The request was in flight when the outage began.
  if (isOutage(before)) return afterEarlyFailure(before, failure);
  // A wait that is asked for now holds for the first probe, should it come to that.
  const backoff = afterEarlyFailure(noteFailure(before, failure), failure);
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
