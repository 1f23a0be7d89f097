// Counts the events that were stored in a period by what became of them at one webhook.
import { RETENTION } from "../../events/event.ts";
import type { OrgId } from "../../platform/ids.ts";
import {
  type Delivery,
  DELIVERY_STATUSES,
  type DeliveryStatus,
  positionsOf,
  wasStoredIn,
} from "../history/delivery.ts";
import { spansBehind } from "../lanes/state/cursor.ts";
import { readQueue } from "../lanes/store/rows.ts";
import { countSelected } from "../managing/counting.ts";
import type { WebhookParts } from "../managing/parts.ts";
import type { WebhookWithLane } from "../managing/registry.ts";
import { pageOfDeliveries } from "../tracing/delivery_list.ts";
import { type Period, refOf, type Span } from "../webhook.ts";

const DELIVERIES_PER_READ = 500;

/** Events by the status of their delivery. Those that have none yet are `waiting`. */
export type Statistics = Record<DeliveryStatus | "waiting", number>;

export async function statisticsOf(
  parts: WebhookParts,
  current: WebhookWithLane,
  period: Period,
): Promise<Statistics> {
  const count = Object.fromEntries(DELIVERY_STATUSES.map((status) => [status, 0])) as Statistics;
  const span = await spanOf(parts, current.webhook.orgId, period);
  count.waiting = await countWaitingIn(parts, current, period, span);
  let after: string | undefined;
  while (true) {
    const { data, has_more } = await pageOfDeliveries(parts, current, {
      after,
      limit: DELIVERIES_PER_READ,
    });
    for (const delivery of data) count[delivery.status] += countEventsIn(delivery, period, span);
    // A delivery is created after its events, so older pages hold no event of the period.
    if (!has_more || data.at(-1)!.createdAt < (period.since ?? 0)) return count;
    after = data.at(-1)!.id;
  }
}

/** The part of the log that was stored in the period, and has not expired. */
async function spanOf(
  { eventLog, clock }: WebhookParts,
  orgId: OrgId,
  { since, until }: Period,
): Promise<Span> {
  const [start, end] = await Promise.all([
    eventLog.placeBeforeTime(orgId, Math.max(since ?? 0, clock.now() - RETENTION + 1)),
    until === null ? eventLog.head(orgId) : eventLog.placeBeforeTime(orgId, until),
  ]);
  return { after: start.position, through: end.position };
}

function countEventsIn(delivery: Delivery, period: Period, { after, through }: Span): number {
  const positions = positionsOf(delivery);
  // A test's position is 0, which lies in no span.
  if (delivery.status !== "expired") {
    return positions.filter((position) => position > after && position <= through).length;
  }
  // An expired delivery's `expiresAt` is one retention period later than its event's.
  return wasStoredIn(period, { expiresAt: delivery.expiresAt - RETENTION }) ? positions.length : 0;
}

async function countWaitingIn(
  parts: WebhookParts,
  { webhook, lane }: WebhookWithLane,
  period: Period,
  stored: Span,
): Promise<number> {
  const { disabledAfter = Infinity } = webhook;
  const queue = lane.backlog.hasRows ? await readQueue(parts.store, refOf(webhook)) : [];
  const { cursor } = lane;
  let count = queue.filter((event) => wasStoredIn(period, event)).length;
  for (const span of [...spansBehind(cursor), { after: cursor.position, through: disabledAfter }]) {
    const after = Math.max(stored.after, span.after);
    const through = Math.min(stored.through, span.through);
    if (through > after) count += (await countSelected(parts, webhook, { after, through })).count;
  }
  return count;
}
