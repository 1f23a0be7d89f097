// What a webhook's requests were made from before each change, so that they can be rebuilt.
import { isDeepStrictEqual } from "node:util";
import { RETENTION } from "../../events/event.ts";
import { HOUR } from "../../platform/clock.ts";
import type { Platform } from "../../platform/platform.ts";
import type { Sealer } from "../../platform/keys/sealer.ts";
import { DueIndex } from "../../platform/store/due_index.ts";
import type { Store } from "../../platform/store/store.ts";
import { type Key, Transaction } from "../../platform/store/transaction.ts";
import { type Endpoint, openEndpoint, refOf, type Webhook, type WebhookRef } from "../webhook.ts";

export type RequestSettings = Pick<
  Webhook,
  "endpoint" | "payload" | "svixHeaders" | "batchSize" | "access"
>;

export const HIDDEN = "[hidden]";

/** No delivery that was attempted before a change is kept for longer. */
const KEPT_FOR = RETENTION + HOUR;

/** Followed by the last revision that had these settings. */
export const pastSettingsPrefix = (ref: WebhookRef): Key => ["webhook_past", ...ref];

const pastExpiry = new DueIndex<[...WebhookRef, revision: number]>("webhook_past_expiry");

/** Keeps the settings of `before` if requests will now differ. Custom headers' values are left out. */
export function keepPastSettings(
  { sealer, clock }: Pick<Platform, "sealer" | "clock">,
  transaction: Transaction,
  before: Webhook,
  after: Webhook,
): void {
  const past = opened(sealer, before);
  if (isDeepStrictEqual(past, opened(sealer, after))) return;
  const { id, revision } = before;
  const settings: RequestSettings = { ...past, endpoint: sealer.sealJson(past.endpoint, id) };
  transaction.set([...pastSettingsPrefix(refOf(before)), revision], settings);
  pastExpiry.add(transaction, clock.now() + KEPT_FOR, [...refOf(before), revision]);
}

function opened(
  sealer: Sealer,
  webhook: Webhook,
): Omit<RequestSettings, "endpoint"> & { endpoint: Endpoint } {
  const { payload, svixHeaders, batchSize, access } = webhook;
  const endpoint = openEndpoint(sealer, webhook);
  const headers = endpoint.headers.map(([name]): [string, string] => [name, HIDDEN]);
  return { payload, svixHeaders, batchSize, access, endpoint: { ...endpoint, headers } };
}

/** The webhook with the settings that it had at `revision`. */
export async function asItWas(store: Store, webhook: Webhook, revision: number): Promise<Webhook> {
  const prefix = pastSettingsPrefix(refOf(webhook));
  const [past] = await store.list<RequestSettings>(prefix, { limit: 1, from: [revision] });
  return { ...webhook, ...past?.value };
}

export async function purgePastSettings(
  { store, clock }: Pick<Platform, "store" | "clock">,
  stopping: AbortSignal,
): Promise<void> {
  for await (const { key, subject } of pastExpiry.dueBy(store, clock.now())) {
    const [orgId, id, revision] = subject;
    const row = [...pastSettingsPrefix([orgId, id]), revision];
    await store.commit(new Transaction().delete(row).delete(key));
    if (stopping.aborted) return;
  }
}
