// How failures slow a whole webhook down: fewer requests at once, then one at a time on the retry
// schedule, and at last a halt. What they mean for one delivery is in `outcomes.ts`.
import type { Answer } from "../../../platform/outbound/client.ts";
import {
  judge,
  MAX_FAILURES,
  MAX_GIVEN_UP,
  retryDelay,
  spareProbesAfter,
  type Verdict,
} from "../../retry_policy.ts";
import type { Draft } from "./draft.ts";
import type { Send } from "./protocol.ts";
import { type Backoff, goesOneByOne, type Halt, isOutage, windowOf } from "./lane_record.ts";
import type { DeliveryId } from "../../../platform/ids.ts";

/** Lets the next event start with a clean retry schedule. */
export function clearFailures(record: Backoff): void {
  record.failing = [];
  record.failures = 0;
  record.failingSince = null;
  record.givenUp = 0;
  record.retryAt = null;
  record.spareProbes = 0;
}

/** The window halves on a 429, and grows by one for each window's worth of successes. */
export function adjustWindow(draft: Draft, send: Send, answer: Answer, verdict: Verdict): void {
  const { record, webhook } = draft;
  if (answer.status === 429 && webhook.order !== "strict") {
    record.window = Math.min(windowOf(webhook, record), Math.max(1, send.window / 2));
  } else if (verdict === "delivered" && record.window !== null) {
    const wider = record.window + 1 / record.window;
    record.window = wider < webhook.concurrency ? wider : null;
  }
}

/** Counts a failed request against the webhook, which may start an outage or end in a pause. */
export function countFailure(draft: Draft, send: Send, answer: Answer, isGivenUp: boolean): void {
  const { record } = draft;
  const wasOutage = isOutage(record);
  const ownFailures = wasOutage ? 0 : noteFailingDelivery(record, send.delivery.id);
  record.failingSince ??= draft.world.now;
  if (isGivenUp) record.givenUp++;

  // The receiver is up, and the event that it refused is out of the way.
  if (isGivenUp && !isOutage(record)) return restartSchedule(draft, send);
  // Any request in strict order, or a probe that was due.
  if (send.advancesSchedule) return moveToStep(draft, record.failures + 1, send, answer);
  // A spare probe, or a request that was in flight when the outage began.
  if (wasOutage) return;
  // One of several parallel requests. If it begins an outage, the schedule starts anew.
  moveToStep(draft, isOutage(record) ? 1 : Math.max(record.failures, ownFailures), send, answer);
}

/** Answers with how often this delivery has failed since the webhook's last success. */
function noteFailingDelivery(record: Backoff, id: DeliveryId): number {
  const failures = 1 + (record.failing.find(([other]) => other === id)?.[1] ?? 0);
  record.failing = [...record.failing.filter(([other]) => other !== id), [id, failures]];
  return failures;
}

/** The last step of the retry schedule pauses the webhook. */
function moveToStep(draft: Draft, step: number, failed: Send, answer: Answer): void {
  draft.record.failures = step;
  if (step >= MAX_FAILURES) halt(draft, "paused", "too_many_failures");
  else if (goesOneByOne(draft.webhook, draft.record)) setRetryTime(draft, failed, answer);
}

/** If the others waited for the event that is given up, the next one need not wait. */
function restartSchedule(draft: Draft, givenUp: Send): void {
  const { record, open } = draft;
  if (!draft.isOldestOpen(givenUp.delivery)) return;
  record.failures = 0;
  record.retryAt = null;
  if (open.size === 0) record.failingSince = null;
}

function setRetryTime({ record, webhook, world }: Draft, failed: Send, answer: Answer): void {
  const { now, random } = world;
  record.retryAt = now + retryDelay(record.failures, answer, random(), now);
  const hadNoNewEvent = webhook.order !== "strict" && failed.advancesSchedule &&
    failed.delivery.attemptCount > 0;
  record.spareProbes = hadNoNewEvent ? spareProbesAfter(judge(webhook, answer)) : 0;
}

/** Requests that are still in flight may yet succeed, so the pause waits for them. */
export function haltIfAllAreRefused(draft: Draft): void {
  if (draft.record.givenUp >= MAX_GIVEN_UP && draft.inFlight.size === 0) {
    halt(draft, "paused", "too_many_failures");
  }
}

/** A webhook that is halted already is announced again only if its receiver is now gone. */
export function halt({ record }: Draft, status: Halt["status"], reason: Halt["reason"]): void {
  if (record.halt?.status === "disabled" || record.halt?.status === status) return;
  record.halt = record.unannounced = { status, reason, key: `${status} at ${record.revision}` };
  record.awaitsRecovery = true;
  record.retryAt = null;
}
