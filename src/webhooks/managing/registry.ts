import { type Actor, refuseReadOnly, requireWebhookReader } from "../../access/actor.ts";
import { beyondYourAccess, seesNoMore } from "../../access/grants.ts";
import { once } from "../../access/idempotency/steps.ts";
import type { Org, Orgs } from "../../access/orgs.ts";
import { ApiError, notFound } from "../../platform/errors.ts";
import type { OrgId } from "../../platform/ids.ts";
import { Signal } from "../../platform/signal.ts";
import type { ReadingTransaction, Store } from "../../platform/store/store.ts";
import type { Transaction, Version } from "../../platform/store/transaction.ts";
import { AT_ONCE, COUNTS_PREFIX, laneAgenda, webhookKey, webhooksPrefix } from "../keys.ts";
import { applyCommands } from "../lanes/state/apply_commands.ts";
import type { LaneRecord } from "../lanes/state/lane_record.ts";
import { readRows } from "../lanes/store/rows.ts";
import { type Command, refOf, type Webhook, type WebhookRef } from "../webhook.ts";
import { findIdByName } from "./names.ts";

/**
 * A webhook with its lane's record. The owner's waiting commands are already applied to `lane`, so
 * that the API shows their effect before the lane has run.
 */
export interface WebhookWithLane {
  webhook: Webhook;
  lane: LaneRecord;
  /** The webhook's latest revision whose commands the stored lane has applied. */
  seen: number;
}

export function withLane(webhook: Webhook, lane: LaneRecord): WebhookWithLane {
  return { webhook, lane: applyCommands(webhook, lane), seen: lane.commands.revision };
}

/**
 * Writes the webhook's next revision, with a change and any new commands. It drops the commands
 * that the lane has applied, and puts the lane on the agenda, so that it wakes even after a crash.
 */
export function revise(
  transaction: Transaction,
  { webhook, lane, seen }: WebhookWithLane,
  change: Partial<Webhook>,
  ...commands: Command[]
): WebhookWithLane {
  const revision = webhook.revision + 1;
  const requests = [
    ...webhook.requests.filter((command) => command.revision > seen),
    ...commands.map((command) => ({ ...command, revision })),
  ];
  const next = { ...webhook, ...change, revision, requests };
  transaction.set(webhookKey(...refOf(next)), next);
  laneAgenda.add(transaction, AT_ONCE, refOf(next));
  return { webhook: next, lane: applyCommands(next, lane), seen };
}

/**
 * Runs `work` as an idempotent step, and gives `current` to a repeat of the request. The step keeps
 * no result, because a lane's shape in memory may differ in the release that gets the repeat.
 */
export async function reviseOnce(
  actor: Actor,
  transaction: ReadingTransaction,
  name: string,
  current: WebhookWithLane,
  work: () => WebhookWithLane,
): Promise<WebhookWithLane> {
  let revised = current;
  await once(actor, transaction, { name }, () => void (revised = work()));
  return revised;
}

/**
 * Whether an actor may access a webhook, which must see no more than the actor does. The exception
 * is a webhook for own types only whose secret is readable. That counts as the customer's own, so a
 * portal link may access it even if its role is higher, unless that role is superadmin.
 */
export function canAccess(
  actor: Actor,
  { access, isSecretReadable, ownTypesOnly }: Webhook,
): boolean {
  const belongsToCustomer = actor.portal !== undefined && isSecretReadable && ownTypesOnly &&
    access.role !== "superadmin";
  return seesNoMore(belongsToCustomer ? { ...access, role: "viewer" } : access, actor);
}

/** Reads and changes stored webhooks, after checking the actor's scope, plan and access. */
export class Registry {
  readonly changed = new Signal<WebhookRef>();

  constructor(private readonly store: Store, private readonly orgs: Orgs) {}

  /** Throws unless the actor may read webhooks and the organisation's plan includes them. */
  async admit(actor: Actor): Promise<Org> {
    requireWebhookReader(actor);
    const org = await this.orgs.get(actor.orgId);
    if (org.plan.webhooks) return org;
    throw new ApiError(
      403,
      "webhooks.feature_disabled",
      "This organisation's plan does not include webhooks. " +
        "Read the feed, or ask for a change of plan.",
    );
  }

  /** `name` is the webhook's id, uid or imported id. */
  async find(actor: Actor, name: string): Promise<WebhookWithLane & { version: Version }> {
    await this.admit(actor);
    const id = await findIdByName(this.store, actor.orgId, name);
    const rows = id === null ? null : await readRows(this.store, [actor.orgId, id]);
    if (rows === null) throw notFound("webhook");
    const { webhook, record } = rows;
    if (!canAccess(actor, webhook.value)) {
      // A portal's customer is not told what else the vendor has set up.
      throw actor.portal ? notFound("webhook") : beyondYourAccess("webhook");
    }
    return { ...withLane(webhook.value, record.value), version: webhook };
  }

  /** The webhooks that the actor may access, oldest first. */
  async list(actor: Actor): Promise<WebhookWithLane[]> {
    await this.admit(actor);
    return (await this.all(actor.orgId)).filter(({ webhook }) => canAccess(actor, webhook));
  }

  /** This and the next two methods are for the service itself, and check no permissions. */
  async read(ref: WebhookRef): Promise<WebhookWithLane | null> {
    const rows = await readRows(this.store, ref);
    return rows && withLane(rows.webhook.value, rows.record.value);
  }

  async all(orgId: OrgId): Promise<WebhookWithLane[]> {
    const entries = await Array.fromAsync(this.store.scan<Webhook>(webhooksPrefix(orgId)));
    // Each webhook is read again together with its lane, so that the lane is never the newer one.
    const all = await Promise.all(entries.map(({ value }) => this.read([orgId, value.id])));
    return all.filter((each) => each !== null);
  }

  async *everywhere(): AsyncIterable<WebhookWithLane> {
    for await (const { key } of this.store.scan(COUNTS_PREFIX)) {
      yield* await this.all(key.at(-1) as number);
    }
  }

  /** Runs `edit` on the webhook's latest revision, commits what it wrote, and wakes the lane. */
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
