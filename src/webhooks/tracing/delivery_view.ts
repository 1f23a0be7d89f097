import { toText } from "../../platform/bytes.ts";
import { isoTime } from "../../platform/clock.ts";
import { errorAndCause } from "../../platform/outbound/failures.ts";
import { isSuccess } from "../../platform/outbound/client.ts";
import { type DeliveryRecord, isOpen, isTest } from "../history/delivery.ts";
import { batchId } from "../sending/message.ts";
import type { DeliveryView } from "./schemas.ts";

/** As the API shows a delivery. */
export function viewDelivery(delivery: DeliveryRecord): DeliveryView {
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
    attempt_count: delivery.attemptCount,
    attempts: delivery.attempts.map((attempt) => ({
      at: isoTime(attempt.at),
      duration_ms: attempt.durationMs,
      delivered: attempt.accepted ?? isSuccess(attempt),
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
