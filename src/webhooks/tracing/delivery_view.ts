import { toText } from "../../platform/bytes.ts";
import { isoTime, isoTimeOrNull } from "../../platform/clock.ts";
import { errorAndCause } from "../../platform/outbound/failures.ts";
import { succeeded } from "../history/attempt_index.ts";
import { type DeliveryRecord, isOpen, isTest } from "../history/delivery.ts";
import { retryTimeOf } from "../lanes/state/delivery_retry.ts";
import { statusOf } from "../lanes/state/lane_record.ts";
import type { OpenDelivery } from "../lanes/state/open_delivery.ts";
import type { WebhookWithLane } from "../managing/registry.ts";
import { batchId } from "../sending/message.ts";
import type { DeliveryView } from "./schemas.ts";

/** A delivery in the form that the API returns. */
export function viewDelivery(
  current: WebhookWithLane,
  delivery: DeliveryRecord,
  now: number,
): DeliveryView {
  const { members } = delivery;
  return {
    id: delivery.id,
    event_id: delivery.eventId,
    event_type: delivery.eventType,
    sequence: delivery.sequence,
    batch: members
      ? {
        id: batchId(delivery.id, members),
        size: members.length,
        last_sequence: members.at(-1)![1],
        sequences: members.map(([, sequence]) => sequence),
      }
      : null,
    test: isTest(delivery),
    status: delivery.status,
    reopened: isOpen(delivery) && "reopened" in delivery && delivery.reopened === true,
    created_at: isoTime(delivery.createdAt),
    next_attempt_at: isoTimeOrNull(nextAttemptOf(current, delivery, now)),
    attempt_count: delivery.attemptCount,
    attempts: delivery.attempts.map((attempt) => ({
      at: isoTime(attempt.at),
      duration_ms: attempt.durationMs,
      delivered: succeeded(attempt),
      status: attempt.status ?? null,
      ...errorAndCause(attempt.failure),
      location: attempt.location ?? null,
      response: attempt.failure || attempt.erased
        ? null
        : toText(attempt.answer ?? new Uint8Array()),
      ...attempt.erased && { erased: true },
      redelivery: attempt.redelivery ?? false,
    })),
  };
}

/** When a delivery will next be retried, or null if no retry is scheduled. */
export function nextAttemptOf(
  { webhook, lane }: WebhookWithLane,
  delivery: DeliveryRecord,
  now: number,
): number | null {
  if (delivery.status !== "retrying") return null;
  // An open delivery's row also holds the lane's state for it, such as its retry time.
  const open = delivery as DeliveryRecord & OpenDelivery;
  if (!open.reopened && statusOf(webhook, lane) !== "active") return null;
  return retryTimeOf(open, webhook, lane.backoff, now) || null;
}
