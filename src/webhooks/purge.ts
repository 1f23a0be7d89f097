import type { Platform } from "../platform/platform.ts";
import type { Store } from "../platform/store/store.ts";
import { type Key, Transaction } from "../platform/store/transaction.ts";
import {
  deliveriesPrefix,
  type Delivery,
  deliveryExpiry,
  EVERY_DELIVERY,
  isTest,
} from "./delivery.ts";
import { deliveriesIn, type Streak, streaksPrefix } from "./streak.ts";
import type { WebhookRef } from "./webhook.ts";

const DELETES_PER_COMMIT = 300;

/** Deletes the delivery records of expired events and of deleted webhooks. */
export async function purgeDeliveries(
  { store, clock }: Pick<Platform, "store" | "clock">,
  stopping: AbortSignal,
): Promise<void> {
  for await (const due of deliveryExpiry.dueBy(store, clock.now())) {
    const [orgId, webhookId, firstId] = due.subject;
    let transaction = new Transaction();
    for await (const key of keysOfRun(store, [orgId, webhookId], firstId, clock.now())) {
      transaction.delete(key);
      if (transaction.mutations.length < DELETES_PER_COMMIT) continue;
      await store.commit(transaction);
      if (stopping.aborted) return;
      transaction = new Transaction();
    }
    await store.commit(transaction.delete(due.key));
    if (stopping.aborted) return;
  }
}

async function* keysOfRun(
  store: Store,
  webhook: WebhookRef,
  firstId: string,
  now: number,
): AsyncIterable<Key> {
  const from = [firstId];
  const isDue = ({ expiresAt }: Delivery): boolean =>
    firstId === EVERY_DELIVERY || expiresAt <= now;
  for await (const { key, value } of store.scan<Streak>(streaksPrefix(webhook), { from })) {
    if (!deliveriesIn(value).every(isDue)) break;
    yield key;
  }
  for await (const { key, value } of store.scan<Delivery>(deliveriesPrefix(webhook), { from })) {
    if (isDue(value)) yield key;
    // These have entries of their own, and do not end the run that they lie in.
    else if (!isTest(value) && !["expired", "withheld"].includes(value.status)) break;
  }
}
