import type { PageQuery } from "../platform/http/paging.ts";
import { justAfter, type Store } from "../platform/store/store.ts";
import { deliveriesPrefix, type Delivery, deliveryKey } from "./delivery.ts";
import { deliveriesIn, type Streak, streaksPrefix } from "./streak.ts";
import type { WebhookRef } from "./webhook.ts";

// A filed delivery is in a streak or has a row of its own. One that was redelivered has both, and
// its own row is the later.

export async function findFiled(
  store: Store,
  webhook: WebhookRef,
  id: string,
): Promise<Delivery | null> {
  const own = await store.value<Delivery>(deliveryKey(webhook, id));
  if (own) return own;
  const range = { limit: 1, reverse: true, before: justAfter([id]) };
  const [streak] = await store.list<Streak>(streaksPrefix(webhook), range);
  return deliveriesIn(streak?.value ?? "").find((delivery) => delivery.id === id) ?? null;
}

/** Newest first, and one past the limit if there are more. What is filed replaces `unfiled`. */
export async function listDeliveries(
  store: Store,
  webhook: WebhookRef,
  unfiled: Delivery[],
  { after, limit }: PageQuery,
): Promise<Delivery[]> {
  const range = { limit: limit + 1, reverse: true, before: after ? [after] : undefined };
  const [streaks, own] = await Promise.all([
    store.list<Streak>(streaksPrefix(webhook), range),
    store.list<Delivery>(deliveriesPrefix(webhook), range),
  ]);
  const all = [
    ...unfiled,
    ...streaks.flatMap(({ value }) => deliveriesIn(value)),
    ...own.map(({ value }) => value),
  ];
  return [...new Map(all.map((delivery) => [delivery.id, delivery])).values()]
    .filter(({ id }) => !after || id < after)
    .sort((a, b) => a.id < b.id ? 1 : -1)
    .slice(0, limit + 1);
}
