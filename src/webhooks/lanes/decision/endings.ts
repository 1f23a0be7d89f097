// Ends an open delivery, and updates the webhook's backoff to match.
import type { Attempt, DeliveryStatus } from "../../history/delivery.ts";
import { afterExpiry, clearFailures } from "../state/backoff.ts";
import { afterGivingUp, type FailedAttempt } from "../state/failures.ts";
import { noteSuccess } from "../state/halts.ts";
import type { OpenDelivery } from "../state/open_delivery.ts";
import { widenWindow } from "../state/pacing.ts";
import type { Draft } from "./draft.ts";

export function endAsDelivered(draft: Draft, delivery: OpenDelivery, attempt: Attempt): void {
  draft.backlog.saveEnded(delivery, "delivered", attempt);
  draft.pacing = widenWindow(draft.pacing, draft.webhook);
  if (delivery.reopened) return noteRedeliverySuccess(draft);
  draft.backoff = clearFailures(draft.backoff);
  draft.halts = noteSuccess(draft.halts);
}

/** The receiver is up, but a regular delivery that is still failing keeps its backoff. */
export function noteRedeliverySuccess(draft: Draft): void {
  if (!draft.backlog.hasRegular()) draft.backoff = clearFailures(draft.backoff);
  draft.halts = noteSuccess(draft.halts);
}

/** Gives up a delivery that has been refused too often. */
export function endAsFailed(
  draft: Draft,
  delivery: OpenDelivery,
  attempt: Attempt,
  failure: FailedAttempt,
): void {
  const { backlog } = draft;
  backlog.saveEnded(delivery, "failed", attempt);
  const stillOpen = { any: backlog.hasRegular(), earlier: backlog.hasRegularBefore(delivery) };
  draft.backoff = afterGivingUp(draft.backoff, failure, stillOpen);
}

/**
 * Ends a delivery as skipped, expired, withheld or damaged. If the webhook was waiting to retry it,
 * the next event may go at once.
 */
export function endUndelivered(draft: Draft, delivery: OpenDelivery, status: DeliveryStatus): void {
  const { backlog, backoff, webhook } = draft;
  backlog.saveEnded(delivery, status);
  const waitsForAnother = webhook.order === "strict"
    ? backlog.hasRegularBefore(delivery)
    : backlog.hasRegular();
  if (delivery.reopened || waitsForAnother) return;
  draft.backoff = status === "expired" ? afterExpiry(backoff) : clearFailures(backoff);
}
