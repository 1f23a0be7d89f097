// What a failed request does to its webhook's backoff.
import type { Random } from "../../../platform/clock.ts";
import type { Answer } from "../../../platform/outbound/client.ts";
import type { Delivery } from "../../history/delivery.ts";
import { judge, MAX_FAILURES, retryDelay, waitAskedFor } from "../../retry_policy.ts";
import type { Webhook } from "../../webhook.ts";
import type { Backoff, Mode } from "./backoff.ts";
import { adjustSpareProbes, countFailure, failuresOf, isOutage } from "./circuit_breaker.ts";

export interface Failure {
  webhook: Webhook;
  /** The lane's mode and the delivery, as they were when the request began. */
  mode: Mode;
  delivery: Delivery;
  answer: Answer;
  now: number;
  random: Random;
}

export function afterFailure(before: Backoff, failure: Failure): Backoff {
  const { webhook, mode, delivery, answer, now } = failure;
  if (mode === "strict") return toNextStep(before, failure);

  const backoff = mode === "probe"
    ? toNextStep(before, failure)
    : afterUnscheduled(before, failure);
  return adjustSpareProbes(backoff, {
    wasRetry: delivery.attemptCount > 0 && mode !== "spare_probe",
    wasRefused: judge(webhook, answer) === "refused",
    wasThrottled: answer.status === 429 || waitAskedFor(answer, now) > 0,
  });
}

/**
 * After the refusal that gives a delivery up. The receiver is up and the event is out of the way,
 * so the next event need not wait. `stillOpen` tells of the webhook's other deliveries.
 */
export function afterGivingUp(
  before: Backoff,
  failure: Failure,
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

function toNextStep(backoff: Backoff, failure: Failure): Backoff {
  return toStep(backoff.step + 1, noteFailure(backoff, failure), failure);
}

/** For a parallel request or a spare probe. Neither is a step of the webhook's schedule. */
function afterUnscheduled(before: Backoff, failure: Failure): Backoff {
  const backoff = withRetryAfter(noteFailure(before, failure), failure);
  if (failure.mode === "spare_probe" || isOutage(before)) return backoff;
  // This failure has begun an outage, whose probes get the whole schedule.
  if (isOutage(backoff)) return toStep(1, backoff, failure);
  // Outside an outage, the step is that of the delivery which has failed most often.
  const step = Math.max(backoff.step, failuresOf(backoff, failure.delivery.id));
  const hasBecomeStrict = failure.webhook.order === "strict";
  return hasBecomeStrict ? toStep(step, backoff, failure) : { ...backoff, step };
}

function noteFailure(backoff: Backoff, { delivery, now }: Failure): Backoff {
  return countFailure({ ...backoff, failingSince: backoff.failingSince ?? now }, delivery.id);
}

/** The last step sets no retry time, because it pauses the webhook. */
function toStep(step: number, backoff: Backoff, { answer, now, random }: Failure): Backoff {
  if (step >= MAX_FAILURES) return { ...backoff, step };
  return notBefore(now + retryDelay(step, answer, random(), now), { ...backoff, step });
}

/** A `Retry-After` delays the next probe, even if it came before the outage began. */
function withRetryAfter(backoff: Backoff, { answer, now }: Failure): Backoff {
  const wait = waitAskedFor(answer, now);
  return wait > 0 ? notBefore(now + wait, backoff) : backoff;
}

function notBefore(time: number, backoff: Backoff): Backoff {
  return { ...backoff, retryAt: Math.max(backoff.retryAt ?? 0, time) };
}
