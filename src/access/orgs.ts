import { z } from "zod";
import { Cache } from "../platform/cache.ts";
import { isoTime } from "../platform/clock.ts";
import { invalidField, notFound } from "../platform/errors.ts";
import { type Page, type PageQuery, toPage } from "../platform/http/paging.ts";
import { shortText, timestamp } from "../platform/http/validation.ts";
import { emailAddress } from "../platform/mail/address.ts";
import type { Platform } from "../platform/platform.ts";
import { Signal } from "../platform/signal.ts";
import type { Key, Transaction } from "../platform/store/transaction.ts";
import { type Actor, requireScope, requireSuperadmin } from "./actor.ts";

export const FIRST_ORG = 1;

export interface Org {
  id: number;
  name: string;
  plan: { webhooks: boolean };
  privateNetworks: boolean;
  alertEmail: string | null;
  createdAt: number;
}

const plan = z.strictObject({ webhooks: z.boolean() });

export const orgInput = z.strictObject({
  name: shortText(100),
  plan: plan.optional(),
  private_networks: z.boolean().optional()
    .describe("Whether its deliveries may reach `POSTERN_ALLOW_NETWORKS`."),
  alert_email: emailAddress.nullish().describe("Who is told when a delivery is in trouble."),
});

export const orgChange = orgInput.partial();

export const orgView = z.object({
  id: z.int(),
  name: z.string(),
  plan,
  private_networks: z.boolean(),
  alert_email: z.string().nullable(),
  created_at: timestamp,
});
export type OrgView = z.output<typeof orgView>;

const LAST_ID_KEY = ["last_org_id"];

function orgKey(id: number): Key {
  return ["org", id];
}

export function parseOrgId(text: string): number | null {
  return /^\d{1,15}$/.test(text) ? Number(text) : null;
}

export class Orgs {
  readonly changed = new Signal<number>();
  readonly #cache: Cache<number, Org | null>;

  constructor(private readonly platform: Pick<Platform, "store" | "clock">) {
    this.#cache = new Cache(platform.clock, (id) => platform.store.value<Org>(orgKey(id)));
  }

  async get(id: number | null): Promise<Org> {
    const org = id === null ? null : await this.#cache.get(id);
    if (org === null) throw notFound("organisation");
    return org;
  }

  addFirst(transaction: Transaction): void {
    this.#add(transaction, FIRST_ORG, { name: "Default", private_networks: true });
  }

  create(actor: Actor, input: z.output<typeof orgInput>): Promise<OrgView> {
    requireOrgManager(actor);
    return this.platform.store.transact(async (transaction) => {
      const lastId = await transaction.read<number>(LAST_ID_KEY) ?? FIRST_ORG;
      return viewOf(this.#add(transaction, lastId + 1, input));
    });
  }

  async read(actor: Actor, id: number | null): Promise<OrgView> {
    requireOrgManager(actor);
    return viewOf(await this.get(id));
  }

  async list(actor: Actor, { after = "0", limit }: PageQuery): Promise<Page<OrgView>> {
    requireOrgManager(actor);
    const lastId = parseOrgId(after);
    if (lastId === null) throw invalidField("after", "invalid_cursor", "Use a `next_cursor`.");
    const range = { from: [lastId + 1], limit: limit + 1 };
    const entries = await this.platform.store.list<Org>(["org"], range);
    return toPage(entries.map(({ value }) => viewOf(value)), limit, ({ id }) => String(id));
  }

  async update(
    actor: Actor,
    id: number | null,
    change: z.output<typeof orgChange>,
  ): Promise<OrgView> {
    requireOrgManager(actor);
    if (id === FIRST_ORG && change.private_networks === false) {
      const message = "Organisation 1 always has them. Change POSTERN_ALLOW_NETWORKS instead.";
      throw invalidField("private_networks", "invalid_value", message);
    }
    return await this.#change(id, change);
  }

  /** With no check of who asks. */
  async setAlertEmail(id: number, address: string | null): Promise<void> {
    await this.#change(id, { alert_email: address });
  }

  async #change(id: number | null, change: z.output<typeof orgChange>): Promise<OrgView> {
    const updated = await this.platform.store.transact(async (transaction) => {
      const org = id === null ? null : await transaction.read<Org>(orgKey(id));
      if (org === null) throw notFound("organisation");
      const next: Org = {
        ...org,
        name: change.name ?? org.name,
        plan: change.plan ?? org.plan,
        privateNetworks: change.private_networks ?? org.privateNetworks,
        alertEmail: change.alert_email === undefined ? org.alertEmail : change.alert_email,
      };
      transaction.set(orgKey(org.id), next);
      return next;
    }).finally(() => this.#cache.clear());
    this.changed.emit(updated.id);
    return viewOf(updated);
  }

  #add(transaction: Transaction, id: number, input: z.output<typeof orgInput>): Org {
    const org: Org = {
      id,
      name: input.name,
      plan: input.plan ?? { webhooks: true },
      privateNetworks: input.private_networks ?? false,
      alertEmail: input.alert_email ?? null,
      createdAt: this.platform.clock.now(),
    };
    transaction.set(orgKey(id), org).set(LAST_ID_KEY, id);
    return org;
  }
}

function requireOrgManager(actor: Actor): void {
  requireScope(actor, "org:manage");
  requireSuperadmin(actor, "manage organisations");
}

function viewOf({ id, name, plan, privateNetworks, alertEmail, createdAt }: Org): OrgView {
  return {
    id,
    name,
    plan,
    private_networks: privateNetworks,
    alert_email: alertEmail,
    created_at: isoTime(createdAt),
  };
}
