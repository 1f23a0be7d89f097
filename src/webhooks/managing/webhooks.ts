import { type Actor, refuseReadOnly } from "../../access/actor.ts";
import { audit } from "../../access/audit/record.ts";
import { once, transactOnce } from "../../access/idempotency/steps.ts";
import { typesShownTo } from "../../events/visibility.ts";
import { HOUR, isoTime } from "../../platform/clock.ts";
import { ApiError, forbidden } from "../../platform/errors.ts";
import { assertUnchanged, etagOf, type Tagged } from "../../platform/http/entity_tags.ts";
import { type Page, type PageQuery, toPage } from "../../platform/http/paging.ts";
import { validate } from "../../platform/http/validation.ts";
import type { WebhookId } from "../../platform/ids.ts";
import { type CustomHeaders, reviseHeaders } from "../../platform/outbound/custom_headers.ts";
import { deliveryExpiry, EVERY_DELIVERY } from "../history/delivery_store.ts";
import { keepPastSettings } from "../history/past_settings.ts";
import { AT_ONCE, countKey, laneAgenda, laneKey, TROUBLED_PREFIX, webhookKey } from "../keys.ts";
import { fromStored, toStored } from "../lanes/store/stored_record.ts";
import { matchedTypes } from "../selection.ts";
import { generateSecret, rotate } from "../sending/signing.ts";
import {
  DEFAULT_SETTINGS,
  openEndpoint,
  refOf,
  type Status,
  type Webhook,
  type WebhookRef,
} from "../webhook.ts";
import { aboutWebhook, webhookUpdate } from "./audit.ts";
import {
  applyChange,
  assertFitsRow,
  checkUrl,
  type SaveOptions,
  selectionAfter,
  settingsAfter,
} from "./change.ts";
import { assertNamesFree } from "./names.ts";
import type { WebhookParts } from "./parts.ts";
import {
  assertNoSvixHeader,
  patchAsInput,
  readableNamesAfter,
  showHeaders,
  type ShownHeaders,
} from "./readable_headers.ts";
import { revise, type WebhookWithLane, withLane } from "./registry.ts";
import {
  type NewWebhookView,
  type RotationView,
  type SavedWebhookView,
  type WebhookChange,
  webhookChange,
  type WebhookInput,
  type WebhookView,
} from "./schemas.ts";
import { viewWithWaiting } from "./views.ts";

export const MAX_WEBHOOKS = 20;

export interface CreateOptions extends SaveOptions {
  status?: Status;
  importedId?: string;
}

/** Creating, reading, changing and deleting webhooks. */
export class Webhooks {
  constructor(private readonly parts: WebhookParts) {}

