// What a failed request does to its webhook's backoff. Each one also counts towards the breaker.
//
//   Request         `step` becomes                       `retryAt` becomes
//   strict, probe   one more                             the schedule's next time
//   early probe     unchanged                            no sooner than a `Retry-After`
//   parallel        the most failures of one delivery    no sooner than a `Retry-After`
//   parallel, 5th   1, as the outage begins              the schedule's first time
import type { Random } from "../../../platform/clock.ts";
import type { Answer } from "../../../platform/outbound/client.ts";
import type { Delivery } from "../../history/delivery.ts";
import { MAX_FAILURES, retryDelay, type Verdict, waitAskedFor } from "../../retry_policy.ts";
import type { Webhook } from "../../webhook.ts";
import type { Backoff, Mode } from "./backoff.ts";
import { adjustEarlyProbes, countFailure, failuresOf, isOutage } from "./circuit_breaker.ts";

export interface FailedAttempt {
  webhook: Webhook;
  /** The lane's mode and the delivery, as they were when the request began. */
  mode: Mode;
  delivery: Delivery;
  answer: Answer;
  verdict: Verdict;
  /** How often the receiver has refused the delivery, this attempt included. */
  refusals: number;
  now: number;
  random: Random;
}

export function afterFailure(backoff: Backoff, failure: FailedAttempt): Backoff {
  switch (failure.mode) {
    case "strict":
      return toNextStep(backoff, failure);
    case "probe":
      return withEarlyProbes(toNextStep(backoff, failure), failure);
    case "early_probe":
      return withEarlyProbes(withoutStep(backoff, failure), failure);
    case "parallel":
      return withEarlyProbes(afterParallelFailure(backoff, failure), failure);
  }
}

/**
 * After the refusal that gives a delivery up. The receiver is up and the event is out of the way,
 * so the next event need not wait. `stillOpen` tells of the webhook's other deliveries.
 */
export function afterGivingUp(
  before: Backoff,
  failure: FailedAttempt,
  stillOpen: { any: boolean; earlier: boolean },
): Backoff {
  const backoff = { ...before, givenUp: before.givenUp + 1 };
  const noted = noteFailure(backoff, failure);
  // Five in a row count as an outage, in strict order too, and then the next event does wait.
  if (isOutage(noted)) return afterFailure(backoff, failure);
  // The step and the retry time belong to the oldest open delivery.
  if (stillOpen.earlier) return noted;
  const failingSince = stillOpen.any ? noted.failingSince : null;
  return { ...noted, step: 0, retryAt: null, failingSince };
}

function toNextStep(backoff: Backoff, failure: FailedAttempt): Backoff {
  return toStep(backoff.step + 1, noteFailure(backoff, failure), failure);
}

/** The failure is no step of the schedule, but its `Retry-After` delays the next probe. */
function withoutStep(before: Backoff, failure: FailedAttempt): Backoff {
  const { answer, now } = failure;
  const backoff = noteFailure(before, failure);
  const wait = waitAskedFor(answer, now);
  return wait > 0 ? notBefore(now + wait, backoff) : backoff;
}

function afterParallelFailure(before: Backoff, failure: FailedAttempt): Backoff {
  const backoff = withoutStep(before, failure);
  // The request was in flight when the outage began.
  if (isOutage(before)) return backoff;
  // This failure has begun an outage, whose probes get the whole schedule.
  if (isOutage(backoff)) return toStep(1, backoff, failure);
  // A delivery that has been refused may only be a bad one, so it never reaches the pause alone.
  const most = failure.refusals > 0 ? MAX_FAILURES - 1 : MAX_FAILURES;
  const step = Math.max(backoff.step, Math.min(failuresOf(backoff, failure.delivery.id), most));
  // The order has become strict since the request began, so the webhook now needs a retry time.
  if (failure.webhook.order === "strict") return toStep(step, backoff, failure);
  return { ...backoff, step };
}

function withEarlyProbes(backoff: Backoff, failure: FailedAttempt): Backoff {
  const { mode, delivery, answer, verdict, now } = failure;
  return adjustEarlyProbes(backoff, {
    wasRetry: delivery.attemptCount > 0 && mode !== "early_probe",
    wasRefused: verdict === "refused",
    wasThrottled: answer.status === 429 || waitAskedFor(answer, now) > 0,
  });
}

function noteFailure(backoff: Backoff, { delivery, now }: FailedAttempt): Backoff {
  return countFailure({ ...backoff, failingSince: backoff.failingSince ?? now }, delivery.id);
}

/** The last step sets no retry time, because it pauses the webhook. */
function toStep(step: number, backoff: Backoff, { answer, now, random }: FailedAttempt): Backoff {
  if (step >= MAX_FAILURES) return { ...backoff, step };
  return notBefore(now + retryDelay(step, answer, random(), now), { ...backoff, step });
}

function notBefore(time: number, backoff: Backoff): Backoff {
  return { ...backoff, retryAt: Math.max(backoff.retryAt ?? 0, time) };
}
