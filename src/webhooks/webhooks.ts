import type { Actor } from "../access/actor.ts";
import { beyondYourAccess, seesNoMore } from "../access/grants.ts";
import type { Catalog } from "../events/catalog/catalog.ts";
import type { EventLog } from "../events/log/event_log.ts";
import { HOUR, isoTime } from "../platform/clock.ts";
import { ApiError } from "../platform/errors.ts";
import type { Platform } from "../platform/platform.ts";
import type { Key } from "../platform/store/transaction.ts";
import { reviseHeaders } from "./custom_headers.ts";
import { deliveryExpiry, EVERY_DELIVERY } from "./delivery.ts";
import { newLane, statusOf } from "./lanes/state.ts";
import { toStored } from "./lanes/stored.ts";
import { type Found, found, type Registry } from "./registry.ts";
import type {
  NewWebhookView,
  RotationView,
  SavedWebhookView,
  WebhookChange,
  WebhookInput,
  WebhookView,
} from "./schemas.ts";
import { assertMasksMatch, matchedTypes } from "./selection.ts";
import { generateSecret, rotate } from "./signing.ts";
import { viewWebhook } from "./views.ts";
import {
  AT_ONCE,
  COUNTS_PREFIX,
  laneAgenda,
  laneKey,
  NO_REQUESTS,
  openEndpoint,
  saveWebhook,
  type Selection,
  TROUBLED_PREFIX,
  type Webhook,
  webhookKey,
  withRequest,
} from "./webhook.ts";

export const MAX_WEBHOOKS = 20;

export interface WebhookParts extends Platform {
  registry: Registry;
  catalog: Catalog;
  eventLog: EventLog;
}

const countKey = (orgId: number): Key => [...COUNTS_PREFIX, orgId];

/** Creating, reading, changing and deleting webhooks. */
export class Webhooks {
  constructor(private readonly parts: WebhookParts) {}

