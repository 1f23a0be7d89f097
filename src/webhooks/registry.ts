import { type Actor, requireScope } from "../access/actor.ts";
import { beyondYourAccess, seesNoMore } from "../access/grants.ts";
import type { Org, Orgs } from "../access/orgs.ts";
import { ApiError, notFound } from "../platform/errors.ts";
import { Signal } from "../platform/signal.ts";
import type { ReadingTransaction, Store } from "../platform/store/store.ts";
import type { Version } from "../platform/store/transaction.ts";
import type { Delivery } from "./delivery.ts";
import { type LaneState, obey } from "./lanes/state.ts";
import { readSnapshot } from "./lanes/stored.ts";
import { COUNTS_PREFIX, type Webhook, type WebhookRef, webhooksPrefix } from "./webhook.ts";

/** A webhook with its lane as it will be once it has obeyed. */
export interface Found {
  webhook: Webhook;
  lane: LaneState;
  /** A skip that the lane has yet to write down. */
  skipped: Delivery | null;
}

export function found(webhook: Webhook, lane: LaneState): Found {
  return { webhook, ...obey(webhook, lane) };
}

/** The one door to stored webhooks, which checks the scope, the plan and the caller's reach. */
export class Registry {
  readonly changed = new Signal<WebhookRef>();

  constructor(private readonly store: Store, private readonly orgs: Orgs) {}

  async admit(actor: Actor): Promise<Org> {
    requireScope(actor, "webhooks:manage");
    const org = await this.orgs.get(actor.orgId);
    if (org.plan.webhooks) return org;
    throw new ApiError(
      403,
      "webhooks.feature_disabled",
      "This organisation's plan does not include webhooks. Read the feed, or ask for a change of plan.",
    );
  }

  async find(actor: Actor, id: string): Promise<Found & { version: Version }> {
    await this.admit(actor);
    const snapshot = await readSnapshot(this.store, [actor.orgId, id]);
    if (snapshot === null) throw notFound("webhook");
    const { webhook, lane } = snapshot;
    if (!seesNoMore(webhook.value.access, actor)) throw beyondYourAccess("webhook");
    return { ...found(webhook.value, lane.value), version: webhook };
  }

  /** Oldest first, without those that see more than the actor. */
  async list(actor: Actor): Promise<Found[]> {
    await this.admit(actor);
    return (await this.all(actor.orgId)).filter(({ webhook }) => seesNoMore(webhook.access, actor));
  }

  /** For the service's own use, like the two below: nothing is checked. */
  async read(ref: WebhookRef): Promise<Found | null> {
    const snapshot = await readSnapshot(this.store, ref);
    return snapshot && found(snapshot.webhook.value, snapshot.lane.value);
  }

  async all(orgId: number): Promise<Found[]> {
    const entries = await Array.fromAsync(this.store.scan<Webhook>(webhooksPrefix(orgId)));
    // Read again beside its lane, because a lane must never be newer than its webhook.
    const all = await Promise.all(entries.map(({ value }) => this.read([orgId, value.id])));
    return all.filter((each) => each !== null);
  }

  async *everywhere(): AsyncIterable<Found> {
    for await (const { key } of this.store.scan(COUNTS_PREFIX)) {
      yield* await this.all(key.at(-1) as number);
    }
  }

  /** Runs `edit` against the webhook's latest revision, commits what it wrote, and wakes the lane. */
  async change<T>(
    actor: Actor,
    id: string,
    edit: (current: Found, transaction: ReadingTransaction) => T | Promise<T>,
  ): Promise<T> {
    const result = await this.store.transact(async (transaction) => {
      const current = await this.find(actor, id);
      return await edit(current, transaction.check(current.version));
    });
    this.changed.emit([actor.orgId, id]);
    return result;
  }
}
