import { z } from "zod";
import { label, limitList } from "../access/grants.ts";
import { TYPE_ROLES, typeName } from "../events/catalog/event_type.ts";
import { mask } from "../events/masks.ts";
import { instant, timestamp } from "../platform/http/validation.ts";
import { headersInput } from "./custom_headers.ts";
import { DELIVERY_STATUSES } from "./delivery.ts";
import { MAX_BATCH_SIZE } from "./packet.ts";
import { STATUSES } from "./webhook.ts";

const payload = z.enum(["full", "thin"]);
const filterList = z.array(label).max(50).nullish();

export const webhookInput = z.strictObject({
  url: z.string(),
  events: z.array(mask).min(1, "Name at least one type or mask, such as card.* or *").max(100),
  description: z.string().trim().max(500).optional(),
  payload: payload.optional(),
  batch_size: z.int().min(1).max(MAX_BATCH_SIZE).optional()
    .describe('Above 1, each request is `{"events": [...]}` with up to this many.'),
  max_per_second: z.number().min(0.001).max(1000).nullish().describe(
    "Requests. Null for no limit.",
  ),
  headers: headersInput.nullish()
    .describe("Sent with each request, and never shown. A blank value keeps the saved one."),
  filter: z.strictObject({ collections: filterList, tags: filterList }).nullish()
    .describe("For card events only. Each list passes an event that has any of its items."),
  access: z.strictObject({
    role: z.enum(TYPE_ROLES).optional(),
    data_profile: label.nullish(),
    collections: limitList.nullish(),
  }).optional().describe("What it may see. By default a viewer, within your own limits."),
});
export type WebhookInput = z.output<typeof webhookInput>;

export const webhookChange = webhookInput.partial().extend({ status: z.enum(STATUSES).optional() });
export type WebhookChange = z.output<typeof webhookChange>;

export const rotationInput = z.strictObject({
  overlap_hours: z.number().min(0).max(168).default(24),
});

export const replayInput = z.strictObject({
  since: instant.optional().describe("From the first event stored at this time or later."),
  after: z.string().max(200).optional().describe("From a `next_cursor` of the feed."),
}).refine(
  ({ since, after }) => (since === undefined) !== (after === undefined),
  "Give either since or after",
);
export type ReplayInput = z.output<typeof replayInput>;

export const testInput = z.strictObject({ type: typeName.default("webhook.ping") });

export const deliveryView = z.object({
  id: z.string(),
  event_id: z.string().nullable().describe("Of a batch, its first event's."),
  event_type: z.string().nullable(),
  sequence: z.int(),
  batch: z.object({
    id: z.string().describe("Its `webhook-id`."),
    size: z.int(),
    last_sequence: z.int(),
    sequences: z.array(z.int()).describe("Not consecutive once it has lost an event."),
  }).nullable(),
  test: z.boolean(),
  status: z.enum(DELIVERY_STATUSES),
  created_at: timestamp,
  attempt_count: z.int(),
  attempts: z.array(z.object({
    at: timestamp,
    duration_ms: z.number(),
    status: z.int().nullable().describe("The HTTP status, or null when no answer came."),
    error: z.string().nullable().describe("Why no answer came."),
    location: z.string().nullable(),
    response: z.string().nullable().describe("The first 1 KiB of the answer."),
    redelivery: z.boolean(),
  })).describe("The latest 20, oldest first."),
}).meta({ id: "Delivery" });
export type DeliveryView = z.output<typeof deliveryView>;

export const webhookView = z.object({
  id: z.string(),
  org_id: z.int(),
  url: z.string(),
  description: z.string(),
  events: z.array(z.string()),
  payload,
  batch_size: z.int(),
  max_per_second: z.number().nullable(),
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
  replay: z.object({ done: z.int(), total: z.int() }).nullable()
    .describe("While a replay runs: events of the log that it has gone over, chosen or not."),
  events_behind: z.int().describe("Events it has yet to reach, chosen by it or not."),
  oldest_waiting_at: timestamp.nullable().describe("When the first of those was stored."),
  missed_events: z.int().describe("At most this many expired before it reached them."),
  next_attempt_at: timestamp.nullable(),
  blocking_delivery_id: z.string().nullable().describe("The failed delivery that holds the line."),
  created_at: timestamp,
}).meta({ id: "Webhook" });
export type WebhookView = z.output<typeof webhookView>;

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
  id: z.string(),
  secret: z.string().describe("Shown only here."),
  previous_secret_expires_at: timestamp,
});
export type RotationView = z.output<typeof rotationView>;
