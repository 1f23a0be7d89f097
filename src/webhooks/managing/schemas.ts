import { z } from "zod";
import { label, limitList, ROLES } from "../../access/grants.ts";
import { typeName } from "../../events/catalog/event_type.ts";
import { channels } from "../../events/channels.ts";
import { mask } from "../../events/masks.ts";
import { pageQuery } from "../../platform/http/paging.ts";
import { idSchema, instant, metadata, timestamp, uid } from "../../platform/http/validation.ts";
import type { DeliveryId, EventId, WebhookId } from "../../platform/ids.ts";
import { FAILURES, TLS_FAILURES } from "../../platform/outbound/failures.ts";
import { headersInput } from "../../platform/outbound/custom_headers.ts";
import { DELIVERY_STATUSES } from "../history/delivery.ts";
import { isWebhookId } from "./names.ts";
import { MAX_BATCH_SIZE } from "../sending/message.ts";
import { MAX_FAILURES } from "../retry_policy.ts";
import {
  isSecret,
  MAX_OVERLAP_HOURS,
  MAX_SECRET_BYTES,
  MIN_SECRET_BYTES,
} from "../sending/signing.ts";
import { MAX_CONCURRENCY, MAX_TIMEOUT_SECONDS, ORDERS, PAYLOADS, STATUSES } from "../webhook.ts";

const payload = z.enum(PAYLOADS);
const SECRET_FORM = `whsec_ followed by ${MIN_SECRET_BYTES} to ${MAX_SECRET_BYTES} bytes in base64`;
const secret = z.string().trim().max(200, { error: `Use ${SECRET_FORM}`, abort: true })
  .refine(isSecret, `Use ${SECRET_FORM}`).nullish()
  .describe(`One that the receiver already has: ${SECRET_FORM}. By default a new one is made.`);
/** In a path, these would lead somewhere else. */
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
    "Gives an event up after this many refusals. Null, the default, is never in strict order and 10 otherwise.",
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

const BACKWARD = { path: ["until"], message: "Give a time that is not before since" };

function runsForward({ since, until }: { since?: number; until?: number }): boolean {
  return (since ?? -Infinity) <= (until ?? Infinity);
}

export const replayInput = z.strictObject({
  since: instant.optional().describe("From the first event stored at this time or later."),
  after: z.string().max(200).optional().describe("From a `next_cursor` of the feed."),
  until: instant.optional().describe("Only events stored before this time."),
  dry_run: z.boolean().optional().describe('Sends nothing, and answers 200 with `{"events": n}`.'),
}).refine(
  ({ since, after }) => (since === undefined) !== (after === undefined),
  "Give either since or after",
).refine(runsForward, BACKWARD);
export type ReplayInput = z.output<typeof replayInput>;

export const periodInput = z.strictObject({
  since: instant.optional().describe("Only events stored at this time or later."),
  until: instant.optional().describe("Only events stored before this time."),
}).refine(runsForward, BACKWARD);
export type PeriodInput = z.output<typeof periodInput>;

export const deliveriesQuery = pageQuery.extend({ status: z.enum(DELIVERY_STATUSES).optional() });
export type DeliveriesQuery = z.output<typeof deliveriesQuery>;

export const testInput = z.strictObject({ type: typeName.default("webhook.ping") });

/** For the reference: "`name` (what it means), …". */
function listFailures(failures: [name: string, meaning: string][]): string {
  return failures.map(([name, meaning]) => `\`${name}\` (${meaning})`).join(", ");
}

const ERRORS = listFailures(Object.entries(FAILURES).filter(([name]) => !(name in TLS_FAILURES)));
const CAUSES = listFailures(Object.entries(TLS_FAILURES));

export const deliveryView = z.object({
  id: idSchema<DeliveryId>(),
  event_id: idSchema<EventId>().nullable().describe("Of a batch, its first event's."),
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
  reopened: z.boolean().describe(
    "It had failed, and `redeliver-failed` is sending it again, whatever the webhook's status.",
  ),
  created_at: timestamp,
  attempt_count: z.int(),
  attempts: z.array(z.object({
    at: timestamp,
    duration_ms: z.number(),
    delivered: z.boolean().describe("A 2xx, or a 3xx under `redirect_is_success`."),
    status: z.int().nullable().describe("The HTTP status, or null when no answer came."),
    error: z.string().nullable().describe(`Why no answer came: ${ERRORS}.`),
    cause: z.string().nullable()
      .describe(`What lies behind \`tls_failed\`, when that is known: ${CAUSES}.`),
    location: z.string().nullable(),
    response: z.string().nullable().describe("The first 1 KiB of the answer."),
    erased: z.literal(true).optional().describe("Only once `response` and `location` are erased."),
    redelivery: z.boolean(),
  })).describe("The latest 20, oldest first."),
}).meta({ id: "Delivery" });
export type DeliveryView = z.output<typeof deliveryView>;

export const deliveryDetail = deliveryView.extend({
  request: z.object({
    url: z.string(),
    headers: z.record(z.string(), z.string()).describe("A custom header's value is `[hidden]`."),
    body: z.string(),
  }).nullable().describe("Of the latest attempt, as it was sent."),
  request_unavailable: z.enum(["not_sent", "hidden", "event_gone", "changed", "not_recorded"])
    .nullable().describe(
      "Why `request` is null: no attempt has ended; this key may not see what was sent; an event " +
        "has expired, or is erased or damaged; the batch, or a test's example, is no longer what was sent; " +
        "or a release that kept no note of its requests made the attempt.",
    ),
});
export type DeliveryDetail = z.output<typeof deliveryDetail>;

export const eventDeliveryView = z.object({
  webhook_id: z.string(),
  delivery_id: idSchema<DeliveryId>().nullable()
    .describe("After a replay, the latest that was delivered, or else the latest."),
  status: z.enum([...DELIVERY_STATUSES, "waiting", "not_subscribed"])
    .describe("The delivery's. With none, whether the webhook is still to get the event."),
}).meta({ id: "EventDelivery" });
export type EventDeliveryView = z.output<typeof eventDeliveryView>;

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
  oldest_waiting_at: timestamp.nullable().describe("When the first of those was stored."),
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

/** Without the count of waiting events, which is the one part that takes a search. */
export type WebhookOutline = Omit<WebhookView, "events_waiting" | "events_waiting_exact">;

const nothingToSend = z.string().nullable().describe("Says so when there is nothing to send.");

export const replayCount = z.object({
  events: z.int().describe("How many events the replay sends."),
});
export type ReplayCount = z.output<typeof replayCount>;

export const replayView = webhookView.extend({
  replay_events: replayCount.shape.events,
  message: nothingToSend,
});
export type ReplayView = z.output<typeof replayView>;

export const redeliveryView = webhookView.extend({
  redelivering: z.object({ deliveries: z.int(), events: z.int() })
    .describe("The failed deliveries that will be sent again, and the events in them."),
  message: nothingToSend,
});
export type RedeliveryView = z.output<typeof redeliveryView>;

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
