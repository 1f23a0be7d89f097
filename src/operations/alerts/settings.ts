import { z } from "zod";
import { type Actor, requireScope, requireSuperadmin } from "../../access/actor.ts";
import { fullGrant, grantsNoMore, seesNoMore } from "../../access/grants.ts";
import type { Orgs } from "../../access/orgs.ts";
import { forbidden, invalidField } from "../../platform/errors.ts";
import { type Page, type PageQuery, toPage } from "../../platform/http/paging.ts";
import { emailAddress } from "../../platform/mail/address.ts";
import type { Mailer } from "../../platform/mail/mailer.ts";
import { justAfter } from "../../platform/store/store.ts";
import { Transaction } from "../../platform/store/transaction.ts";
import type { WebhookView } from "../../webhooks/schemas.ts";
import { viewWebhook } from "../../webhooks/views.ts";
import { TROUBLED_PREFIX, type WebhookRef } from "../../webhooks/webhook.ts";
import type { FindingParts } from "./findings.ts";

export const FALLBACK_KEY = ["alert_fallback"];

export const alertAddressInput = z.strictObject({ alert_email: emailAddress.nullable() });

export const alertAddressView = z.object({
  alert_email: z.string().nullable(),
  mail_set_up: z.boolean().describe("Without mail, no alert can be sent."),
});
export type AlertAddressView = z.output<typeof alertAddressView>;

/** Who is told of trouble, and which webhooks are in it. */
export class AlertSettings {
  constructor(private readonly parts: FindingParts & { orgs: Orgs; mailer: Mailer }) {}

  async get(actor: Actor): Promise<AlertAddressView> {
    requireScope(actor, "org:manage");
    return this.#view((await this.parts.orgs.get(actor.orgId)).alertEmail);
  }

  async set(actor: Actor, address: string | null): Promise<AlertAddressView> {
    requireUnlimited(actor);
    await this.parts.orgs.setAlertEmail(actor.orgId, address);
    return this.#view(address);
  }

  async getFallback(actor: Actor): Promise<AlertAddressView> {
    requireScope(actor, "org:manage");
    requireSuperadmin(actor, "read the fallback address");
    return this.#view(await this.parts.store.value<string>(FALLBACK_KEY));
  }

  async setFallback(actor: Actor, address: string | null): Promise<AlertAddressView> {
    requireUnlimited(actor);
    requireSuperadmin(actor, "set the fallback address");
    const transaction = new Transaction();
    await this.parts.store.commit(
      address === null ? transaction.delete(FALLBACK_KEY) : transaction.set(FALLBACK_KEY, address),
    );
    return this.#view(address);
  }

  /** Of every organisation: those that are failing, paused or disabled. A page can be short. */
  async failingWebhooks(actor: Actor, { after, limit }: PageQuery): Promise<Page<WebhookView>> {
    const { store, registry } = this.parts;
    requireScope(actor, "webhooks:manage");
    requireSuperadmin(actor, "see the webhooks of every organisation");
    const [, org, id] = /^(\d{1,15})\.(\w+)$/.exec(after ?? "0.wh") ?? [];
    if (id === undefined) throw invalidField("after", "invalid_cursor", "Use a `next_cursor`.");
    const entries = await store.list(TROUBLED_PREFIX, {
      from: justAfter([Number(org), id]),
      limit: limit + 1,
    });
    const page = toPage(
      entries.map(({ key }) => key.slice(1) as WebhookRef),
      limit,
      (ref) => ref.join("."),
    );
    const found = await Promise.all(page.data.map((ref) => registry.read(ref)));
    const views = await Promise.all(
      found.flatMap((each) =>
        each && seesNoMore(each.webhook.access, actor) ? [viewWebhook(this.parts, each)] : []
      ),
    );
    return {
      ...page,
      data: views.filter(({ status, failing_since }) =>
        status !== "active" || failing_since !== null
      ),
    };
  }

  #view(alert_email: string | null): AlertAddressView {
    return { alert_email, mail_set_up: this.parts.mailer.isSetUp };
  }
}

/** Alerts speak of every webhook and site, so whoever directs them must be able to see all of those. */
function requireUnlimited(actor: Actor): void {
  requireScope(actor, "org:manage");
  if (grantsNoMore({ ...fullGrant("admin"), scopes: [] }, actor)) return;
  throw forbidden(
    "Alerts cover every site and webhook, and your access is limited to some. Ask an admin without limits.",
  );
}
