import { type Actor, refuseReadOnly, requireWebhookReader } from "../../access/actor.ts";
import { beyondYourAccess } from "../../access/grants.ts";
import type { Org, Orgs } from "../../access/orgs.ts";
import { ApiError, notFound } from "../../platform/errors.ts";
import type { OrgId } from "../../platform/ids.ts";
import { Signal } from "../../platform/signal.ts";
import type { ReadingTransaction, Store } from "../../platform/store/store.ts";
import type { Transaction, Version } from "../../platform/store/transaction.ts";
import { applyCommands } from "../lanes/state/apply_commands.ts";
import type { LaneRecord } from "../lanes/state/lane_record.ts";
import { idNamed } from "./names.ts";
import { reaches } from "./reach.ts";
import { readRows } from "../lanes/store/rows.ts";
import {
  AT_ONCE,
  type Command,
  COUNTS_PREFIX,
  laneAgenda,
  refOf,
  type Webhook,
  webhookKey,
  type WebhookRef,
  webhooksPrefix,
} from "../webhook.ts";

/** A webhook with its lane's record, as that will be once it has taken over the owner's commands. */
export interface WebhookWithLane {
  webhook: Webhook;
  lane: LaneRecord;
  /** The revision that the lane has really seen. */
  seen: number;
}

export function found(webhook: Webhook, lane: LaneRecord): WebhookWithLane {
  return { webhook, lane: applyCommands(webhook, lane), seen: lane.commands.revision };
}

/** Writes the next revision, with a wake-up for the lane that survives a crash. */
export function revise(
  transaction: Transaction,
  { webhook, lane, seen }: WebhookWithLane,
  change: Partial<Webhook>,
  ...asked: Command[]
): WebhookWithLane {
  const revision = webhook.revision + 1;
  const requests = [
    ...webhook.requests.filter((command) => command.revision > seen),
    ...asked.map((command) => ({ ...command, revision })),
  ];
  const next = { ...webhook, ...change, revision, requests };
  transaction.set(webhookKey(...refOf(next)), next);
  laneAgenda.add(transaction, AT_ONCE, refOf(next));
  return { webhook: next, lane: applyCommands(next, lane), seen };
}

/** Every caller's way to stored webhooks, which checks the scope, the plan and the caller's reach. */
export class Registry {
  readonly changed = new Signal<WebhookRef>();

  constructor(private readonly store: Store, private readonly orgs: Orgs) {}

  async admit(actor: Actor): Promise<Org> {
    requireWebhookReader(actor);
    const org = await this.orgs.get(actor.orgId);
    if (org.plan.webhooks) return org;
    throw new ApiError(
      403,
      "webhooks.feature_disabled",
      "This organisation's plan does not include webhooks. Read the feed, or ask for a change of plan.",
    );
  }

  /** `name` is its id, its uid or its imported id. */
  async find(actor: Actor, name: string): Promise<WebhookWithLane & { version: Version }> {
    await this.admit(actor);
    const id = await idNamed(this.store, actor.orgId, name);
    const rows = id === null ? null : await readRows(this.store, [actor.orgId, id]);
    if (rows === null) throw notFound("webhook");
    const { webhook, record } = rows;
    if (!reaches(actor, webhook.value)) {
      // A portal's customer is not told what else the vendor has set up.
      throw actor.portal ? notFound("webhook") : beyondYourAccess("webhook");
    }
    return { ...found(webhook.value, record.value), version: webhook };
  }

  /** Oldest first, without those beyond the actor's reach. */
  async list(actor: Actor): Promise<WebhookWithLane[]> {
    await this.admit(actor);
    return (await this.all(actor.orgId)).filter(({ webhook }) => reaches(actor, webhook));
  }

  /** This and the next two methods are for the service itself, and check no permissions. */
  async read(ref: WebhookRef): Promise<WebhookWithLane | null> {
    const rows = await readRows(this.store, ref);
    return rows && found(rows.webhook.value, rows.record.value);
  }

  async all(orgId: OrgId): Promise<WebhookWithLane[]> {
    const entries = await Array.fromAsync(this.store.scan<Webhook>(webhooksPrefix(orgId)));
    // Read again beside its lane, because a lane must never be newer than its webhook.
    const all = await Promise.all(entries.map(({ value }) => this.read([orgId, value.id])));
    return all.filter((each) => each !== null);
  }

  async *everywhere(): AsyncIterable<WebhookWithLane> {
    for await (const { key } of this.store.scan(COUNTS_PREFIX)) {
      yield* await this.all(key.at(-1) as number);
    }
  }

  /** Runs `edit` against the webhook's latest revision, commits what it wrote, and wakes the lane. */
  async change<T>(
    actor: Actor,
    name: string,
    edit: (current: WebhookWithLane, transaction: ReadingTransaction) => T | Promise<T>,
  ): Promise<T> {
    refuseReadOnly(actor);
    const [ref, result] = await this.store.transact(async (transaction) => {
      const current = await this.find(actor, name);
      const edited = await edit(current, transaction.check(current.version));
      return [refOf(current.webhook), edited] as const;
    });
    this.changed.emit(ref);
    return result;
  }
}
