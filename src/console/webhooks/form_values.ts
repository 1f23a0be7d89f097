// What a webhook's form holds: from the saved webhook or a post, and on to the API's input.
import type { Tagged } from "../../platform/http/entity_tags.ts";
import { validate } from "../../platform/http/validation.ts";
import {
  type WebhookInput,
  webhookInput,
  type WebhookView,
} from "../../webhooks/managing/schemas.ts";
import { DEFAULT_SETTINGS } from "../../webhooks/webhook.ts";
import { metadataIn, metadataText } from "../metadata_input.ts";
import type { Posted } from "../posted.ts";
import { unlessUnchanged } from "../round_trip.ts";
import { headerLines, headersIn } from "../ui/headers_input.tsx";
import { draftOf, type UnsavedForm } from "../ui/stale_save.tsx";
import type { ScreenContext } from "../screen.tsx";

/** Numbers are kept as text, so that a refused one is shown again as it was typed. */
export interface Values extends Pick<WebhookView, "url" | "description" | "events" | "filter"> {
  uid: string;
  /** JSON. */
  metadata: string;
  channels: string[];
  own_types_only: boolean;
  svix_headers: boolean;
  payload: string;
  batch_size: string;
  max_per_second: string;
  order: string;
  concurrency: string;
  timeout_seconds: string;
  skip_after: string;
  redirect_is_success: boolean;
  /** One `Name: value` to a line. */
  headers: string;
  access: { role: string; data_profile: string; collections: string[] };
}

export const BLANK: Values = {
  url: "",
  description: "",
  events: [],
  uid: "",
  metadata: "",
  channels: [],
  own_types_only: false,
  svix_headers: false,
  payload: DEFAULT_SETTINGS.payload,
  batch_size: String(DEFAULT_SETTINGS.batchSize),
  max_per_second: "",
  order: DEFAULT_SETTINGS.order,
  concurrency: String(DEFAULT_SETTINGS.concurrency),
  timeout_seconds: String(DEFAULT_SETTINGS.timeoutSeconds),
  skip_after: "",
  redirect_is_success: false,
  headers: "",
  filter: { collections: [], tags: [] },
  access: { role: "viewer", data_profile: "", collections: [] },
};

export function savedDraft(webhook: Tagged<WebhookView>): UnsavedForm<Values> {
  const { url, description, events, payload, order, redirect_is_success, filter, access } = webhook;
  return draftOf({
    url,
    description,
    events,
    uid: webhook.uid ?? "",
    metadata: metadataText(webhook.metadata),
    channels: webhook.channels ?? [],
    own_types_only: webhook.own_types_only,
    svix_headers: webhook.svix_headers,
    payload,
    batch_size: String(webhook.batch_size),
    max_per_second: String(webhook.max_per_second ?? ""),
    order,
    concurrency: String(webhook.concurrency),
    timeout_seconds: String(webhook.timeout_seconds),
    skip_after: String(webhook.skip_after ?? ""),
    redirect_is_success,
    headers: headerLines(webhook.header_names),
    filter,
    access: {
      role: access.role,
      data_profile: access.data_profile ?? "",
      collections: access.collections ?? [],
    },
  }, webhook.etag);
}

export function valuesOf(posted: Posted, saved: WebhookView | null): Values {
  const ticked = new Set(posted.all("events"));
  return {
    url: posted.text("url"),
    description: unlessUnchanged(posted.text("description"), saved?.description),
    // The boxes arrive in the picker's order, and the saved list keeps its own.
    events: [...new Set([...saved?.events.filter((mask) => ticked.has(mask)) ?? [], ...ticked])],
    uid: posted.text("uid"),
    metadata: posted.text("metadata"),
    channels: posted.list("channels") ?? [],
    own_types_only: posted.flag("own_types_only"),
    svix_headers: posted.flag("svix_headers"),
    payload: posted.text("payload"),
    batch_size: posted.text("batch_size"),
    max_per_second: posted.text("max_per_second"),
    order: posted.optional("order") ?? BLANK.order,
    concurrency: posted.text("concurrency"),
    timeout_seconds: posted.text("timeout_seconds"),
    skip_after: posted.text("skip_after"),
    redirect_is_success: posted.flag("redirect_is_success"),
    headers: posted.text("headers"),
    filter: {
      collections: posted.list("filter.collections") ?? [],
      tags: posted.list("filter.tags") ?? [],
    },
    access: {
      role: posted.text("access.role"),
      data_profile: unlessUnchanged(
        posted.text("access.data_profile"),
        saved?.access.data_profile ?? "",
      ),
      collections: posted.list("access.collections") ?? [],
    },
  };
}

export function inputOf(ctx: ScreenContext, posted: Posted, values: Values): WebhookInput {
  const { role, data_profile, collections } = values.access;
  return validate(webhookInput, {
    ...values,
    uid: values.uid.trim() || null,
    metadata: metadataIn(values.metadata),
    channels: values.channels.length > 0 ? values.channels : null,
    secret: posted.optional("secret"),
    batch_size: posted.number("batch_size") ?? DEFAULT_SETTINGS.batchSize,
    max_per_second: posted.number("max_per_second") ?? null,
    concurrency: posted.number("concurrency") ?? DEFAULT_SETTINGS.concurrency,
    timeout_seconds: posted.number("timeout_seconds") ?? DEFAULT_SETTINGS.timeoutSeconds,
    skip_after: posted.number("skip_after") ?? null,
    headers: headersIn(values.headers, "headers"),
    access: {
      role,
      data_profile: data_profile.trim() || null,
      collections: collections.length > 0 ? collections : null,
    },
    // A portal has no inputs for these, so they stay as they are.
    ...ctx.inPortal &&
      {
        access: undefined,
        filter: undefined,
        uid: undefined,
        metadata: undefined,
        own_types_only: undefined,
      },
  });
}