  async create(
    actor: Actor,
    input: WebhookInput,
    options: CreateOptions = {},
  ): Promise<NewWebhookView> {
    const { registry, store, sealer, clock, eventLog } = this.parts;
    refuseReadOnly(actor);
    const { orgId, dataProfile, collections } = actor;
    const url = await checkUrl(this.parts, actor, input.url);
    const selection = await selectionAfter(this.parts, actor, input, options, {
      channels: null,
      ownTypesOnly: false,
      events: [],
      filter: { collections: [], tags: [] },
      // A portal offers no choice of role, so its webhooks get all that it shows.
      access: { role: actor.portal ? actor.role : "viewer", dataProfile, collections },
    });
    const id = this.parts.newId("wh");
    const secret = input.secret ?? generateSecret();
    const { isReadable = false, status = "active", importedId = null } = options;
    const headers = reviseHeaders([], input.headers, false);
    if (input.svix_headers) assertNoSvixHeader(headers);
    const created = await transactOnce(store, actor, { name: "webhook" }, async (transaction) => {
      const count = await transaction.read<number>(countKey(orgId)) ?? 0;
      const { position } = await eventLog.head(orgId);
      // A running server is not told of a webhook that the command line creates, so the lane is
      // marked from the start as one that new events wake.
      const lane = fromStored({ position, takesEvents: status === "active" });
      transaction.set(countKey(orgId), count + 1).set(laneKey(orgId, id), toStored(lane));
      const now = clock.now();
      const webhook: Webhook = {
        ...selection,
        ...settingsAfter(input, DEFAULT_SETTINGS),
        id,
        orgId,
        endpoint: sealer.sealJson({ url, headers, secrets: [{ text: secret, until: null }] }, id),
        importedId,
        isSecretReadable: isReadable || actor.portal !== undefined,
        openHeaders: readableNamesAfter([], input.headers, isReadable),
        status,
        ...status === "disabled" && options.missesWhileDisabled &&
          { disabledAfter: lane.cursor.position },
        createdAt: now,
        updatedAt: now,
        revision: 0,
        requests: [],
      };
      // Names come first, so that a repeated import gets "taken" and not "limit reached".
      await assertNamesFree(store, webhook);
      assertRoomForWebhook(count);
      assertFitsRow(webhook);
      audit(this.parts, transaction, actor, {
        action: "webhook.created",
        ...aboutWebhook(webhook),
      });
      const revised = revise(transaction, withLane(webhook, lane), {});
      return { saved: { webhook: revised.webhook }, secret };
    });
    const { webhook } = created.saved;
    registry.changed.emit(refOf(webhook));
    // A new webhook has nothing waiting, and a repeat of the request is told the same.
    const lane = fromStored({ position: (await eventLog.head(orgId)).position });
    return { ...await this.#viewSaved(actor, withLane(webhook, lane)), secret: created.secret };
  }

  async list(actor: Actor): Promise<WebhookView[]> {
    const all = await this.parts.registry.list(actor);
    return Promise.all(all.map((each) => viewWithWaiting(this.parts, each)));
  }

  /** `after` is a webhook's id, which need not exist any more. */
  async page(
    actor: Actor,
    { after, limit }: PageQuery,
    order: "oldest first" | "newest first" = "oldest first",
  ): Promise<Page<WebhookView>> {
    const all = await this.parts.registry.list(actor);
    const following = order === "oldest first"
      ? all.filter(({ webhook }) => !after || webhook.id > after)
      : all.filter(({ webhook }) => !after || webhook.id < after).reverse();
    const page = toPage(following, limit, ({ webhook }) => webhook.id);
    const views = page.data.map((each) => viewWithWaiting(this.parts, each));
    return { ...page, data: await Promise.all(views) };
  }

  async get(actor: Actor, id: WebhookId): Promise<Tagged<WebhookView>> {
    const current = await this.parts.registry.find(actor, id);
    return { ...await viewWithWaiting(this.parts, current), etag: this.#etagOf(current.webhook) };
  }

  async update(
    actor: Actor,
    name: string,
    change: WebhookChange,
    ifMatch: string | null = null,
    options: SaveOptions = {},
  ): Promise<Tagged<SavedWebhookView>> {
    const updated = await this.parts.registry.change(actor, name, (current, transaction) => {
      assertUnchanged(ifMatch, this.#etagOf(current.webhook), "this webhook");
      return applyChange(this.parts, actor, current, transaction, change, options);
    });
    return { ...await this.#viewSaved(actor, updated), etag: this.#etagOf(updated.webhook) };
  }

  /** The custom headers. Only readable ones show their values, and never to a read-only link. */
  async headersOf(actor: Actor, name: string): Promise<ShownHeaders> {
    const { webhook } = await this.parts.registry.find(actor, name);
    const { headers } = openEndpoint(this.parts.sealer, webhook);
    return showHeaders(headers, actor.portal?.readOnly ? [] : webhook.openHeaders);
  }

  /** Replaces all custom headers, and makes the given values readable. */
  replaceHeaders(actor: Actor, name: string, headers: Record<string, string>): Promise<void> {
    return this.#saveHeaders(actor, name, () => headers);
  }

  /** Sets the given headers as readable, removes those given as null, and keeps the rest. */
  patchHeaders(actor: Actor, name: string, patch: Record<string, string | null>): Promise<void> {
    return this.#saveHeaders(actor, name, (saved) => patchAsInput(saved, patch));
  }

  async resume(actor: Actor, id: WebhookId): Promise<WebhookView> {
    const resumed = await this.parts.registry.change(
      actor,
      id,
      (current, transaction) => {
        const updatedAt = this.parts.clock.now();
        const change = { status: "active", disabledAfter: undefined, updatedAt } as const;
        const revised = revise(transaction, current, change, { kind: "resume" });
        audit(this.parts, transaction, actor, webhookUpdate(this.parts.sealer, current, revised));
        return revised;
      },
    );
    return viewWithWaiting(this.parts, resumed);
  }

  /** The signing secret, if the webhook was created with `isReadable` or in a portal. */
  async secretOf(actor: Actor, name: string): Promise<string> {
    refuseReadOnly(actor);
    const { webhook } = await this.parts.registry.find(actor, name);
    if (webhook.isSecretReadable) return openEndpoint(this.parts.sealer, webhook).secrets[0]!.text;
    throw forbidden("This webhook's secret is shown only once. Rotate it to get a new one.");
  }

  rotateSecret(
    actor: Actor,
    name: string,
    overlapHours: number,
    given?: string | null,
  ): Promise<RotationView> {
    const { registry, sealer, clock } = this.parts;
    return registry.change(
      actor,
      name,
      (current, transaction) =>
        once(actor, transaction, { name: "rotation" }, () => {
          const { id } = current.webhook;
          const secret = given ?? generateSecret();
          const now = clock.now();
          const overlapEnd = now + Math.round(overlapHours * HOUR);
          const endpoint = openEndpoint(sealer, current.webhook);
          const secrets = rotate(endpoint.secrets, secret, overlapEnd, now);
          const revised = revise(transaction, current, {
            endpoint: sealer.sealJson({ ...endpoint, secrets }, id),
            updatedAt: now,
          });
          keepPastSettings(this.parts, transaction, current.webhook, revised.webhook);
          audit(this.parts, transaction, actor, {
            action: "webhook.secret_rotated",
            ...aboutWebhook(current.webhook),
            details: { overlap_hours: overlapHours },
          });
          return { id, secret, previous_secret_expires_at: isoTime(overlapEnd) };
        }),
    );
  }

  delete(actor: Actor, name: string): Promise<void> {
    const { orgId } = actor;
    return this.parts.registry.change(
      actor,
      name,
      async ({ webhook, lane }, transaction) => {
        const ref: WebhookRef = [orgId, webhook.id];
        audit(this.parts, transaction, actor, {
          action: "webhook.deleted",
          ...aboutWebhook(webhook),
        });
        const count = await transaction.read<number>(countKey(orgId)) ?? 1;
        transaction.set(countKey(orgId), count - 1);
        transaction.delete(webhookKey(...ref)).delete(laneKey(...ref));
        transaction.delete([...TROUBLED_PREFIX, ...ref]);
        // If the lane has moved its agenda entry meanwhile, the dispatcher's sweep removes it.
        laneAgenda.move(transaction, lane.wake.dueAt, null, ref);
        laneAgenda.remove(transaction, AT_ONCE, ref);
        const now = this.parts.clockWatch.steady.now();
        deliveryExpiry.add(transaction, now, [...ref, EVERY_DELIVERY]);
      },
    );
  }

  async #saveHeaders(
    actor: Actor,
    name: string,
    headersAfter: (saved: CustomHeaders) => Record<string, string>,
  ): Promise<void> {
    await this.parts.registry.change(actor, name, (current, transaction) => {
      const { headers } = openEndpoint(this.parts.sealer, current.webhook);
      const change = validate(webhookChange, { headers: headersAfter(headers) });
      return applyChange(this.parts, actor, current, transaction, change, { isReadable: true });
    });
  }

  /**
   * The ETag covers only the settings. Progress, the status and the secret change separately, and
   * saving the settings does not undo such a change, so they need cause no conflict.
   */
  #etagOf(webhook: Webhook): string {
    const { sealer } = this.parts;
    const { id, events, filter, access, channels, ownTypesOnly } = webhook;
    const { url, headers } = openEndpoint(sealer, webhook);
    return etagOf([
      sealer.keyedHash(id, url, headers),
      [events, filter.collections, filter.tags, channels, ownTypesOnly],
      [access.role, access.dataProfile, access.collections],
      settingsAfter({}, webhook),
    ]);
  }

  async #viewSaved(actor: Actor, saved: WebhookWithLane): Promise<SavedWebhookView> {
    const { webhook } = saved;
    const types = typesShownTo(actor, await this.parts.catalog.of(webhook.orgId));
    const { visible, hidden } = matchedTypes(webhook, types);
    const view = await viewWithWaiting(this.parts, saved);
    return { ...view, event_types: visible, hidden_event_types: hidden };
  }
}

export function assertRoomForWebhook(count: number): void {
  if (count < MAX_WEBHOOKS) return;
  const message = `An organisation has at most ${MAX_WEBHOOKS} webhooks. Delete one first.`;
  throw new ApiError(409, "webhooks.limit_reached", message);
}
