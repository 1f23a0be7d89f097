import { nextMinute } from "../platform/clock.ts";
import { ulidOf, ulidTime } from "../platform/ids.ts";
import type { MigrationStep } from "../platform/store/migration.ts";
import { indexAttempts } from "../webhooks/history/attempt_index.ts";
import { type DeliveryRecord, isOpen, isTest, positionsOf } from "../webhooks/history/delivery.ts";
import { runBlockOf, startRun } from "../webhooks/history/runs.ts";
import { statusPrefix } from "../webhooks/history/delivery_store.ts";
import type { WebhookRef } from "../webhooks/webhook.ts";
import { rewriteRows } from "./rewrite_rows.ts";

type OldDelivery = Omit<DeliveryRecord, "createdAt">;

/** Gives every delivery its time, and its entries in the indexes by status, event and attempt. */
export const indexDeliveries: MigrationStep = {
  name: "index deliveries",
  run({ store }): Promise<void> {
    let run = "";
    return rewriteRows<OldDelivery & { createdAt?: number }>(store, ["delivery"], (row, writes) => {
      const ref = row.key.slice(1, 3) as WebhookRef;
      const record = { createdAt: ulidTime(ulidOf(row.value.id)), ...row.value };
      const { id: firstId, status, expiresAt } = record;
      if (row.value.createdAt === undefined) writes.set(row.key, record);
      if (status !== "delivered" && !isOpen(record)) {
        writes.set([...statusPrefix(ref), status, firstId], true);
      }
      indexAttempts(writes, ref, null, record);
      if (isTest(record)) return;
      const blocks = new Set(positionsOf(record).map(runBlockOf));
      const next = String([...ref, nextMinute(expiresAt), ...blocks]);
      if (next !== run) {
        for (const block of blocks) startRun(writes, ref, { firstId, block, expiresAt });
      }
      run = next;
    });
  },
};
