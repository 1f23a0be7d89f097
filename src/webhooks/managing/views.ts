// Shows a webhook as the API returns it: its settings, and how far its lane has come.
import { expiresAt, type Place, storedAt } from "../../events/event.ts";
import type { EventLog } from "../../events/log/event_log.ts";
import { isoTime, isoTimeOrNull } from "../../platform/clock.ts";
import { isOutage } from "../lanes/state/circuit_breaker.ts";
import { countExpiredUnread, spansBehind, type UnreadSpan } from "../lanes/state/cursor.ts";
import { oldestHeld, outstandingOf, statusOf } from "../lanes/state/lane_record.ts";
import { lengthOf } from "../lanes/state/spans.ts";
import { openEndpoint } from "../webhook.ts";
import { countSelected, countWaiting } from "./counting.ts";
import type { WebhookParts } from "./parts.ts";
import type { WebhookWithLane } from "./registry.ts";
import type { WebhookOutline, WebhookView } from "./schemas.ts";

/** The full view, which includes the count of waiting events. */
export async function viewWithWaiting(
  parts: CountingParts,
  current: WebhookWithLane,
): Promise<WebhookView> {
  const unread = await lagOf(parts.eventLog, current);
  const { spans, reached, head } = unread;
  const [outline, { count, isExact }] = await Promise.all([
    outlineOf(parts, current, unread),
    countWaiting(parts, current, [...spans, { after: reached, through: head.position }]),
  ]);
  return { ...outline, events_waiting: count, events_waiting_exact: isExact };
}

/** The view without the count of waiting events, cheap enough to get for every webhook. */
export async function outlineWebhook(
  parts: Parts,
  current: WebhookWithLane,
): Promise<WebhookOutline> {
  return outlineOf(parts, current, await lagOf(parts.eventLog, current));
}

/** Whether any event that was stored before `time` is still waiting to be sent to the webhook. */
export async function waitsFromBefore(
  parts: CountingParts,
  current: WebhookWithLane,
  time: number,
): Promise<boolean> {
  const { webhook, lane } = current;
  const { position } = await parts.eventLog.placeBeforeTime(webhook.orgId, time);
  if (oldestHeld(lane) <= position) return true;
  const { spans, reached } = await lagOf(parts.eventLog, current);
  for (const span of [...spans, { after: reached, through: position }]) {
    const through = Math.min(span.through, position);
    if (through <= span.after) continue;
    const tally = await countSelected(parts, webhook, { after: span.after, through }, 0);
    // A count that stopped early may have missed a waiting event, so that counts as one.
    if (tally.count > 0 || tally.through < through) return true;
  }
  return false;
}

type Parts = Pick<WebhookParts, "sealer" | "eventLog" | "clock">;
export type CountingParts = Parts & Pick<WebhookParts, "store" | "catalog">;

/** What a lane has yet to read: the spans of its replays, and the log from `reached` to `head`. */
interface Lag {
  spans: UnreadSpan[];
  reached: number;
  head: Place;
  /** How many events expired before the lane read them, and are not yet in its `missed` count. */
  expiredUnread: number;
  /** The last event that has expired. */
  lastExpired: Place;
}

async function lagOf(
  eventLog: EventLog,
  { webhook: { orgId }, lane }: WebhookWithLane,
): Promise<Lag> {
  const [head, lastExpired] = await Promise.all([
    eventLog.head(orgId),
    eventLog.goneThrough(orgId),
  ]);
  // A stopped lane does not read the log, so what has expired meanwhile is counted here.
  const expiredUnread = countExpiredUnread(lane.cursor, lastExpired.position);
  const spans = spansBehind(lane.cursor).filter(({ through }) => through > lastExpired.position)
    .map((span) => ({ ...span, after: Math.max(span.after, lastExpired.position) }));
  return {
    spans,
    reached: Math.max(lane.cursor.position, lastExpired.position),
    head,
    expiredUnread,
    lastExpired,
  };
}

async function outlineOf(
  { sealer, eventLog, clock }: Parts,
  { webhook, lane }: WebhookWithLane,
  { spans, reached, head, expiredUnread, lastExpired }: Lag,
): Promise<WebhookOutline> {
  const { id, orgId, access } = webhook;
  const toReplay = lengthOf(spans.filter(({ owed }) => !owed));
  const { count: numbered, replayed } = outstandingOf(lane);
  const replayTotal = lane.cursor.replay?.total ?? 0;
  const replayLeft = toReplay + replayed;
  const oldestPosition = Math.min(oldestHeld(lane), (spans[0]?.after ?? reached) + 1);
  const oldest = oldestPosition <= head.position
    ? await eventLog.entry(orgId, oldestPosition)
    : null;
  const { url, headers, secrets } = openEndpoint(sealer, webhook);
  const overlapEnd = Math.max(...secrets.map(({ until }) => until ?? 0));
  const status = statusOf(webhook, lane);
  return {
    id,
    uid: webhook.uid,
    imported_id: webhook.importedId,
    org_id: orgId,
    url,
    description: webhook.description,
    metadata: webhook.metadata,
    events: webhook.events,
    own_types_only: webhook.ownTypesOnly,
    channels: webhook.channels,
    payload: webhook.payload,
    svix_headers: webhook.svixHeaders,
    batch_size: webhook.batchSize,
    max_per_second: webhook.maxPerSecond,
    order: webhook.order,
    concurrency: webhook.concurrency,
    timeout_seconds: webhook.timeoutSeconds,
    skip_after: webhook.skipAfter,
    redirect_is_success: webhook.redirectIsSuccess,
    header_names: headers.map(([name]) => name),
    filter: webhook.filter,
    access: {
      role: access.role,
      data_profile: access.dataProfile,
      collections: access.collections,
    },
    status,
    status_reason: webhook.status === "active" ? lane.halts.halt?.reason ?? null : "manual",
    consecutive_failures: lane.backoff.step,
    failing_since: isoTimeOrNull(lane.backoff.failingSince),
    probing: status === "active" && webhook.order !== "strict" && isOutage(lane.backoff),
    replay: replayTotal !== 0 && replayLeft > 0
      ? { done: Math.max(0, replayTotal - replayLeft), total: replayTotal }
      : null,
    events_behind: Math.max(0, head.position - reached) + lengthOf(spans) + numbered,
    oldest_waiting_at: oldest && isoTime(storedAt(oldest)),
    missed_events: lane.backlog.missed + expiredUnread,
    last_missed_at: isoTimeOrNull(
      expiredUnread > 0 ? expiresAt(lastExpired) : lane.backlog.missedAt,
    ),
    previous_secret_expires_at: overlapEnd > clock.now() ? isoTime(overlapEnd) : null,
    next_attempt_at: status === "active" ? isoTimeOrNull(lane.wake.nextAttemptAt) : null,
    blocking_delivery_id: lane.backlog.blocker,
    created_at: isoTime(webhook.createdAt),
    updated_at: isoTime(webhook.updatedAt),
  };
}