  async create(actor: Actor, input: WebhookInput): Promise<NewWebhookView> {
    const { registry, store, sealer, clock, eventLog } = this.parts;
    const { orgId, dataProfile, collections } = actor;
    const url = await this.#checkUrl(actor, input.url);
    const selection = await this.#select(actor, input, {
      events: [],
      filter: { collections: [], tags: [] },
      access: { role: "viewer", dataProfile, collections },
    });
    const id = this.parts.newId("wh");
    const secret = generateSecret();
    const headers = reviseHeaders([], input.headers, false);
    const created = await store.transact(async (transaction) => {
      const count = await transaction.read<number>(countKey(orgId)) ?? 0;
      if (count >= MAX_WEBHOOKS) {
        const message = `An organisation has at most ${MAX_WEBHOOKS} webhooks. Delete one first.`;
        throw new ApiError(409, "webhooks.limit_reached", message);
      }
      const lane = newLane((await eventLog.head(orgId)).position);
      transaction.set(countKey(orgId), count + 1).set(laneKey(orgId, id), toStored(lane));
      const webhook = saveWebhook(transaction, {
        ...selection,
        id,
        orgId,
        description: input.description ?? "",
        payload: input.payload ?? "full",
        batchSize: input.batch_size ?? 1,
        maxPerSecond: input.max_per_second ?? null,
        endpoint: sealer.sealJson({ url, headers, secrets: [{ text: secret, until: null }] }, id),
        status: "active",
        createdAt: clock.now(),
        revision: 0,
        requests: NO_REQUESTS,
        skip: null,
        replayFrom: 0,
        redeliveries: [],
      });
      return found(webhook, lane);
    });
    registry.changed.emit([orgId, id]);
    return { ...await this.#viewSaved(created), secret };
  }

  async list(actor: Actor): Promise<WebhookView[]> {
    const all = await this.parts.registry.list(actor);
    return Promise.all(all.map((each) => viewWebhook(this.parts, each)));
  }

  async get(actor: Actor, id: string): Promise<WebhookView> {
    return viewWebhook(this.parts, await this.parts.registry.find(actor, id));
  }

  async update(actor: Actor, id: string, change: WebhookChange): Promise<SavedWebhookView> {
    const { registry, sealer } = this.parts;
    const updated = await registry.change(actor, id, async ({ webhook, lane }, transaction) => {
      let next: Webhook = {
        ...webhook,
        ...await this.#select(actor, change, webhook),
        description: change.description ?? webhook.description,
        payload: change.payload ?? webhook.payload,
        batchSize: change.batch_size ?? webhook.batchSize,
        maxPerSecond: change.max_per_second === undefined
          ? webhook.maxPerSecond
          : change.max_per_second,
        status: change.status ?? webhook.status,
      };
      const endpoint = openEndpoint(sealer, webhook);
      const typed = change.url ?? endpoint.url;
      // Compared again once checked, because the stored URL is the tidied form of what was typed.
      const url = typed === endpoint.url ? typed : await this.#checkUrl(actor, typed);
      const hostChanged = new URL(url).hostname !== new URL(endpoint.url).hostname;
      const headers = reviseHeaders(endpoint.headers, change.headers, hostChanged);
      next.endpoint = sealer.sealJson({ ...endpoint, url, headers }, id);
      if (url !== endpoint.url) next = withRequest(next, "moves");
      // Either is how an owner mends a receiver's 401 or 413.
      if (String(headers) !== String(endpoint.headers) || next.batchSize !== webhook.batchSize) {
        next = withRequest(next, "nudges");
      }
      if (change.status === "active" && statusOf(webhook, lane) !== "active") {
        next = withRequest(next, "resumes");
      }
      return found(saveWebhook(transaction, next), lane);
    });
    return this.#viewSaved(updated);
  }

  async resume(actor: Actor, id: string): Promise<WebhookView> {
    const resumed = await this.parts.registry.change(
      actor,
      id,
      ({ webhook, lane }, transaction) => {
        const next = withRequest({ ...webhook, status: "active" }, "resumes");
        return found(saveWebhook(transaction, next), lane);
      },
    );
    return viewWebhook(this.parts, resumed);
  }

  rotateSecret(actor: Actor, id: string, overlapHours: number): Promise<RotationView> {
    const { registry, sealer, clock } = this.parts;
    return registry.change(actor, id, ({ webhook }, transaction) => {
      const secret = generateSecret();
      const now = clock.now();
      const overlapEnd = now + Math.round(overlapHours * HOUR);
      const endpoint = openEndpoint(sealer, webhook);
      const secrets = rotate(endpoint.secrets, secret, overlapEnd, now);
      saveWebhook(transaction, {
        ...webhook,
        endpoint: sealer.sealJson({ ...endpoint, secrets }, id),
      });
      return { id, secret, previous_secret_expires_at: isoTime(overlapEnd) };
    });
  }

  delete(actor: Actor, id: string): Promise<void> {
    const { orgId } = actor;
    return this.parts.registry.change(actor, id, async ({ lane }, transaction) => {
      const count = await transaction.read<number>(countKey(orgId)) ?? 1;
      transaction.set(countKey(orgId), count - 1);
      transaction.delete(webhookKey(orgId, id)).delete(laneKey(orgId, id)).delete([
        ...TROUBLED_PREFIX,
        orgId,
        id,
      ]);
      // Should the lane move its entry meanwhile, the sweep removes that one.
      laneAgenda.move(transaction, lane.dueAt, null, [orgId, id]);
      laneAgenda.remove(transaction, AT_ONCE, [orgId, id]);
      deliveryExpiry.add(transaction, this.parts.clock.now(), [orgId, id, EVERY_DELIVERY]);
    });
  }

  async #checkUrl(actor: Actor, url: string): Promise<string> {
    const org = await this.parts.registry.admit(actor);
    return this.parts.outbound.targets(org.privateNetworks).check(url, "url");
  }

  /** A part of `access` that is left out keeps its value; `filter` is replaced whole. */
  async #select(actor: Actor, change: WebhookChange, before: Selection): Promise<Selection> {
    const {
      role = before.access.role,
      data_profile: dataProfile = before.access.dataProfile,
      collections = before.access.collections,
    } = change.access ?? {};
    const selection: Selection = {
      events: [...new Set(change.events ?? before.events)],
      filter: change.filter === undefined
        ? before.filter
        : { collections: change.filter?.collections ?? [], tags: change.filter?.tags ?? [] },
      access: { role, dataProfile, collections },
    };
    if (!seesNoMore(selection.access, actor)) throw beyondYourAccess("webhook");
    if (change.events || role !== before.access.role) {
      assertMasksMatch(selection, await this.parts.catalog.latest(actor.orgId));
    }
    return selection;
  }

  async #viewSaved(saved: Found): Promise<SavedWebhookView> {
    const { webhook } = saved;
    const { visible, hidden } = matchedTypes(webhook, await this.parts.catalog.of(webhook.orgId));
    const view = await viewWebhook(this.parts, saved);
    return { ...view, event_types: visible, hidden_event_types: hidden };
  }
}
