import type { EventLog } from "../../events/log/event_log.ts";
import type { DeliveryId } from "../../platform/ids.ts";
import type { Platform } from "../../platform/platform.ts";
import type { Due } from "../../platform/store/due_index.ts";
import type { Store } from "../../platform/store/store.ts";
import { Transaction } from "../../platform/store/transaction.ts";
import { attemptsPrefix } from "../history/attempt_index.ts";
import { extendBatch, remainingExpiries } from "../history/batch_expiry.ts";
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
import { pastSettingsPrefix, purgePastSettings } from "../history/past_settings.ts";
import { runsPrefix, startRun } from "../history/runs.ts";
import { queuePrefix } from "../lanes/store/rows.ts";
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
  // The index entries are deleted in one commit at the end, because the first entry's scan often
  // deletes the deliveries of the next entries too.
  const finalCommit = new Transaction();
  for (const { key, subject: [orgId, webhookId, firstId, block] } of due) {
    const ref: WebhookRef = [orgId, webhookId];
    const deletions = firstId === EVERY_DELIVERY
      ? deleteEverything(store, ref)
      : deleteExpiredFrom(parts, ref, firstId, block, finalCommit);
    await commitAll(store, deletions, stopping);
    if (stopping.aborted) return;
    finalCommit.delete(key);
  }
  await store.commit(finalCommit);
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

async function* deleteEverything(store: Store, ref: WebhookRef): AsyncIterable<Deletion> {
  const prefixes = [
    deliveriesPrefix,
    attemptsPrefix,
    statusPrefix,
    runsPrefix,
    queuePrefix,
    pastSettingsPrefix,
  ];
  for (const prefixOf of prefixes) {
    for await (const { key } of store.scan(prefixOf(ref))) {
      yield (transaction) => transaction.delete(key);
    }
  }
  const givenUp = [...GIVEN_UP_PREFIX, ...ref];
  yield (transaction) => transaction.delete(givenUp).delete([...givenUp, AGAIN]);
}

/**
 * Deletes records from `firstId` up to the first that has yet to expire. That record starts another
 * run or has its own expiry entry, so a later purge goes on from there. The run's row is deleted
 * too, unless a batch in it still has unexpired events.
 */
async function* deleteExpiredFrom(
  { store, clock, eventLog }: Parts,
  ref: WebhookRef,
  firstId: DeliveryId,
  block: number | undefined,
  finalCommit: Transaction,
): AsyncIterable<Deletion> {
  const now = clock.now();
  let runEndsAt = 0;
  const rows = store.scan<DeliveryRecord>(deliveriesPrefix(ref), { from: [firstId] });
  for await (const { value: record } of rows) {
    const isDue = record.expiresAt <= now;
    if (!isDue && isOpen(record)) continue;
    if (!isDue && !expiresApartFromRun(record)) break;
    const remaining = await remainingExpiries(eventLog, ref[0], record, now);
    runEndsAt = Math.max(runEndsAt, remaining?.last ?? 0);
    // The lane itself ends an open delivery when its event expires.
    if (!isDue || isOpen(record)) continue;
    if (remaining) await keepUntil(store, ref, record.id, remaining.next);
    else yield (transaction) => deleteRecord(transaction, ref, record);
  }
  if (block === undefined) return;
  if (runEndsAt <= now) finalCommit.delete([...runsPrefix(ref), block, firstId]);
  else yield (transaction) => startRun(transaction, ref, { firstId, block, expiresAt: runEndsAt });
}

/**
 * Tests, expired deliveries and extended batches (which have no `eventId`) expire later than their
 * neighbours, so meeting one that is not due does not mean that the run has ended.
 */
function expiresApartFromRun(record: DeliveryRecord): boolean {
  return isTest(record) || record.status === "expired" || record.eventId === null;
}

/** Extends a batch's record. It is read again, since a redelivery may have added an attempt. */
function keepUntil(store: Store, ref: WebhookRef, id: DeliveryId, time: number): Promise<void> {
  return store.transact(async (transaction) => {
    const record = await transaction.read<DeliveryRecord>(deliveryKey(ref, id));
    if (record) saveRecord(transaction.markAsPurge(), ref, record, extendBatch(record, time));
  });
}
