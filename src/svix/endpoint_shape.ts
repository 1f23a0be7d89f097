// An endpoint as Svix's clients send and read it, to and from the core's webhook.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { Actor } from "../access/actor.ts";
import { type EventTypes, typeName } from "../events/catalog/event_type.ts";
import { matchesMask } from "../events/masks.ts";
import type { SaveOptions } from "../webhooks/managing/change.ts";
import {
  type WebhookChange,
  type WebhookInput,
  webhookInput,
  type WebhookOutline,
} from "../webhooks/managing/schemas.ts";

export const AS_ENDPOINT: SaveOptions = { isReadable: true, missesWhileDisabled: true };

const core = webhookInput.shape;
const typeNames = z.array(typeName.or(z.string().max(256).regex(/^[\w.-]+\.$/)))
  .min(1, "List at least one, or use null for all").max(100).nullish();
const rate = z.int().min(1).max(65_535).nullish();

/** Svix takes a secret with or without its prefix. */
export const secretIn = z.preprocess(
  (key) => typeof key === "string" ? key.trim().replace(/^(whsec_)?/, "whsec_") : key,
  core.secret,
).optional();

export const endpointUpdate = z.object({
  url: core.url,
  uid: core.uid,
  description: core.description.nullable(),
  metadata: core.metadata.nullable(),
  channels: core.channels,
  disabled: z.boolean().nullish(),
  eventTypes: typeNames,
  filterTypes: typeNames,
  throttleRate: rate,
  rateLimit: rate,
});
export type EndpointUpdate = z.output<typeof endpointUpdate>;

export const endpointIn = endpointUpdate.extend({ secret: secretIn, headers: core.headers });
export type EndpointIn = z.output<typeof endpointIn>;

export interface EndpointOut {
  id: string;
  uid: string | null;
  url: string;
  description: string;
  metadata: Record<string, string>;
  channels: string[] | null;
  disabled: boolean;
  eventTypes: string[] | null;
  filterTypes: string[] | null;
  throttleRate: number | null;
  rateLimit: number | null;
  version: 1;
  createdAt: string;
  updatedAt: string;
}

export function endpointIdOf(webhook: Pick<WebhookOutline, "id" | "imported_id">): string {
  return webhook.imported_id ?? webhook.id;
}

/** `types` are those that the caller is shown. */
export function endpointOut(webhook: WebhookOutline, types: EventTypes): EndpointOut {
  const eventTypes = namesOf(webhook.events, types);
  const throttleRate = webhook.max_per_second && Math.ceil(webhook.max_per_second);
  return {
    id: endpointIdOf(webhook),
    uid: webhook.uid,
    url: webhook.url,
    description: webhook.description,
    metadata: webhook.metadata,
    channels: webhook.channels,
    disabled: webhook.status !== "active",
    eventTypes,
    filterTypes: eventTypes,
    throttleRate,
    rateLimit: throttleRate,
    version: 1,
    createdAt: webhook.created_at,
    updatedAt: webhook.updated_at,
  };
}

/** Svix has no masks, so `order.*` is given as the types that it matches, or else as `order.`. */
function namesOf(masks: string[], types: EventTypes): string[] | null {
  if (masks.includes("*")) return null;
  const names = masks.flatMap((mask) => {
    if (!mask.endsWith("*")) return mask;
    const matched = [...types.keys()].filter((type) => matchesMask(type, mask)).sort();
    return matched.length > 0 ? matched : mask.slice(0, -1);
  });
  return [...new Set(names)];
}

function masksOf(names: string[] | null | undefined): string[] {
  return names?.map((name) => name.replace(/\.$/, ".*")) ?? ["*"];
}

export function newWebhookOf(actor: Actor, body: EndpointIn): WebhookInput {
  return {
    url: body.url,
    uid: body.uid,
    description: body.description ?? undefined,
    metadata: body.metadata ?? undefined,
    channels: body.channels,
    secret: body.secret,
    headers: body.headers,
    events: masksOf(body.eventTypes ?? body.filterTypes),
    max_per_second: body.throttleRate ?? body.rateLimit,
    own_types_only: true,
    access: { role: actor.portal ? undefined : "admin" },
    payload: "raw",
    svix_headers: true,
    order: "none",
    timeout_seconds: 30,
  };
}

/** What a whole endpoint leaves out is cleared. */
export function withBlanks(body: EndpointUpdate): EndpointUpdate {
  const { uid = null, channels = null, eventTypes = null, throttleRate = null } = body;
  return {
    ...body,
    uid,
    channels,
    eventTypes,
    throttleRate,
    description: body.description ?? "",
    metadata: body.metadata ?? {},
    disabled: body.disabled ?? false,
  };
}

/**
 * A value that comes back as it was shown changes nothing, because it may stand for more than Svix
 * can say: a mask, a fraction of a rate, or a pause.
 */
export function changeOf(body: Partial<EndpointUpdate>, shown: EndpointOut): WebhookChange {
  const eventTypes = changed(shown.eventTypes, body.eventTypes, body.filterTypes);
  const disabled = changed(shown.disabled, body.disabled ?? undefined);
  return {
    url: body.url,
    uid: body.uid,
    description: body.description ?? undefined,
    metadata: body.metadata ?? undefined,
    channels: body.channels,
    max_per_second: changed(shown.throttleRate, body.throttleRate, body.rateLimit),
    ...eventTypes !== undefined && { events: masksOf(eventTypes) },
    ...eventTypes === null && { own_types_only: true },
    ...disabled !== undefined && { status: disabled ? "disabled" : "active" },
  };
}

/**
 * The new value among those given under a property's names, if there is one. A caller who sends back
 * what it read has changed only one of them.
 */
function changed<T>(shown: T, ...given: (T | undefined)[]): T | undefined {
  const values = given.filter((value) => value !== undefined);
  const meant = values.some((value) => value !== null) ? values.filter((v) => v !== null) : values;
  const plain = (value: T): unknown => Array.isArray(value) ? new Set(value) : value;
  return meant.find((value) => !isDeepStrictEqual(plain(value), plain(shown)));
}
