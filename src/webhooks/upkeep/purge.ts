import type { EventLog } from "../../events/log/event_log.ts";
import type { DeliveryId } from "../../platform/ids.ts";
import type { Platform } from "../../platform/platform.ts";
import type { Due } from "../../platform/store/due_index.ts";
import type { Store } from "../../platform/store/store.ts";
import { Transaction } from "../../platform/store/transaction.ts";
import { attemptsPrefix } from "../history/attempt_index.ts";
import { type DeliveryRecord, isOpen, isTest } from "../history/delivery.ts";
import {
  AGAIN,
  deleteRecord,
  deliveriesPrefix,
  deliveryExpiry,
  deliveryKey,
  EVERY_DELIVERY,
  type Expiry,
  GIVEN_UP_PREFIX,
  saveRecord,
  statusPrefix,
} from "../history/delivery_store.ts";
import { runsPrefix, startRun } from "../history/runs.ts";
import { expiriesAfter, outliving } from "../history/outliving.ts";
import { queuePrefix } from "../lanes/store/rows.ts";
import { pastSettingsPrefix, purgePastSettings } from "../history/past_settings.ts";
import type { WebhookRef } from "../webhook.ts";

const DELETES_PER_COMMIT = 300;

type Parts = Pick<Platform, "store" | "clock"> & { eventLog: EventLog };
type Deletion = (transaction: Transaction) => void;

/** Deletes the delivery records of expired events, and all that a deleted webhook has left. */
export async function purgeDeliveries(
  parts: Parts,
  stopping: AbortSignal,
): Promise<void> {
  const { store, clock } = parts;
  await purgePastSettings({ store, clock }, stopping);
  await deliveryExpiry.forEachOwner(
    store,
    clock.now(),
    stopping,
    ([, webhookId]) => webhookId,
    (due) => purgeWebhook(parts, due, stopping),
  );
}

async function purgeWebhook(
  parts: Parts,
  due: Due<Expiry>[],
  stopping: AbortSignal,
): Promise<void> {
  const { store } = parts;
  // One entry often takes the deliveries of the next too, so the entries share one commit.
  const closing = new Transaction();
  for (const { key, subject: [orgId, webhookId, firstId, block] } of due) {
    const ref: WebhookRef = [orgId, webhookId];
    const deletions = firstId === EVERY_DELIVERY
      ? everything(store, ref)
      : expiredFrom(parts, ref, firstId, block, closing);
    await commitAll(store, deletions, stopping);
    if (stopping.aborted) return;
    closing.delete(key);
  }
  await store.commit(closing);
}

async function commitAll(
  store: Store,
  deletions: AsyncIterable<Deletion>,
  stopping: AbortSignal,
): Promise<void> {
  let transaction = new Transaction();
  for await (const deletion of deletions) {
    deletion(transaction);
    if (transaction.mutations.length < DELETES_PER_COMMIT) continue;
    await store.commit(transaction.markAsPurge());
    if (stopping.aborted) return;
    transaction = new Transaction();
  }
  if (transaction.mutations.length > 0) await store.commit(transaction.markAsPurge());
}

async function* everything(store: Store, ref: WebhookRef): AsyncIterable<Deletion> {
  for (
    const prefixOf of [
      deliveriesPrefix,
      attemptsPrefix,
      statusPrefix,
      runsPrefix,
      queuePrefix,
      pastSettingsPrefix,
    ]
  ) {
    for await (const { key } of store.scan(prefixOf(ref))) {
      yield (transaction) => transaction.delete(key);
    }
  }
  const givenUp = [...GIVEN_UP_PREFIX, ...ref];
  yield (transaction) => transaction.delete(givenUp).delete([...givenUp, AGAIN]);
}

/**
 * Deletes from a run's first delivery up to the first that has yet to expire. That one begins another
 * run or has an entry of its own in the index, so a later purge goes on from it.
 */
async function* expiredFrom(
  { store, clock, eventLog }: Parts,
  ref: WebhookRef,
  firstId: DeliveryId,
  block: number | undefined,
  closing: Transaction,
): AsyncIterable<Deletion> {
  const now = clock.now();
  let runEndsAt = 0;
  const rows = store.scan<DeliveryRecord>(deliveriesPrefix(ref), { from: [firstId] });
  for await (const { value: record } of rows) {
    const isDue = record.expiresAt <= now;
    if (!isDue && isOpen(record)) continue;
    // Tests, expired deliveries and batches that have outlived their first event have times of
    // their own, and do not end the run that they lie in.
    if (!isDue && !isTest(record) && record.status !== "expired" && record.eventId !== null) break;
    const left = await expiriesAfter(eventLog, ref[0], record, now);
    runEndsAt = Math.max(runEndsAt, left?.last ?? 0);
    // The lane itself ends an open delivery when its event expires.
    if (!isDue || isOpen(record)) continue;
    if (left) await keepUntil(store, ref, record.id, left.next);
    else yield (transaction) => deleteRecord(transaction, ref, record);
  }
  if (block === undefined) return;
  if (runEndsAt <= now) closing.delete([...runsPrefix(ref), block, firstId]);
  else yield (transaction) => startRun(transaction, ref, { firstId, block, expiresAt: runEndsAt });
}

/** It reads the batch again, because a redelivery may meanwhile have added an attempt. */
function keepUntil(store: Store, ref: WebhookRef, id: DeliveryId, time: number): Promise<void> {
  return store.transact(async (transaction) => {
    const record = await transaction.read<DeliveryRecord>(deliveryKey(ref, id));
    if (record) saveRecord(transaction.markAsPurge(), ref, record, outliving(record, time));
  });
}
