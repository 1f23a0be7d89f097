// Reads deliveries as their owner sees them. That includes first attempts which have no row yet,
// and skips which the lane has yet to apply.
import { type Page, toPage } from "../../platform/http/paging.ts";
import type { DeliveryId } from "../../platform/ids.ts";
import { afterPurge } from "../history/batch_expiry.ts";
import { type DeliveryRecord, isOpen, plainDelivery } from "../history/delivery.ts";
import { listDeliveries, readDelivery } from "../history/delivery_store.ts";
import { readUnfiled } from "../lanes/store/rows.ts";
import type { WebhookParts } from "../managing/parts.ts";
import type { WebhookWithLane } from "../managing/registry.ts";
import { refOf } from "../webhook.ts";
import type { DeliveriesQuery } from "./schemas.ts";

type Parts = Pick<WebhookParts, "store" | "clock" | "eventLog">;

/** If the first read does not fill the page, each further read takes at least this many rows. */
const ROWS_PER_FURTHER_READ = 200;

/** Newest first. A page is full unless it is the last. */
export async function pageOfDeliveries(
  parts: Parts,
  current: WebhookWithLane,
  { after, limit, status }: DeliveriesQuery,
): Promise<Page<DeliveryRecord>> {
  const { store, clock, eventLog } = parts;
  const ref = refOf(current.webhook);
  const isListed = (delivery: DeliveryRecord): boolean =>
    (!after || delivery.id < after) && delivery.expiresAt > clock.now() &&
    (status === undefined || delivery.status === status);

  // The scan below misses deliveries with no row, and skips that are not yet indexed as such.
  const unscanned = new Map((await unfiledOf(parts, current)).map((each) => [each.id, each]));
  for (const id of status === "skipped" ? current.lane.commands.skips : []) {
    const record = await readDelivery(store, ref, id);
    if (record) unscanned.set(id, record);
  }

  const scanned: DeliveryRecord[] = [];
  let range = { after, limit };
  while (scanned.length <= limit) {
    const rows = await listDeliveries(store, ref, { ...range, status });
    for (const row of rows) {
      // If the lane has written the row meanwhile, the row is the newer version.
      unscanned.delete(row.id);
      const kept = await afterPurge(eventLog, current.webhook.orgId, row, clock.now());
      const delivery = withPendingSkip(current, kept ?? row);
      if (isListed(delivery)) scanned.push(delivery);
    }
    if (rows.length <= range.limit) break;
    range = { after: rows.at(-1)!.id, limit: Math.max(limit, ROWS_PER_FURTHER_READ) };
  }

  const others = [...unscanned.values()].map((each) => withPendingSkip(current, each));
  const newestFirst = [...scanned, ...others.filter(isListed)].sort((a, b) => a.id < b.id ? 1 : -1);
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
    await afterPurge(parts.eventLog, current.webhook.orgId, delivery, parts.clock.now());
  return kept ? withPendingSkip(current, kept) : null;
}

/** The deliveries that are on their first attempt, and so far exist only in the lane's record. */
export async function unfiledOf(
  parts: Parts,
  { webhook, lane }: WebhookWithLane,
): Promise<DeliveryRecord[]> {
  const unfiled = await readUnfiled(parts.eventLog, webhook, lane);
  return unfiled.map((delivery) => ({ ...plainDelivery(delivery, "pending"), attempts: [] }));
}

/** Shows a delivery as skipped once its owner has asked for that, before the lane has stored it. */
export function withPendingSkip(
  { lane }: WebhookWithLane,
  delivery: DeliveryRecord,
): DeliveryRecord {
  const isSkipped = isOpen(delivery) && lane.commands.skips.includes(delivery.id);
  return isSkipped ? { ...delivery, status: "skipped" } : delivery;
}
