// Finds a test delivery by its event's id. A test's event is not in the log, but it has the same
// ULID as its delivery.
import type { Actor } from "../../access/actor.ts";
import { ulidIn } from "../../events/event.ts";
import type { EventId } from "../../platform/ids.ts";
import type { Store } from "../../platform/store/store.ts";
import { type DeliveryRecord, isTest } from "../history/delivery.ts";
import { deliveriesPrefix, deliveryKey } from "../history/delivery_store.ts";
import type { WebhookParts } from "../managing/parts.ts";
import type { WebhookWithLane } from "../managing/registry.ts";
import { canSeeDelivery } from "../tracing/visibility.ts";
import { refOf, type WebhookRef } from "../webhook.ts";

export interface SentTest {
  recipient: WebhookWithLane;
  delivery: DeliveryRecord;
}

export async function findTest(
  parts: WebhookParts,
  actor: Actor,
  id: EventId,
): Promise<SentTest | null> {
  const ulid = ulidIn(id);
  if (ulid === null) return null;
  const webhooks = await parts.registry.list(actor);
  const refs = webhooks.map(({ webhook }) => refOf(webhook));
  const rows = await parts.store
    .getMany<DeliveryRecord>(refs.map((ref) => deliveryKey(ref, `dlv_${ulid}`)));
  let records = rows.map(({ value }) => value);
  if (!records.some(Boolean) && !await parts.eventLog.byUlid(actor.orgId, ulid)) {
    records = await Promise.all(refs.map((ref) => testOfFormatOne(parts.store, ref, ulid)));
  }
  for (const [index, delivery] of records.entries()) {
    if (!delivery || !isTest(delivery) || delivery.expiresAt <= parts.clock.now()) continue;
    const recipient = webhooks[index]!;
    if (await canSeeDelivery(parts, actor, delivery)) return { recipient, delivery };
  }
  return null;
}

/**
 * Finds a test that was stored in data format 1. There the event's id was made just after the
 * delivery's, so the test is the last delivery before that id.
 */
async function testOfFormatOne(
  store: Store,
  ref: WebhookRef,
  ulid: string,
): Promise<DeliveryRecord | null> {
  const range = { before: [`dlv_${ulid}`], reverse: true, limit: 1 };
  const [row] = await store.list<DeliveryRecord>(deliveriesPrefix(ref), range);
  return row?.value.eventId && ulidIn(row.value.eventId) === ulid ? row.value : null;
}
