// A webhook answers to its id, its uid and its imported id. An organisation has so few webhooks
// that the last two need no index.
import { ApiError } from "../../platform/errors.ts";
import type { OrgId, WebhookId } from "../../platform/ids.ts";
import type { ReadingTransaction, Store } from "../../platform/store/store.ts";
import { countKey, type Webhook, webhooksPrefix } from "../webhook.ts";

export function isWebhookId(text: string): boolean {
  return /^wh_[0-9a-f]{32}$/.test(text);
}

export async function idNamed(store: Store, orgId: OrgId, name: string): Promise<WebhookId | null> {
  if (isWebhookId(name)) return name;
  for await (const { value } of store.scan<Webhook>(webhooksPrefix(orgId))) {
    if (value.uid === name || value.importedId === name) return value.id;
  }
  return null;
}

/** Refuses a name that another webhook has. Rewriting the count makes two claims at once conflict. */
export async function claimNames(
  store: Store,
  transaction: ReadingTransaction,
  webhook: Webhook,
): Promise<void> {
  const key = countKey(webhook.orgId);
  transaction.set(key, await transaction.read<number>(key) ?? 0);
  await assertNamesFree(store, webhook);
}

/** For a transaction that has read the count, and will write it. */
export async function assertNamesFree(
  store: Store,
  { orgId, id, uid, importedId }: Webhook,
): Promise<void> {
  for (const [field, name] of Object.entries({ imported_id: importedId, uid })) {
    if (name === null || (await idNamed(store, orgId, name) ?? id) === id) continue;
    const message = `Another webhook of this organisation is called ${name}. Choose another name.`;
    const fields = { [field]: { code: "taken", message } };
    throw new ApiError(409, `webhooks.${field}_taken`, message, { fields });
  }
}
