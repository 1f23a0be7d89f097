// What a request's outcome means: its delivery is delivered, retried, split in two or given up.
import { type Attempt, membersOf } from "../../history/delivery.ts";
import { judge, refusalLimit } from "../../retry_policy.ts";
import type { Webhook } from "../../webhook.ts";
import { hasGivenUpTooMany, isAtLastStep, type Mode } from "../state/backoff.ts";
import { afterFailure, afterGivingUp, type Failure } from "../state/failures.ts";
import { type Halt, haltFor } from "../state/halts.ts";
import { type OpenDelivery, withOwnRetry } from "../state/open_delivery.ts";
import { narrowWindow, noteSent, restAfterOwnTrouble } from "../state/pacing.ts";
import { type Draft, recordSuccess } from "./draft.ts";
import type { Answered, Input, Outcome, Send } from "./protocol.ts";
import { recordRedelivery } from "./redelivery.ts";
import { recordReopened } from "./reopening.ts";

/** Answers with the requests that it has recorded. The others count as still in flight. */
export function recordOutcomes(draft: Draft, inFlight: Input["inFlight"]): Send[] {
  const settled: Send[] = [];
  for (const [send, outcome] of inFlight) {
    if (outcome === null || draft.backlog.writes.isFull) draft.inFlight.set(send.delivery.id, send);
    else {
      recordOutcome(draft, send, outcome);
      settled.push(send);
    }
  }
  // Requests that are still in flight may yet succeed, so this pause waits for them.
  if (hasGivenUpTooMany(draft.backoff) && draft.inFlight.size === 0) {
    halt(draft, "too_many_failures");
  }
  return settled;
}

function recordOutcome(draft: Draft, send: Send, outcome: Outcome): void {
  const { backlog, webhook, world } = draft;
  if (outcome.kind === "own_trouble") {
    draft.pacing = restAfterOwnTrouble(draft.pacing, world.now);
  } else if (outcome.kind === "unsent") {
    backlog.markForReview(send.delivery.id);
  } else {
    draft.pacing = noteSent(draft.pacing, Math.min(outcome.attempt.at, world.now));
    if (outcome.answer.status === 429) {
      draft.pacing = narrowWindow(draft.pacing, webhook, send.window);
    }
    if (send.kind === "redelivery") recordRedelivery(draft, send, outcome);
    else if (send.kind === "reopened") recordReopened(draft, send, outcome);
    else recordAnswer(draft, send, send.kind, outcome);
  }
}

function recordAnswer(draft: Draft, send: Send, mode: Mode, { answer, attempt }: Answered): void {
  const { backlog, webhook, world } = draft;
  const delivery = backlog.withAttemptCounted(send);
  if (delivery === null) return;
  const verdict = judge(webhook, answer);
  if (verdict === "delivered") return recordSuccess(draft, delivery, attempt);
  // A failure at the old URL, or from before a resume, counts towards no limit.
  if (send.revision < draft.backoff.freshSince) return void backlog.saveOpen(delivery, attempt);

  const failure = { webhook, mode, delivery: send.delivery, answer, ...world };
  const refusals = delivery.refusals + 1;
  if (verdict !== "refused") retryLater(draft, delivery, attempt, failure);
  else if (mustBeHalved(webhook, delivery)) halve(draft, delivery, attempt);
  else if (refusals >= refusalLimit(webhook)) giveUp(draft, delivery, attempt, failure);
  else retryLater(draft, { ...delivery, refusals }, attempt, failure);

  if (verdict === "gone") halt(draft, "gone");
  else if (isAtLastStep(draft.backoff)) halt(draft, "too_many_failures");
}

/** In strict order the webhook waits. Otherwise others go on, so the delivery needs its own time. */
function retryLater(
  draft: Draft,
  delivery: OpenDelivery,
  attempt: Attempt,
  failure: Failure,
): void {
  const waiting = draft.webhook.order === "strict" ? delivery : withOwnRetry(delivery, failure);
  draft.backlog.saveOpen(waiting, attempt);
  draft.backoff = afterFailure(draft.backoff, failure);
}

/** Where the order lets its other events pass a bad one, a refused batch gets only one retry. */
function mustBeHalved(webhook: Webhook, refused: OpenDelivery): boolean {
  if (membersOf(refused).length === 1) return false;
  const hasFailedBefore = refused.failures + refused.refusals > 0;
  return refused.refusals + 1 >= refusalLimit(webhook) ||
    (webhook.order !== "strict" && hasFailedBefore);
}

/**
 * One bad event must not take its batch with it. This refusal is not counted. Each half starts as
 * untried, and is halved in turn if it is refused.
 */
function halve({ backlog }: Draft, batch: OpenDelivery, attempt: Attempt): void {
  backlog.saveOpen({ ...batch, mustSplit: true, checked: null, failures: 0, retry: null }, attempt);
}

function giveUp(draft: Draft, delivery: OpenDelivery, attempt: Attempt, failure: Failure): void {
  const { backlog } = draft;
  backlog.saveEnded(delivery, "failed", attempt);
  const others = { any: backlog.hasAnyInOrder(), earlier: backlog.hasEarlierThan(delivery) };
  draft.backoff = afterGivingUp(draft.backoff, failure, others);
}

function halt(draft: Draft, reason: Halt["reason"]): void {
  draft.halts = haltFor(draft.halts, reason, draft.webhook.revision);
}
