// Webhooks as the API takes and shows them.
import { z } from "zod";
import { label, limitList, ROLES } from "../../access/grants.ts";
import { channels } from "../../events/channels.ts";
import { mask } from "../../events/masks.ts";
import { idSchema, metadata, timestamp, uid } from "../../platform/http/validation.ts";
import type { DeliveryId, WebhookId } from "../../platform/ids.ts";
import { headersInput } from "../../platform/outbound/custom_headers.ts";
import { MAX_FAILURES } from "../retry_policy.ts";
import { MAX_BATCH_SIZE } from "../sending/message.ts";
import {
  isSecret,
  MAX_OVERLAP_HOURS,
  MAX_SECRET_BYTES,
  MIN_SECRET_BYTES,
} from "../sending/signing.ts";
import { MAX_CONCURRENCY, MAX_TIMEOUT_SECONDS, ORDERS, PAYLOADS, STATUSES } from "../webhook.ts";
import { isWebhookId } from "./names.ts";

const payload = z.enum(PAYLOADS);
const SECRET_FORM = `whsec_ followed by ${MIN_SECRET_BYTES} to ${MAX_SECRET_BYTES} bytes in base64`;
const secret = z.string().trim().max(200, { error: `Use ${SECRET_FORM}`, abort: true })
  .refine(isSecret, `Use ${SECRET_FORM}`).nullish()
  .describe(`One that the receiver already has: ${SECRET_FORM}. By default a new one is made.`);
/** A uid stands for the id in API paths, so it must not look like an id or another path. */
const webhookUid = uid.refine(
  (text) => !isWebhookId(text) && !["catalog", ".", ".."].includes(text),
  "This means something else in a path. Choose another",
);
const filterList = z.array(label).max(50).nullish();

export const webhookInput = z.strictObject({
  url: z.string(),
  events: z.array(mask).min(1, "Choose at least one event type, or * for all").max(100),
  own_types_only: z.boolean().optional()
    .describe("Leaves out every built-in type, `webhook.*` too, whatever the masks match."),
  channels: channels.nullish().describe("It gets only events that share one. Null for all events."),
  uid: webhookUid.nullish()
    .describe("Your own id for it, unique in its organisation. Paths take it in place of `id`."),
  metadata: metadata.optional(),
  description: z.string().trim().max(4000).optional(),
  secret,
  payload: payload.optional()
    .describe("`thin` leaves out the event's `data`, and `raw` sends that alone, as published."),
  svix_headers: z.boolean().optional()
    .describe("Adds `svix-id`, `svix-timestamp` and `svix-signature` to each request."),
  batch_size: z.int().min(1).max(MAX_BATCH_SIZE).optional()
    .describe('Above 1, each request is `{"events": [...]}` with up to this many.'),
  max_per_second: z.number().min(0.001).max(65_535).nullish().describe(
    "Requests. Null for no limit.",
  ),
  order: z.enum(ORDERS).optional().describe(
    "`strict` by default. With `object`, only events with the same `object` wait for each other.",
  ),
  concurrency: z.int().min(1).max(MAX_CONCURRENCY).optional()
    .describe("Requests in flight when the order is not strict. 64 by default."),
  timeout_seconds: z.int().min(1).max(MAX_TIMEOUT_SECONDS).optional().describe("10 by default."),
  skip_after: z.int().min(1).max(MAX_FAILURES).nullish().describe(
    "Gives an event up after this many refusals. " +
      "Null, the default, is never in strict order and 10 otherwise.",
  ),
  redirect_is_success: z.boolean().optional()
    .describe("Whether a 3xx counts as delivered. The redirect is never followed."),
  headers: headersInput(/^(webhook-.*|x-kb-signature)$/i).nullish()
    .describe("Sent with each request, and never shown. A blank value keeps the saved one."),
  filter: z.strictObject({ collections: filterList, tags: filterList }).nullish()
    .describe("For card events only. Each list passes an event that has any of its items."),
  access: z.strictObject({
    role: z.enum(ROLES).optional(),
    data_profile: label.nullish(),
    collections: limitList.nullish(),
  }).optional().describe("What it may see. By default a viewer, within your own limits."),
});
export type WebhookInput = z.output<typeof webhookInput>;

