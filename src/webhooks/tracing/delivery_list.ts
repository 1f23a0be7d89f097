// Reads deliveries as their owner sees them: with those in flight, and with skips that are asked for.
import { type Page, toPage } from "../../platform/http/paging.ts";
import type { DeliveryId } from "../../platform/ids.ts";
import { type DeliveryRecord, isOpen, plainDelivery } from "../history/delivery.ts";
import { listDeliveries, readDelivery } from "../history/delivery_store.ts";
import { asKept } from "../history/outliving.ts";
import { readUnfiled } from "../lanes/store/rows.ts";
import type { WebhookParts } from "../managing/parts.ts";
import type { WebhookWithLane } from "../managing/registry.ts";
import type { DeliveriesQuery } from "./schemas.ts";
import { refOf } from "../webhook.ts";

type Parts = Pick<WebhookParts, "store" | "clock" | "eventLog">;

/** Once a read has found too few rows to show, the next ones are at least this long. */
const ROWS_PER_FURTHER_READ = 200;

/** Newest first. A page is full unless it is the last. */
export async function pageOfDeliveries(
  parts: Parts,
  current: WebhookWithLane,
  { after, limit, status }: DeliveriesQuery,
): Promise<Page<DeliveryRecord>> {
  const { store, clock, eventLog } = parts;
  const ref = refOf(current.webhook);
  const shown = new Map<DeliveryId, DeliveryRecord>();
  // A delivery that has been filed since the lane's record was read replaces its earlier self.
  const consider = (record: DeliveryRecord): boolean => {
    const delivery = withPendingSkip(current, record);
    const isShown = (!after || delivery.id < after) && delivery.expiresAt > clock.now() &&
      delivery.status === (status ?? delivery.status);
    if (isShown) shown.set(delivery.id, delivery);
    else shown.delete(delivery.id);
    return isShown;
  };
  (await unfiledOf(parts, current)).forEach(consider);
  for (const id of status === "skipped" ? current.lane.commands.skips : []) {
    const record = await readDelivery(store, ref, id);
    if (record) consider(record);
  }
  for (let range = { after, limit }, found = 0; found <= limit;) {
    const rows = await listDeliveries(store, ref, { ...range, status });
    for (const row of rows) {
      found += Number(consider(await asKept(eventLog, ref[0], row, clock.now()) ?? row));
    }
    if (rows.length <= range.limit) break;
    range = { after: rows.at(-1)!.id, limit: Math.max(limit, ROWS_PER_FURTHER_READ) };
  }
  const newestFirst = [...shown.values()].sort((a, b) => a.id < b.id ? 1 : -1);
  return toPage(newestFirst, limit, ({ id }) => id);
}

export async function findDelivery(
  parts: Parts,
  current: WebhookWithLane,
  id: DeliveryId,
): Promise<DeliveryRecord | null> {
  const delivery = await readDelivery(parts.store, refOf(current.webhook), id) ??
    (await unfiledOf(parts, current)).find((each) => each.id === id);
  const kept = delivery &&
    await asKept(parts.eventLog, current.webhook.orgId, delivery, parts.clock.now());
  return kept ? withPendingSkip(current, kept) : null;
}

/** First attempts that are in flight, and have no row yet. */
export async function unfiledOf(
  parts: Parts,
  { webhook, lane }: WebhookWithLane,
): Promise<DeliveryRecord[]> {
  const unfiled = await readUnfiled(parts.eventLog, webhook, lane);
  return unfiled.map((delivery) => ({ ...plainDelivery(delivery, "pending"), attempts: [] }));
}

/** Shows a skip before the lane has written it down. */
export function withPendingSkip(
  { lane }: WebhookWithLane,
  delivery: DeliveryRecord,
): DeliveryRecord {
  const isSkipped = isOpen(delivery) && lane.commands.skips.includes(delivery.id);
  return isSkipped ? { ...delivery, status: "skipped" } : delivery;
}
