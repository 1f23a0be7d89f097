import type { EventLog } from "../events/log/event_log.ts";
import { toText } from "../platform/bytes.ts";
import { isoTime, isoTimeOrNull } from "../platform/clock.ts";
import { ulidOf, ulidTime } from "../platform/ids.ts";
import type { Sealer } from "../platform/sealing.ts";
import { type Delivery, isTest } from "./delivery.ts";
import { outstanding, statusOf } from "./lanes/state.ts";
import { batchId } from "./packet.ts";
import type { Found } from "./registry.ts";
import type { DeliveryView, WebhookView } from "./schemas.ts";
import { openEndpoint } from "./webhook.ts";

export function viewDelivery(delivery: Delivery): DeliveryView {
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
  const { replay } = lane;
  const numbered = outstanding(lane);
  const waiting = numbered.filter((position) => position > expired.position);
  const lost = numbered.length - waiting.length +
    Math.max(0, expired.position - Math.max(lane.position, replay?.through ?? 0));
  const reached = Math.max(lane.position, expired.position);
  const first = Math.min(waiting[0] ?? Infinity, reached + 1);
  const oldest = first <= head.position ? await eventLog.at(orgId, first) : null;
  const toReplay = replay
    ? Math.max(0, replay.through - reached) +
      waiting.filter((position) => position <= replay.through).length
    : 0;
  const { url, headers } = openEndpoint(sealer, webhook);
  const status = statusOf(webhook, lane);
  return {
    id,
    org_id: orgId,
    url,
    description: webhook.description,
    events: webhook.events,
    payload: webhook.payload,
    batch_size: webhook.batchSize,
    max_per_second: webhook.maxPerSecond,
    header_names: headers.map(([name]) => name),
    filter: webhook.filter,
    access: {
      role: access.role,
      data_profile: access.dataProfile,
      collections: access.collections,
    },
    status,
    status_reason: webhook.status === "active" ? lane.halt?.reason ?? null : "manual",
    consecutive_failures: lane.failures,
    failing_since: isoTimeOrNull(lane.failingSince),
    replay: replay && toReplay > 0
      ? {
        done: Math.max(0, replay.through - replay.from - toReplay),
        total: replay.through - replay.from,
      }
      : null,
    events_behind: Math.max(0, head.position - reached) + waiting.length,
    oldest_waiting_at: oldest && isoTime(ulidTime(oldest.ulid)),
    missed_events: lane.missed + lost,
    next_attempt_at: status === "active" ? isoTimeOrNull(lane.retryAt) : null,
    blocking_delivery_id:
      lane.current?.status === "retrying" && lane.current.position > expired.position
        ? lane.current.id
        : null,
    created_at: isoTime(webhook.createdAt),
  };
}
