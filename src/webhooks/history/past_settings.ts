// Keeps the settings that a webhook had before each change, so that the requests which it sent with
// them can be rebuilt.
import { isDeepStrictEqual } from "node:util";
import { RETENTION } from "../../events/event.ts";
import { HOUR } from "../../platform/clock.ts";
import type { Sealer } from "../../platform/keys/sealer.ts";
import type { Platform } from "../../platform/platform.ts";
import { DueIndex } from "../../platform/store/due_index.ts";
import type { Store } from "../../platform/store/store.ts";
import { type Key, Transaction } from "../../platform/store/transaction.ts";
import { type Endpoint, openEndpoint, refOf, type Webhook, type WebhookRef } from "../webhook.ts";

type RequestSettings = Pick<
  Webhook,
  "endpoint" | "payload" | "svixHeaders" | "batchSize" | "access"
>;

export const HIDDEN = "[hidden]";

/** Past settings outlast every attempt that was made with them. */
const KEPT_FOR = RETENTION + HOUR;

/** A row's key is this prefix and the last revision that had its settings. */
export const pastSettingsPrefix = (ref: WebhookRef): Key => ["webhook_past", ...ref];

const pastExpiry = new DueIndex<[...WebhookRef, revision: number]>("webhook_past_expiry");

/** Stores the settings of `before`, without header values, if the change affects requests. */
export function keepPastSettings(
  { sealer, clock }: Pick<Platform, "sealer" | "clock">,
  transaction: Transaction,
  before: Webhook,
  after: Webhook,
): void {
  const past = unsealedSettings(sealer, before);
  if (isDeepStrictEqual(past, unsealedSettings(sealer, after))) return;
  const { id, revision } = before;
  const settings: RequestSettings = { ...past, endpoint: sealer.sealJson(past.endpoint, id) };
  transaction.set([...pastSettingsPrefix(refOf(before)), revision], settings);
  pastExpiry.add(transaction, clock.now() + KEPT_FOR, [...refOf(before), revision]);
}

function unsealedSettings(
  sealer: Sealer,
  webhook: Webhook,
): Omit<RequestSettings, "endpoint"> & { endpoint: Endpoint } {
  const { payload, svixHeaders, batchSize, access } = webhook;
  const endpoint = openEndpoint(sealer, webhook);
  const headers = endpoint.headers.map(([name]): [string, string] => [name, HIDDEN]);
  return { payload, svixHeaders, batchSize, access, endpoint: { ...endpoint, headers } };
}

/** The webhook with the settings that it had at `revision`. */
export async function webhookAtRevision(
  store: Store,
  webhook: Webhook,
  revision: number,
): Promise<Webhook> {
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
