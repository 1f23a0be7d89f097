import type { DeliveryId } from "../../platform/ids.ts";
import type { Platform } from "../../platform/platform.ts";
import type { Store } from "../../platform/store/store.ts";
import { Transaction } from "../../platform/store/transaction.ts";
import { attemptsPrefix } from "../history/attempt_index.ts";
import { type DeliveryRecord, isOpen, isTest } from "../history/delivery.ts";
import {
  deleteRecord,
  deliveriesPrefix,
  deliveryExpiry,
  EVERY_DELIVERY,
  GIVEN_UP_PREFIX,
  statusPrefix,
} from "../history/delivery_store.ts";
import { runsPrefix } from "../history/runs.ts";
import { queuePrefix } from "../lanes/storage.ts";
import { pastSettingsPrefix, purgePastSettings } from "../history/past_settings.ts";
import type { WebhookRef } from "../webhook.ts";

const DELETES_PER_COMMIT = 300;

type Deletion = (transaction: Transaction) => void;

/** Deletes the delivery records of expired events, and all that a deleted webhook has left. */
export async function purgeDeliveries(
  { store, clock }: Pick<Platform, "store" | "clock">,
  stopping: AbortSignal,
): Promise<void> {
  await purgePastSettings({ store, clock }, stopping);
  for await (const due of deliveryExpiry.dueBy(store, clock.now())) {
    const [orgId, webhookId, firstId, block] = due.subject;
    const ref: WebhookRef = [orgId, webhookId];
    const deletions = firstId === EVERY_DELIVERY
      ? everything(store, ref)
      : expiredFrom(store, ref, firstId, clock.now());
    let transaction = new Transaction();
    for await (const deletion of deletions) {
      deletion(transaction);
      if (transaction.mutations.length < DELETES_PER_COMMIT) continue;
      await store.commit(transaction);
      if (stopping.aborted) return;
      transaction = new Transaction();
    }
    if (block !== undefined) transaction.delete([...runsPrefix(ref), block, firstId]);
    await store.commit(transaction.delete(due.key));
    if (stopping.aborted) return;
  }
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
  yield (transaction) => transaction.delete([...GIVEN_UP_PREFIX, ...ref]);
}

/**
 * Deletes from a run's first delivery up to the first that has yet to expire. That one begins another
 * run or has an entry of its own in the index, so a later purge goes on from it.
 */
async function* expiredFrom(
  store: Store,
  ref: WebhookRef,
  firstId: DeliveryId,
  now: number,
): AsyncIterable<Deletion> {
  const rows = store.scan<DeliveryRecord>(deliveriesPrefix(ref), { from: [firstId] });
  for await (const { value: record } of rows) {
    // The lane itself ends an open delivery when its event expires.
    if (isOpen(record)) continue;
    if (record.expiresAt <= now) yield (transaction) => deleteRecord(transaction, ref, record);
    // Tests and expired deliveries have times of their own, and do not end the run that they lie in.
    else if (!isTest(record) && record.status !== "expired") return;
  }
}
