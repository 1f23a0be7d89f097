import { z } from "zod";
import { type Actor, requireScope, requireSuperadmin } from "../../access/actor.ts";
import { ABOUT_INSTALLATION, audit } from "../../access/audit/record.ts";
import { requireAlertManager } from "../../access/org_permissions.ts";
import type { Org, Orgs } from "../../access/orgs.ts";
import { assertUnchanged, etagOf, type Tagged } from "../../platform/http/entity_tags.ts";
import type { Page } from "../../platform/http/paging.ts";
import { emailAddress } from "../../platform/mail/address.ts";
import type { Mailer } from "../../platform/mail/mailer.ts";
import type { Store } from "../../platform/store/store.ts";
import type { WebhookParts } from "../../webhooks/managing/parts.ts";
import { type FailingQuery, failingWebhooks, type FailingWebhookView } from "./failing_webhooks.ts";

const FALLBACK_KEY = ["alert_fallback"];

/** Where an organisation's alerts go, if anywhere. */
export async function alertAddressOf(store: Store, org: Org): Promise<string | null> {
  return org.alertEmail ?? await store.value<string>(FALLBACK_KEY);
}

export const alertAddressInput = z.strictObject({ alert_email: emailAddress.nullable() });

export const alertAddressView = z.object({
  alert_email: z.string().nullable(),
  mail_set_up: z.boolean().describe("Without mail, no alert can be sent."),
});
export type AlertAddressView = z.output<typeof alertAddressView>;

/** Who is told of trouble, and which webhooks are in it. */
export class AlertSettings {
  constructor(private readonly parts: WebhookParts & { orgs: Orgs; mailer: Mailer }) {}

  async get(actor: Actor): Promise<Tagged<AlertAddressView>> {
    requireScope(actor, "org:manage");
    return this.#view((await this.parts.orgs.latest(actor.orgId)).alertEmail);
  }

  async set(
    actor: Actor,
    address: string | null,
    ifMatch: string | null,
  ): Promise<Tagged<AlertAddressView>> {
    await this.parts.orgs.setAlertEmail(actor, address, ifMatch);
    return this.#view(address);
  }

  async getFallback(actor: Actor): Promise<Tagged<AlertAddressView>> {
    requireScope(actor, "org:manage");
    requireSuperadmin(actor, "read the fallback address");
    return this.#view(await this.parts.store.value<string>(FALLBACK_KEY));
  }

  async setFallback(
    actor: Actor,
    address: string | null,
    ifMatch: string | null,
  ): Promise<Tagged<AlertAddressView>> {
    requireAlertManager(actor);
    requireSuperadmin(actor, "set the fallback address");
    await this.parts.store.transact(async (transaction) => {
      const saved = await transaction.read<string>(FALLBACK_KEY);
      assertUnchanged(ifMatch, etagOf(saved), "this address");
      if (address === null) transaction.delete(FALLBACK_KEY).markAsPurge();
      else transaction.set(FALLBACK_KEY, address);
      audit(this.parts, transaction, actor, {
        action: "installation.alert_fallback_updated",
        ...ABOUT_INSTALLATION,
        changed: saved === address ? [] : ["alert_email"],
      });
    });
    return this.#view(address);
  }

  failingWebhooks(actor: Actor, query: FailingQuery): Promise<Page<FailingWebhookView>> {
    return failingWebhooks(this.parts, actor, query);
  }

  #view(alert_email: string | null): Tagged<AlertAddressView> {
    return { alert_email, mail_set_up: this.parts.mailer.isSetUp, etag: etagOf(alert_email) };
  }
}
