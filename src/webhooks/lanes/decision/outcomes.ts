// What a request's outcome means for its delivery: delivered, retried, split in two or given up.
import type { Answer } from "../../../platform/outbound/client.ts";
import { type Attempt, isOpen, membersOf, plainDelivery } from "../../history/delivery.ts";
import { judge, refusalLimit, retryDelay, type Verdict } from "../../retry_policy.ts";
import { adjustWindow, clearFailures, countFailure, halt } from "./backoff.ts";
import type { AttemptMade, Draft } from "./draft.ts";
import type { Outcome, Send } from "./protocol.ts";
import type { OpenDelivery } from "./state.ts";
import { REST_AFTER_OWN_TROUBLE } from "./pacing.ts";

/** An answer, how it is judged, and what the delivery's record is to say of it. */
interface JudgedAnswer {
  answer: Answer;
  verdict: Verdict;
  made: AttemptMade;
}

export function recordOutcome(draft: Draft, send: Send, outcome: Outcome): void {
  switch (outcome.kind) {
    case "answered":
      return recordAnswer(draft, send, outcome.answer, outcome.attempt);
    case "own_trouble":
      draft.record.restUntil = draft.world.now + REST_AFTER_OWN_TROUBLE;
      return;
    case "unsent": {
      // Without `checked`, it is reviewed before it is sent again.
      const open = draft.open.get(send.delivery.id);
      if (open) draft.open.set(open.id, { ...open, checked: null });
    }
  }
}

/** An answer that is on disk already, or that another node has overtaken, changes nothing. */
function recordAnswer(draft: Draft, send: Send, answer: Answer, attempt: Attempt): void {
  const { record, webhook } = draft;
  const open = draft.open.get(send.delivery.id);
  const verdict = judge(webhook, answer);
  const byHand = send.redelivery !== null || open?.reopened;
  const made: AttemptMade = {
    attempt: byHand ? { ...attempt, redelivery: true } : attempt,
    delivered: verdict === "delivered" ? send.members.length : 0,
  };
  if (send.redelivery !== null) {
    if (record.redeliveries[0]?.revision !== send.redelivery) return;
    record.redeliveries = record.redeliveries.slice(1);
  }
  record.lastSentAt = Math.max(record.lastSentAt, attempt.at);
  if (!isOpen(send.delivery)) return addAttemptToEnded(draft, send, made);
  if (open === undefined || hasChangedSince(send, open)) return;

  adjustWindow(draft, send, answer, verdict);
  const attempted = { ...open, attemptCount: open.attemptCount + 1 };
  if (verdict === "delivered") {
    if (!open.reopened) clearFailures(record);
    if (record.halt === null) record.awaitsRecovery = false;
    draft.endDelivery(attempted, "delivered", made);
  } else {
    recordFailure(draft, send, { ...attempted, status: "retrying" }, { answer, verdict, made });
  }
}

/** Whether the delivery has had an attempt recorded, or has been split, since the request began. */
function hasChangedSince(send: Send, open: OpenDelivery): boolean {
  return open.attemptCount !== send.delivery.attemptCount ||
    membersOf(open).length !== send.members.length;
}

/** Writes the redelivery of a delivery that had ended. Part of a batch does not make it delivered. */
function addAttemptToEnded(draft: Draft, { delivery }: Send, made: AttemptMade): void {
  const isWhole = made.delivered === membersOf(delivery).length;
  const ended = plainDelivery(delivery, isWhole ? "delivered" : delivery.status);
  const attemptCount = delivery.attemptCount + 1;
  draft.writeDelivery({ delivery: { ...ended, attemptCount }, wasFiled: true, ...made });
}

function recordFailure(
  draft: Draft,
  send: Send,
  delivery: OpenDelivery,
  { answer, verdict, made }: JudgedAnswer,
): void {
  // A single redelivery, or a request from before a resume or a new URL, counts towards no limit.
  if (send.redelivery !== null || send.revision < draft.record.freshSince) {
    draft.keepOpen(delivery, made);
    return;
  }
  const failed = withFailure(draft, delivery, answer, verdict);
  if (delivery.reopened) {
    // It is retried only while the receiver is unavailable, and its failures do not count against the webhook.
    if (verdict === "unavailable") draft.keepOpen(failed, made);
    else draft.endDelivery(failed, "failed", made);
    return;
  }
  const isGivenUp = verdict === "refused" && failed.refusals >= refusalLimit(draft.webhook);
  if (isGivenUp && send.members.length > 1) {
    // One bad event must not take its batch with it, so the batch is halved instead. This refusal
    // is not counted, which leaves each half one refusal away from the same point.
    draft.keepOpen({ ...delivery, mustSplit: true, checked: null, retry: null }, made);
    return;
  }
  if (isGivenUp) draft.endDelivery(failed, "failed", made);
  else draft.keepOpen(failed, made);
  countFailure(draft, send, answer, isGivenUp);
  if (verdict === "gone") halt(draft, "disabled", "gone");
}

/** The delivery with one more failure, and the time of its own next attempt. */
function withFailure(
  { webhook, world: { now, random } }: Draft,
  delivery: OpenDelivery,
  answer: Answer,
  verdict: Verdict,
): OpenDelivery {
  const failures = delivery.failures + 1;
  const refusals = delivery.refusals + Number(verdict === "refused");
  const at = now + retryDelay(failures, answer, random(), now);
  return { ...delivery, failures, refusals, retry: { at, revision: webhook.revision } };
}
