import { z } from "zod";
import { type Actor, requireScope, requireSuperadmin } from "../../access/actor.ts";
import { seesNoMore } from "../../access/grants.ts";
import type { Orgs } from "../../access/orgs.ts";
import { invalidField } from "../../platform/errors.ts";
import { type Page, pageQuery, toPage } from "../../platform/http/paging.ts";
import { justAfter } from "../../platform/store/store.ts";
import { isFailing } from "../../webhooks/lanes/state/lane_record.ts";
import type { WebhookParts } from "../../webhooks/managing/parts.ts";
import { webhookView } from "../../webhooks/managing/schemas.ts";
import { viewWithWaiting } from "../../webhooks/managing/views.ts";
import type { WebhookRef } from "../../webhooks/webhook.ts";
import { TROUBLED_PREFIX } from "../../webhooks/keys.ts";

type Parts = WebhookParts & { orgs: Orgs };

export const failingQuery = pageQuery.extend({
  manual: z.enum(["include", "exclude"]).default("include")
    .describe("Whether to list those that someone paused or disabled by hand."),
});
export type FailingQuery = z.output<typeof failingQuery>;

export const failingWebhookView = webhookView.extend({
  org_uid: z.string().nullable(),
  org_name: z.string(),
});
export type FailingWebhookView = z.output<typeof failingWebhookView>;

/** Of every organisation: those that are failing, paused or disabled. A page can be short. */
export async function failingWebhooks(
  parts: Parts,
  actor: Actor,
  query: FailingQuery,
): Promise<Page<FailingWebhookView>> {
  requireScope(actor, "webhooks:manage");
  requireSuperadmin(actor, "see the webhooks of every organisation");
  const page = toPage(await candidates(parts, query), query.limit, (ref) => ref.join("."));
  const views = await Promise.all(page.data.map(async (ref) => {
    const [found, org] = await Promise.all([parts.registry.read(ref), parts.orgs.find(ref[0])]);
    if (!found || !org || !seesNoMore(found.webhook.access, actor)) return [];
    const isWanted = found.webhook.status === "active"
      ? isFailing(found.lane)
      : query.manual === "include";
    if (!isWanted) return [];
    return [{ ...await viewWithWaiting(parts, found), org_uid: org.uid, org_name: org.name }];
  }));
  return { ...page, data: views.flat() };
}

/** One more than the limit, if there are that many. */
async function candidates(
  { store }: Parts,
  { after = "0.wh", limit, manual }: FailingQuery,
): Promise<WebhookRef[]> {
  const [, org, id] = /^(\d{1,15})\.(\w+)$/.exec(after) ?? [];
  if (id === undefined) throw invalidField("after", "invalid_cursor", "Use a `next_cursor`.");
  const refs: WebhookRef[] = [];
  const marks = store.scan<boolean>(TROUBLED_PREFIX, { from: justAfter([Number(org), id]) });
  for await (const { key, value: mayBeFailing } of marks) {
    if (mayBeFailing || manual === "include") refs.push(key.slice(1) as WebhookRef);
    if (refs.length > limit) break;
  }
  return refs;
}
