// What a request's outcome means: its delivery is delivered, retried, split in two or given up.
import { asDelivered, type Attempt, membersOf } from "../../history/delivery.ts";
import { withSpanOf } from "../../history/stored_answers.ts";
import { FAILURES_OF_AN_OUTAGE, judge, mayHaveChoked, refusalLimit } from "../../retry_policy.ts";
import type { Webhook } from "../../webhook.ts";
import { hasGivenUpTooMany, isAtLastStep, type Mode } from "../state/backoff.ts";
import { failuresOf, restartCount } from "../state/circuit_breaker.ts";
import { withOwnRetry } from "../state/delivery_retry.ts";
import { afterFailure, type FailedAttempt } from "../state/failures.ts";
import { type Halt, haltFor } from "../state/halts.ts";
import type { OpenDelivery } from "../state/open_delivery.ts";
import { narrowWindow, noteSent, startCooldown } from "../state/pacing.ts";
import type { Draft } from "./draft.ts";
import { endAsDelivered, endAsFailed } from "./endings.ts";
import type { Attempted, Input, Judged, Outcome, Send } from "./protocol.ts";
import { recordReopened } from "./redelivery/bulk.ts";
import { recordSingleRedelivery } from "./redelivery/single.ts";

/** Returns the requests that it has recorded. The others count as still in flight. */
export function recordOutcomes(draft: Draft, unrecorded: Input["unrecorded"]): Send[] {
  const settled: Send[] = [];
  for (const [send, outcome] of unrecorded) {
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
    draft.pacing = startCooldown(draft.pacing, world.now);
  } else if (outcome.kind === "aborted") {
    backlog.markForRecheck(send.delivery.id);
  } else {
    // The request began a little after it was decided, and the pace counts from then.
    draft.pacing = noteSent(draft.pacing, Math.min(outcome.attempt.at, world.now));
    if (outcome.answer.status === 429) {
      draft.pacing = narrowWindow(draft.pacing, webhook, send.window);
    }
    const judged = judgeAttempt(webhook, send, outcome);
    if (send.kind === "single_redelivery") recordSingleRedelivery(draft, send, judged);
    else if (send.kind === "bulk_redelivery") recordReopened(draft, send, judged);
    else recordAttempt(draft, send, send.kind, judged);
  }
}

function judgeAttempt(webhook: Webhook, { members }: Send, { answer, attempt }: Attempted): Judged {
  const verdict = judge(webhook, answer);
  const marked = verdict === "delivered" ? asDelivered(attempt) : withSpanOf(members, attempt);
  return { answer, attempt: marked, verdict };
}

function recordAttempt(draft: Draft, send: Send, mode: Mode, judged: Judged): void {
  const { answer, attempt, verdict } = judged;
  const { backlog, webhook, world } = draft;
  const delivery = backlog.withAttemptCounted(send);
  if (delivery === null) return;
  if (verdict === "delivered") return endAsDelivered(draft, delivery, attempt);
  // A failure at the old URL, or from before a resume, counts towards no limit.
  if (send.revision < draft.backoff.resetRevision) return void backlog.saveOpen(delivery, attempt);

  const refusals = delivery.refusals + Number(verdict === "refused");
  const failure = { webhook, mode, delivery: send.delivery, answer, verdict, refusals, ...world };
  if (mustBeSplit(draft, delivery, failure)) markForSplit(draft, delivery, attempt, failure);
  else if (isRefusedTooOften(failure)) endAsFailed(draft, delivery, attempt, failure);
  else retryLater(draft, { ...delivery, refusals }, attempt, failure);

  if (verdict === "gone") halt(draft, "gone");
  else if (isAtLastStep(draft.backoff)) halt(draft, "too_many_failures");
}

function isRefusedTooOften({ webhook, verdict, refusals }: FailedAttempt): boolean {
  return verdict === "refused" && refusals >= refusalLimit(webhook);
}

/**
 * In strict order the webhook waits. Otherwise others go on, so the delivery needs its own time.
 */
function retryLater(
  draft: Draft,
  delivery: OpenDelivery,
  attempt: Attempt,
  failure: FailedAttempt,
): void {
  const { backlog, backoff, webhook } = draft;
  // Its failures in strict order count towards the pause too, so its own schedule goes on from them.
  const failures = Math.max(delivery.failures, failuresOf(backoff, delivery.id));
  const waiting = webhook.order === "strict"
    ? delivery
    : withOwnRetry({ ...delivery, failures }, failure);
  backlog.saveOpen(waiting, attempt);
  draft.backoff = afterFailure(backoff, failure);
}

/**
 * One bad event must not take its batch with it, so a batch is split where a single event would be
 * given up. Outside strict order its good events need not wait that long, and it gets one retry.
 */
function mustBeSplit({ backlog }: Draft, batch: OpenDelivery, failure: FailedAttempt): boolean {
  const { webhook, answer, verdict, now } = failure;
  if (membersOf(batch).length === 1) return false;
  if (isRefusedTooOften(failure)) return true;
  if (webhook.order === "strict") return false;
  if (verdict === "refused") return batch.failures + batch.refusals > 0;
  // When many fail, the receiver is down or overloaded, and more requests would make that worse.
  return batch.failures > 0 && mayHaveChoked(answer, now) &&
    backlog.countFailing() < FAILURES_OF_AN_OUTAGE;
}

/** `repacking.ts` splits the batch once its events have been read. Both halves keep its refusals. */
function markForSplit(
  draft: Draft,
  batch: OpenDelivery,
  attempt: Attempt,
  failure: FailedAttempt,
): void {
  const marked = { ...batch, mustSplit: true, checked: null };
  if (failure.verdict === "refused") {
    // The receiver is up, so this counts as no failure, and the halves go soon.
    draft.backlog.saveOpen({ ...marked, failures: 0, retry: null }, attempt);
    draft.backoff = restartCount(draft.backoff, batch.id);
  } else {
    // It may be down, so the halves wait as after a second failure, or longer while nothing succeeds.
    retryLater(draft, { ...marked, failures: 1 }, attempt, failure);
  }
}

function halt(draft: Draft, reason: Halt["reason"]): void {
  draft.halts = haltFor(draft.halts, reason, draft.webhook.revision);
}
