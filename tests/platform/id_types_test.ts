// The compiler runs this test: the file fails its type check if a marked mix-up is accepted.
import type { Actor } from "../../src/access/actor.ts";
import type { ApiKey, ApiKeys } from "../../src/access/api_keys.ts";
import { type Site, siteKey, type SiteView } from "../../src/forms/definitions/sites.ts";
import type { Submissions } from "../../src/forms/submissions/submissions.ts";
import type { ReceiptView } from "../../src/forms/submissions/views.ts";
import type { NewId } from "../../src/platform/ids.ts";
import type { Webhook } from "../../src/webhooks/webhook.ts";
import { webhookKey } from "../../src/webhooks/keys.ts";

export function records(site: Site, webhook: Webhook, key: ApiKey, keys: ApiKeys) {
  webhookKey(site.orgId, webhook.id);
  // @ts-expect-error A site's id is not a webhook's.
  webhookKey(site.orgId, site.id);
  siteKey(site.id);
  // @ts-expect-error A webhook's id is not a site's.
  siteKey(webhook.id);
  keys.find(key.orgId, key.id);
  // @ts-expect-error A webhook's id is not a key's.
  keys.find(key.orgId, webhook.id);
}

export function views(all: Submissions, actor: Actor, site: SiteView, receipt: ReceiptView) {
  all.get(actor, site.id, receipt.id);
  // @ts-expect-error The two ids are swapped.
  all.get(actor, receipt.id, site.id);
  // @ts-expect-error A delivery's id is not its submission's.
  all.get(actor, site.id, receipt.deliveries[0]!.id);
}

export function newIds(newId: NewId, site: Site) {
  webhookKey(site.orgId, newId("wh"));
  // @ts-expect-error A new id has the kind of its prefix.
  webhookKey(site.orgId, newId("dlv"));
}
