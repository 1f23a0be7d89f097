import type { EventLog } from "../events/log/event_log.ts";
import { toText } from "../platform/bytes.ts";
import { isoTime, isoTimeOrNull } from "../platform/clock.ts";
import { ulidOf, ulidTime } from "../platform/ids.ts";
import type { Sealer } from "../platform/sealing.ts";
import { type Delivery, isTest } from "./delivery.ts";
import { statusOf } from "./lanes/state.ts";
import type { Found } from "./registry.ts";
import type { DeliveryView, WebhookView } from "./schemas.ts";
import { openEndpoint } from "./webhook.ts";

export function viewDelivery(delivery: Delivery): DeliveryView {
  return {
    id: delivery.id,
    event_id: delivery.eventId,
    event_type: delivery.eventType,
    sequence: delivery.sequence,
    test: isTest(delivery),
    status: delivery.status,
    created_at: isoTime(ulidTime(ulidOf(delivery.id))),
    attempt_count: delivery.attemptCount,
    attempts: delivery.attempts.map((attempt) => ({
      at: isoTime(attempt.at),
      duration_ms: attempt.durationMs,
      status: attempt.status ?? null,
      error: attempt.failure ?? null,
      location: attempt.location ?? null,
      response: attempt.failure ? null : toText(attempt.answer ?? new Uint8Array()),
      redelivery: attempt.redelivery ?? false,
    })),
  };
}

export async function viewWebhook(
  { sealer, eventLog }: { sealer: Sealer; eventLog: EventLog },
  { webhook, lane }: Found,
): Promise<WebhookView> {
  const { id, orgId, access } = webhook;
  const [head, expired] = await Promise.all([eventLog.head(orgId), eventLog.expiredThrough(orgId)]);
  // A lane at rest does not run, so what has expired meanwhile is counted here.
  const done = lane.position - (lane.current ? 1 : 0);
  const lost = Math.max(0, expired.position - done);
  const oldest = head.position > done + lost ? await eventLog.at(orgId, done + lost + 1) : null;
  const status = statusOf(webhook, lane);
  return {
    id,
    org_id: orgId,
    url: openEndpoint(sealer, webhook).url,
    description: webhook.description,
    events: webhook.events,
    payload: webhook.payload,
    filter: webhook.filter,
    access: {
      role: access.role,
      data_profile: access.dataProfile,
      collections: access.collections,
    },
    status,
    status_reason: webhook.status === "active" ? lane.halt?.reason ?? null : "manual",
    consecutive_failures: lane.failures,
    events_behind: Math.max(0, head.position - done - lost),
    oldest_waiting_at: oldest && isoTime(ulidTime(oldest.ulid)),
    missed_events: lane.missed + lost,
    next_attempt_at: status === "active" ? isoTimeOrNull(lane.retryAt) : null,
    blocking_delivery_id: lane.current?.status === "retrying" && lost === 0
      ? lane.current.id
      : null,
    created_at: isoTime(webhook.createdAt),
  };
}