export const webhookChange = webhookInput.omit({ secret: true }).partial()
  .extend({ status: z.enum(STATUSES).optional() });
export type WebhookChange = z.output<typeof webhookChange>;

export const rotationInput = z.strictObject({
  overlap_hours: z.number().min(0).max(MAX_OVERLAP_HOURS).default(24),
  secret,
});

export const webhookView = z.object({
  id: idSchema<WebhookId>(),
  uid: z.string().nullable(),
  imported_id: z.string().nullable().describe("Its id where it was imported from. Paths take it."),
  org_id: z.int(),
  url: z.string(),
  description: z.string(),
  metadata: z.record(z.string(), z.string()),
  events: z.array(z.string()),
  own_types_only: z.boolean(),
  channels: z.array(z.string()).nullable(),
  payload,
  svix_headers: z.boolean(),
  batch_size: z.int(),
  max_per_second: z.number().nullable(),
  order: z.enum(ORDERS),
  concurrency: z.int(),
  timeout_seconds: z.int(),
  skip_after: z.int().nullable(),
  redirect_is_success: z.boolean(),
  header_names: z.array(z.string()),
  filter: z.object({ collections: z.array(z.string()), tags: z.array(z.string()) }),
  access: z.object({
    role: z.string(),
    data_profile: z.string().nullable(),
    collections: z.array(z.string()).nullable(),
  }),
  status: z.enum(STATUSES),
  status_reason: z.enum(["manual", "too_many_failures", "gone"]).nullable(),
  consecutive_failures: z.int(),
  failing_since: timestamp.nullable(),
  probing: z.boolean().describe(
    "The order is not strict, but the receiver counts as down and gets one request at a time.",
  ),
  replay: z.object({ done: z.int(), total: z.int() }).nullable()
    .describe("While a replay runs: events of the log that it has gone over, chosen or not."),
  events_behind: z.int().describe("Events it has yet to reach, chosen by it or not."),
  oldest_waiting_at: timestamp.nullable().describe(
    "When the first of those, or of any that are open again, was stored.",
  ),
  events_waiting: z.int().describe("Events that it will really get, counted up to 10,000."),
  events_waiting_exact: z.boolean().describe("False when more may wait than were counted."),
  missed_events: z.int().describe(
    "At most this many expired, or were damaged, before it reached them.",
  ),
  last_missed_at: timestamp.nullable().describe("When it last missed one, if that is known."),
  previous_secret_expires_at: timestamp.nullable().describe(
    "Until when an earlier secret still signs `webhook-signature`. Null when none does.",
  ),
  next_attempt_at: timestamp.nullable(),
  blocking_delivery_id: idSchema<DeliveryId>().nullable().describe(
    "In strict order, the failed delivery that holds the line.",
  ),
  created_at: timestamp,
  updated_at: timestamp.describe("When a setting, the status or the secret was last changed."),
}).meta({ id: "Webhook" });
export type WebhookView = z.output<typeof webhookView>;

/** A webhook's view without the count of waiting events, which is the costly part. */
export type WebhookOutline = Omit<WebhookView, "events_waiting" | "events_waiting_exact">;

export const savedWebhookView = webhookView.extend({
  event_types: z.array(z.string()).describe("The types it will get."),
  hidden_event_types: z.array(z.string()).describe(
    "Types that its masks match and its role hides.",
  ),
});
export type SavedWebhookView = z.output<typeof savedWebhookView>;

export const newWebhookView = savedWebhookView.extend({
  secret: z.string().describe("Shown only here."),
});
export type NewWebhookView = z.output<typeof newWebhookView>;

export const rotationView = z.object({
  id: idSchema<WebhookId>(),
  secret: z.string().describe("Shown only here."),
  previous_secret_expires_at: timestamp,
});
export type RotationView = z.output<typeof rotationView>;
