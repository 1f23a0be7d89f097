// Deliveries as the API takes and shows them.
import { z } from "zod";
import { pageQuery } from "../../platform/http/paging.ts";
import { idSchema, timestamp } from "../../platform/http/validation.ts";
import type { DeliveryId, EventId } from "../../platform/ids.ts";
import { FAILURES, TLS_FAILURES } from "../../platform/outbound/failures.ts";
import { DELIVERY_STATUSES } from "../history/delivery.ts";

export const deliveriesQuery = pageQuery.extend({ status: z.enum(DELIVERY_STATUSES).optional() });
export type DeliveriesQuery = z.output<typeof deliveriesQuery>;

/** Formats failures for the API reference, as "`name` (meaning), …". */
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
    sequences: z.array(z.int()).describe("They need not be consecutive."),
  }).nullable(),
  test: z.boolean(),
  status: z.enum(DELIVERY_STATUSES),
  reopened: z.boolean().describe(
    "It had failed, and `redeliver-failed` is sending it again, whatever the webhook's status.",
  ),
  created_at: timestamp,
  next_attempt_at: timestamp.nullable()
    .describe("When its retry is due, or in an outage the next probe. Null if no time is set."),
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
        "has expired, or is erased or damaged; the batch, or a test's example, is no longer " +
        "what was sent; or a release that kept no note of its requests made the attempt.",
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
