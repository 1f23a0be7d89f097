import { eventId, expiresAt } from "../events/event.ts";
import { toBytes } from "../platform/bytes.ts";
import { ulidTime } from "../platform/ids.ts";
import type { MigrationStep } from "../platform/store/migration.ts";
import type { Store } from "../platform/store/store.ts";
import type { Transaction } from "../platform/store/transaction.ts";
import type { DeliveryRecord } from "../webhooks/history/delivery.ts";
import { saveRecord } from "../webhooks/history/delivery_store.ts";
import type { WebhookRef } from "../webhooks/webhook.ts";
import { rewriteRows } from "./rewrite_rows.ts";

/** In format 1, successes that followed each other shared a row, as a line of JSON each. */
export const splitStreaks: MigrationStep = {
  name: "split streaks",
  run: ({ store }) =>
    rewriteRows<string>(store, ["streak"], async ({ key, value }, writes) => {
      await fileStreak(store, writes, key.slice(1, 3) as WebhookRef, value);
      writes.delete(key);
    }),
};

/** A delivery that was redelivered has a later row of its own, which stays. */
export async function fileStreak(
  store: Store,
  writes: Transaction,
  ref: WebhookRef,
  streak: string,
): Promise<DeliveryRecord[]> {
  const records = streak.split("\n").slice(0, -1).map((line): DeliveryRecord => {
    const [
      ulid,
      eventUlid,
      eventType,
      position,
      sequence,
      at,
      durationMs,
      status,
      answer,
      location,
    ] = JSON.parse(line);
    const attempt = {
      at,
      durationMs,
      status,
      ...answer && { answer: toBytes(answer) },
      ...location && { location },
    };
    return {
      id: `dlv_${ulid}`,
      createdAt: ulidTime(ulid),
      eventId: eventId({ ulid: eventUlid }),
      eventType,
      position,
      sequence,
      status: "delivered",
      attemptCount: 1,
      expiresAt: expiresAt({ ulid: eventUlid }),
      attempts: [attempt],
    };
  });
  const rows = await store.getMany(records.map(({ id }) => ["delivery", ...ref, id]));
  const unfiled = records.filter((_, index) => rows[index]!.value === null);
  for (const record of unfiled) saveRecord(writes, ref, null, record, true);
  return unfiled;
}
