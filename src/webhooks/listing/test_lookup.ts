// Finds a test by the id of the event that it carried, which is in no log.
import type { Actor } from "../../access/actor.ts";
import { ulidIn } from "../../events/event.ts";
import type { EventId } from "../../platform/ids.ts";
import type { WebhookParts } from "../managing/parts.ts";
import type { Store } from "../../platform/store/store.ts";
import { showsDelivery } from "../tracing/visibility.ts";
import type { WebhookWithLane } from "../managing/registry.ts";
import { refOf, type WebhookRef } from "../webhook.ts";
import { type DeliveryRecord, isTest } from "../history/delivery.ts";
import { deliveriesPrefix, deliveryKey } from "../history/delivery_store.ts";

export interface SentTest {
  found: WebhookWithLane;
  delivery: DeliveryRecord;
}

export async function findTest(
  parts: WebhookParts,
  actor: Actor,
  id: EventId,
): Promise<SentTest | null> {
  const ulid = ulidIn(id);
  if (ulid === null) return null;
  const all = await parts.registry.list(actor);
  const refs = all.map(({ webhook }) => refOf(webhook));
  const rows = await parts.store
    .getMany<DeliveryRecord>(refs.map((ref) => deliveryKey(ref, `dlv_${ulid}`)));
  let records = rows.map(({ value }) => value);
  if (!records.some(Boolean) && !await parts.eventLog.byUlid(actor.orgId, ulid)) {
    records = await Promise.all(refs.map((ref) => testOfFormatOne(parts.store, ref, ulid)));
  }
  for (const [index, delivery] of records.entries()) {
    if (!delivery || !isTest(delivery) || delivery.expiresAt <= parts.clock.now()) continue;
    const found = all[index]!;
    if (await showsDelivery(parts, actor, delivery)) return { found, delivery };
  }
  return null;
}

/** Format 1 gave a test's event an id of its own, the next one after its delivery's. */
async function testOfFormatOne(
  store: Store,
  ref: WebhookRef,
  ulid: string,
): Promise<DeliveryRecord | null> {
  const range = { before: [`dlv_${ulid}`], reverse: true, limit: 1 };
  const [row] = await store.list<DeliveryRecord>(deliveriesPrefix(ref), range);
  return row?.value.eventId && ulidIn(row.value.eventId) === ulid ? row.value : null;
}
