// What a request's outcome means: its delivery is delivered, retried, split in two or given up.
import { judge, refusalLimit } from "../../retry_policy.ts";
import {
  afterFailure,
  afterGivingUp,
  hasGivenUpTooMany,
  isAtLastStep,
  type Mode,
} from "../state/backoff.ts";
import { type Halt, haltFor } from "../state/halts.ts";
import { type OpenDelivery, withFailure } from "../state/open_delivery.ts";
import { narrowWindow, noteSent, restAfterOwnTrouble, widenWindow } from "../state/pacing.ts";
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
  const { backlog, world } = draft;
  if (outcome.kind === "own_trouble") {
    draft.pacing = restAfterOwnTrouble(draft.pacing, world.now);
  } else if (outcome.kind === "unsent") {
    // Without `checked`, it is reviewed before it is sent again.
    const open = backlog.open.get(send.delivery.id);
    if (open) backlog.holdInMemory({ ...open, checked: null });
  } else {
    adjustPace(draft, send, outcome);
    if (send.kind === "redelivery") recordRedelivery(draft, send, outcome);
    else if (send.kind === "reopened") recordReopened(draft, send, outcome);
    else recordAnswer(draft, send, send.kind, outcome);
  }
}

function recordAnswer(draft: Draft, send: Send, mode: Mode, answered: Answered): void {
  const { backlog, webhook } = draft;
  const delivery = backlog.attemptedBy(send);
  if (delivery === null) return;
  if (judge(webhook, answered.answer) === "delivered") {
    recordSuccess(draft, delivery, answered.attempt);
  } else if (send.revision < draft.backoff.freshSince) {
    // A failure at the old URL, or from before a resume, counts towards no limit.
    backlog.saveOpen(delivery, answered.attempt);
  } else recordFailure(draft, send, mode, delivery, answered);
}

function recordFailure(
  draft: Draft,
  send: Send,
  mode: Mode,
  delivery: OpenDelivery,
  { answer, attempt }: Answered,
): void {
  const { backlog, webhook, world } = draft;
  const verdict = judge(webhook, answer);
  const failed = withFailure(delivery, webhook, answer, world);
  const failure = { webhook, mode, delivery: send.delivery, answer, ...world };
  if (verdict !== "refused" || failed.refusals < refusalLimit(webhook)) {
    backlog.saveOpen(failed, attempt);
    draft.backoff = afterFailure(draft.backoff, failure);
  } else if (send.members.length > 1) {
    // One bad event must not take its batch with it, so the batch is halved instead. This refusal
    // is not counted, which leaves each half one refusal away from the same point.
    backlog.saveOpen({ ...delivery, mustSplit: true, checked: null, retry: null }, attempt);
  } else {
    backlog.saveEnded(failed, "failed", attempt);
    const others = { any: backlog.open.size > 0, earlier: backlog.hasEarlierThan(failed) };
    draft.backoff = afterGivingUp(draft.backoff, failure, others);
  }
  if (verdict === "gone") halt(draft, "gone");
  else if (isAtLastStep(draft.backoff)) halt(draft, "too_many_failures");
}

function adjustPace(draft: Draft, send: Send, { answer, attempt }: Answered): void {
  const { webhook, world } = draft;
  const pacing = noteSent(draft.pacing, Math.min(attempt.at, world.now));
  if (answer.status === 429) draft.pacing = narrowWindow(pacing, webhook, send.window);
  else if (judge(webhook, answer) === "delivered") draft.pacing = widenWindow(pacing, webhook);
  else draft.pacing = pacing;
}

function halt(draft: Draft, reason: Halt["reason"]): void {
  draft.halts = haltFor(draft.halts, reason, draft.webhook.revision);
}
