import { z } from "zod";
import { type Actor, requireWebhookReader } from "../access/actor.ts";
import { eventId, storedAt, type StoredEvent } from "../events/event.ts";
import { MAX_EVENT_BYTES, MAX_UNCHECKED_DEPTH } from "../events/event_input.ts";
import { findEvent } from "../events/feed.ts";
import { listEvents } from "../events/listing.ts";
import { typesShownTo } from "../events/visibility.ts";
import { KIB } from "../platform/bytes.ts";
import { DAY, HOUR, isoTime } from "../platform/clock.ts";
import { invalidField } from "../platform/errors.ts";
import { isJsonObject, jsonResponse } from "../platform/http/json.ts";
import { memberText } from "../platform/http/json_source.ts";
import { idempotencyKeyOf, instant } from "../platform/http/validation.ts";
import { findTest, type SentTest } from "../webhooks/svix_support/test_lookup.ts";
import { applicationIn } from "./applications.ts";
import { contentQuery, HISTORY_NAMES, historyPage, historyQuery } from "./history_paging.ts";
import { type Operation, operation } from "./operation.ts";
import type { SvixParts } from "./parts.ts";

/** A `rawPayload` is text inside the body, where each of its quotes takes two bytes. */
const MAX_BODY_BYTES = 2 * MAX_EVENT_BYTES + 64 * KIB;

/** Svix answers a repeated key without a look at the body, and forgets it after this long. */
const KEY_ALONE_FOR = 12 * HOUR;

const payload = z.custom(isJsonObject, "This must be a JSON object");

/** The core checks the type, the id and the channels. `data` is the payload's older name. */
const messageIn = z.object({
  eventType: z.string(),
  eventId: z.string().nullish(),
  channels: z.array(z.string()).nullish(),
  payload: payload.optional(),
  data: z.unknown().optional(),
  payloadRetentionPeriod: z.int().min(5).max(90).nullish(),
  // These three are hosted Svix's. Ignored, they would keep data too long, or send it early or empty.
  payloadRetentionHours: z.int().min(1).max(90 * DAY / HOUR).nullish(),
  deliverAt: instant.nullish(),
  transformationsParams: z.object({ rawPayload: z.string().nullish() }).nullish(),
  application: applicationIn.nullish(),
}).refine((body) => body.payload !== undefined || isJsonObject(body.data), {
  path: ["payload"],
  error: "This is required",
});

/** The clients' helpers for raw messages leave `payload` empty, and send the text beside it. */
function payloadText(body: z.output<typeof messageIn>, text: string): string {
  const raw = body.transformationsParams?.rawPayload;
  if (typeof raw !== "string") return memberText(text, body.payload ? "payload" : "data")!;
  if (raw.trimStart().startsWith("{")) return raw;
  const message = "Postern sends only JSON objects. Give the text of one.";
  throw invalidField("body.transformationsParams.rawPayload", "invalid_value", message);
}

/** The shorter of the two, because some clients always send the period. */
function retentionOf(body: z.output<typeof messageIn>): number {
  const { payloadRetentionPeriod: days, payloadRetentionHours: hours } = body;
  return Math.min((days ?? Infinity) * DAY, (hours ?? Infinity) * HOUR);
}

/** A message's JSON. `data` is null where it cannot be read. */
export function messageJson(
  event: StoredEvent,
  data: string | null,
  withContent: boolean,
  extra?: object,
): string {
  const fields = JSON.stringify({
    id: eventId(event),
    eventId: event.uid ?? null,
    eventType: event.type,
    channels: event.audience.channels ?? null,
    timestamp: isoTime(storedAt(event)),
    ...extra,
  });
  const content = event.erased || data === null ? '{"expired":true}' : data;
  return `${fields.slice(0, -1)},"payload":${withContent ? content : "{}"}}`;
}

export function messageOperations(parts: SvixParts): Operation[] {
  const { publisher, eventLog, erasure, catalog, clock } = parts;

  /** What an example carried is not kept, so this gives the type's example as it is now. */
  async function exampleOut(
    actor: Actor,
    { delivery: { eventId: id, eventType, createdAt } }: SentTest,
    withContent: boolean,
  ): Promise<object> {
    const example = typesShownTo(actor, await catalog.of(actor.orgId)).get(eventType!)?.example;
    const payload = withContent ? example ?? { expired: true } : {};
    return { id, eventId: null, eventType, channels: null, timestamp: isoTime(createdAt), payload };
  }

  return [
    operation({
      method: "POST",
      path: "/app/:app_id/msg",
      scope: "events:publish",
      query: contentQuery,
      body: messageIn,
      maxBytes: MAX_BODY_BYTES,
      maxValues: Infinity,
      maxDepth: MAX_UNCHECKED_DEPTH + 1,
      application: (body) => body.application,
      names: { type: "eventType", uid: "eventId", data: "payload" },
      // The log keeps the key, in the message's own commit.
      keepsAnswer: false,
      async handle({ actor, query, body, text, headers }) {
        const { eventType: type, eventId: uid, channels, deliverAt } = body;
        if (deliverAt && deliverAt > clock.now()) {
          const message = "Postern cannot hold a message until later. Send it when it is due.";
          throw invalidField("body.deliverAt", "too_big", message);
        }
        const data = payloadText(body, text);
        const key = idempotencyKeyOf(headers);
        const { stored, repeated } = await publisher.publishUnchecked(
          actor,
          { type, uid, channels, data, keepDataFor: retentionOf(body) },
          // A repeat shows the first payload, so each token has keys of its own.
          key && `${actor.key?.id} ${key}`,
          KEY_ALONE_FOR,
        );
        const event = stored[0]!;
        const kept = repeated ? await eventLog.data(event) : data;
        return jsonResponse(messageJson(event, kept, query.with_content), 202);
      },
    }),
    operation({
      method: "GET",
      path: "/app/:app_id/msg",
      scope: "webhooks:manage",
      portal: "any link",
      query: historyQuery,
      names: HISTORY_NAMES,
      handle: ({ actor, query }) =>
        historyPage(query, {
          read: (wanted) =>
            listEvents(parts, actor, {
              ...wanted,
              ownTypesOnly: true,
              withData: query.with_content,
            }),
          cursorOf: ({ event }) => eventId(event),
          render: ({ event, data }) => messageJson(event, data, query.with_content),
        }),
    }),
    operation({
      method: "GET",
      path: "/app/:app_id/msg/:msg_id",
      scope: "webhooks:manage",
      portal: "any link",
      query: contentQuery,
      async handle({ actor, params, query }) {
        requireWebhookReader(actor);
        const test = await findTest(parts, actor, params.msg_id);
        if (test) return await exampleOut(actor, test, query.with_content);
        const [event, data] = await eventLog.withData(await findEvent(parts, actor, params.msg_id));
        return jsonResponse(messageJson(event, data, query.with_content), 200);
      },
    }),
    operation({
      method: "DELETE",
      path: "/app/:app_id/msg/:msg_id/content",
      scope: "webhooks:manage",
      status: 204,
      handle: ({ actor, params }) => erasure.eraseEvent(actor, params.msg_id),
    }),
  ];
}
