// A webhook can be named by its id, its uid or its imported id. An organisation has so few webhooks
// that the last two are found by a scan, with no index.
import { ApiError } from "../../platform/errors.ts";
import type { OrgId, WebhookId } from "../../platform/ids.ts";
import type { ReadingTransaction, Store } from "../../platform/store/store.ts";
import { countKey, webhooksPrefix } from "../keys.ts";
import type { Webhook } from "../webhook.ts";

export function isWebhookId(text: string): boolean {
  return /^wh_[0-9a-f]{32}$/.test(text);
}

export async function findIdByName(
  store: Store,
  orgId: OrgId,
  name: string,
): Promise<WebhookId | null> {
  if (isWebhookId(name)) return name;
  for await (const { value } of store.scan<Webhook>(webhooksPrefix(orgId))) {
    if (value.uid === name || value.importedId === name) return value.id;
  }
  return null;
}

/**
 * Refuses a name that another webhook has. It also rewrites the organisation's count of webhooks,
 * so that two transactions which claim names at the same time conflict.
 */
export async function claimNames(
  store: Store,
  transaction: ReadingTransaction,
  webhook: Webhook,
): Promise<void> {
  const key = countKey(webhook.orgId);
  transaction.set(key, await transaction.read<number>(key) ?? 0);
  await assertNamesFree(store, webhook);
}

/** Like `claimNames`, for a caller whose transaction already reads and writes the count. */
export async function assertNamesFree(
  store: Store,
  { orgId, id, uid, importedId }: Webhook,
): Promise<void> {
  for (const [field, name] of Object.entries({ imported_id: importedId, uid })) {
    const holder = name === null ? null : await findIdByName(store, orgId, name);
    if (holder === null || holder === id) continue;
    const message = `Another webhook of this organisation is called ${name}. Choose another name.`;
    const fields = { [field]: { code: "taken", message } };
    throw new ApiError(409, `webhooks.${field}_taken`, message, { fields });
  }
}
