// What became of the events that were stored for a webhook in a period.
import { RETENTION } from "../../events/event.ts";
import { readQueue } from "../lanes/storage.ts";
import type { WebhookParts } from "../managing/parts.ts";
import type { WebhookWithLane } from "../managing/registry.ts";
import { type Period, refOf } from "../webhook.ts";
import { countSelected } from "../managing/counting.ts";
import {
  DELIVERY_STATUSES,
  type DeliveryStatus,
  isTest,
  membersOf,
  wasStoredIn,
} from "../history/delivery.ts";
import { pageOfDeliveries } from "./delivery_list.ts";

const DELIVERIES_PER_READ = 500;

/** Events by the status of their delivery. Those that have none yet are `waiting`. */
export type Statistics = Record<DeliveryStatus | "waiting", number>;

export async function statisticsOf(
  parts: WebhookParts,
  current: WebhookWithLane,
  period: Period,
): Promise<Statistics> {
  const count = Object.fromEntries(DELIVERY_STATUSES.map((status) => [status, 0])) as Statistics;
  count.waiting = await countWaitingIn(parts, current, period);
  let after: string | undefined;
  while (true) {
    const { data, has_more } = await pageOfDeliveries(parts, current, {
      after,
      limit: DELIVERIES_PER_READ,
    });
    for (const delivery of data) {
      // The record of an expired delivery is kept for a second retention.
      const expiresAt = delivery.expiresAt - (delivery.status === "expired" ? RETENTION : 0);
      if (isTest(delivery) || !wasStoredIn(period, { expiresAt })) continue;
      count[delivery.status] += membersOf(delivery).length;
    }
    // No delivery is older than its event.
    if (!has_more || data.at(-1)!.createdAt < (period.since ?? 0)) return count;
    after = data.at(-1)!.id;
  }
}

async function countWaitingIn(
  parts: WebhookParts,
  { webhook, lane }: WebhookWithLane,
  period: Period,
): Promise<number> {
  const { eventLog, store } = parts;
  const { orgId, disabledAfter = Infinity } = webhook;
  const [start, end, queue] = await Promise.all([
    eventLog.placeBeforeTime(orgId, period.since ?? 0),
    period.until === null ? eventLog.head(orgId) : eventLog.placeBeforeTime(orgId, period.until),
    lane.backlog.hasRows ? readQueue(store, refOf(webhook)) : [],
  ]);
  const { position, replay } = lane.cursor;
  let count = queue.filter((event) => wasStoredIn(period, event)).length;
  for (const span of [...replay?.spans ?? [], { after: position, through: disabledAfter }]) {
    const after = Math.max(start.position, span.after);
    const through = Math.min(end.position, span.through);
    if (through > after) count += (await countSelected(parts, webhook, { after, through })).count;
  }
  return count;
}
