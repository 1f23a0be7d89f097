import { type ApiKeys, expiryNotices } from "../access/api_keys.ts";
import { isoTimeOrNull } from "../platform/clock.ts";
import type { Platform } from "../platform/platform.ts";
import { Transaction } from "../platform/store/transaction.ts";
import type { Publisher } from "./publish.ts";

/** Emits `api_key.expiring` for each key that is due, and answers with when the next one is. */
export async function announceExpiringKeys(
  { store, clock }: Pick<Platform, "store" | "clock">,
  keys: ApiKeys,
  publisher: Publisher,
): Promise<number | null> {
  const now = clock.now();
  for await (const due of expiryNotices.dueBy(store, now)) {
    const [orgId, id] = due.subject;
    const key = await keys.find(orgId, id);
    if (key !== null) {
      const data = { api_key: { id, name: key.name, expires_at: isoTimeOrNull(key.expiresAt) } };
      await publisher.announce(orgId, id, { type: "api_key.expiring", objectId: id, data });
    }
    await store.commit(new Transaction().delete(due.key));
  }
  return await expiryNotices.nextAfter(store, now);
}
