import type { Platform } from "../platform/platform.ts";
import { Transaction } from "../platform/store/transaction.ts";
import {
  deliveriesPrefix,
  type Delivery,
  deliveryExpiry,
  EVERY_DELIVERY,
  isTest,
} from "./delivery.ts";

const DELETES_PER_COMMIT = 300;

/** Deletes the delivery records of expired events and of deleted webhooks. */
export async function purgeDeliveries(
  { store, clock }: Pick<Platform, "store" | "clock">,
  stopping: AbortSignal,
): Promise<void> {
  for await (const due of deliveryExpiry.dueBy(store, clock.now())) {
    const [orgId, webhookId, firstId] = due.subject;
    const run = store.scan<Delivery>(deliveriesPrefix([orgId, webhookId]), { from: [firstId] });
    let transaction = new Transaction();
    for await (const { key, value: delivery } of run) {
      if (firstId === EVERY_DELIVERY || delivery.expiresAt <= clock.now()) transaction.delete(key);
      // These have entries of their own, and do not end the run that they lie in.
      else if (!isTest(delivery) && !["expired", "withheld"].includes(delivery.status)) break;
      if (transaction.mutations.length < DELETES_PER_COMMIT) continue;
      await store.commit(transaction);
      if (stopping.aborted) return;
      transaction = new Transaction();
    }
    await store.commit(transaction.delete(due.key));
    if (stopping.aborted) return;
  }
}
