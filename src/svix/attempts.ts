import { z } from "zod";
import { typesShownTo } from "../events/visibility.ts";
import { toText } from "../platform/bytes.ts";
import { isoTime } from "../platform/clock.ts";
import { ApiError, notFound } from "../platform/errors.ts";
import { succeeded } from "../webhooks/history/attempt_index.ts";
import {
  type AttemptQuery,
  attemptsOfEvent,
  attemptsOfWebhook,
  findAttempt,
  type ListedAttempt,
} from "../webhooks/svix_support/attempt_list.ts";
import {
  type Attempt,
  DELIVERY_STATUSES,
  type DeliveryStatus,
} from "../webhooks/history/delivery.ts";
import { nextAttemptOf } from "../webhooks/tracing/delivery_view.ts";
import { type EventStatus, statusesOfEvent } from "../webhooks/tracing/event_deliveries.ts";
import type { HistoryPage } from "../webhooks/svix_support/history_walk.ts";
import { resendEvent } from "../webhooks/svix_support/resending.ts";
import { eventsSentTo } from "../webhooks/svix_support/sent_events.ts";
import { findTest } from "../webhooks/svix_support/test_lookup.ts";
import { outlineWebhook } from "../webhooks/managing/views.ts";
import { endpointIdOf, endpointOut } from "./endpoint_shape.ts";
import { HISTORY_NAMES, historyPage, historyQuery } from "./history_paging.ts";
import { messageJson } from "./messages.ts";
import { type Operation, operation } from "./operation.ts";
import { page, pageQuery, stretchOf } from "./paging.ts";
import type { SvixParts } from "./parts.ts";

const ID_PREFIX = "atmpt_";

/** Each one's place is its number. */
const STATUS_TEXTS = ["success", "pending", "fail", "sending"] as const;
type StatusText = typeof STATUS_TEXTS[number];

const STATUS_OF: Record<DeliveryStatus, StatusText> = {
  delivered: "success",
  pending: "pending",
  retrying: "sending",
  failed: "fail",
  skipped: "fail",
  withheld: "fail",
  expired: "fail",
  damaged: "fail",
};

const statusQuery = historyQuery.extend({
  status: z.enum(["0", "1", "2", "3"]).transform((text) => STATUS_TEXTS[Number(text)]).optional(),
});

const attemptsQuery = statusQuery.extend({
  status_code_class: z.enum(["0", "100", "200", "300", "400", "500"]).transform(Number).optional(),
});

function statusOut(statusText: StatusText): object {
  return { status: STATUS_TEXTS.indexOf(statusText), statusText };
}

function nextAttemptOut(time: number | null): object {
  return time === null ? {} : { nextAttempt: isoTime(time) };
}

/** For a message's endpoints, Svix gives the latest attempt's status even while another is to come. */
function outcomeOut({ recipient, outcome }: EventStatus, now: number): object {
  if (typeof outcome === "string") return statusOut(outcome === "waiting" ? "pending" : "fail");
  const status = outcome.status === "retrying" ? "fail" : STATUS_OF[outcome.status];
  return { ...statusOut(status), ...nextAttemptOut(nextAttemptOf(recipient, outcome, now)) };
}

function responseOf({ erased, failure, answer }: Attempt): string {
  if (erased) return "EXPUNGED";
  return failure ?? toText(answer ?? new Uint8Array());
}

function attemptOut(listed: ListedAttempt, withContent = true): object {
  const { attempt, webhook } = listed;
  return {
    id: ID_PREFIX + listed.id,
    msgId: listed.eventId,
    endpointId: endpointIdOf({ id: webhook.id, imported_id: webhook.importedId }),
    url: listed.url,
    response: withContent ? responseOf(attempt) : "{}",
    responseStatusCode: attempt.status ?? 0,
    responseDurationMs: Math.round(attempt.durationMs),
    ...statusOut(succeeded(attempt) ? "success" : "fail"),
    triggerType: attempt.redelivery ? 1 : 0,
    timestamp: isoTime(attempt.at),
  };
}

/** `read` is called even for a status that no attempt can have, since it checks the path. */
function attemptPage(
  query: z.output<typeof attemptsQuery>,
  read: (query: AttemptQuery) => Promise<HistoryPage<ListedAttempt>>,
): Promise<Response> {
  const { status, status_code_class: statusClass, with_content } = query;
  return historyPage(query, {
    async read(wanted) {
      const { cutOffAt, ...found } = await read({
        ...wanted,
        cursor: wanted.cursor?.replace(ID_PREFIX, ""),
        succeeded: status && status === "success",
        statusClass,
      });
      // An attempt is recorded once it has ended.
      if (status === "pending" || status === "sending") return { items: [], hasMore: false };
      return { ...found, cutOffAt: cutOffAt && ID_PREFIX + cutOffAt };
    },
    cursorOf: ({ id }) => ID_PREFIX + id,
    render: (listed) => JSON.stringify(attemptOut(listed, with_content)),
  });
}

function withoutPrefix(id: string): string {
  if (!id.startsWith(ID_PREFIX)) throw notFound("attempt");
  return id.slice(ID_PREFIX.length);
}

export function attemptOperations(parts: SvixParts): Operation[] {
  const { catalog, erasure } = parts;
  const reading = { method: "GET", scope: "webhooks:manage", portal: "any link" } as const;
  return [
    operation({
      ...reading,
      path: "/app/:app_id/attempt/endpoint/:endpoint_id",
      query: attemptsQuery,
      names: HISTORY_NAMES,
      handle: ({ actor, params, query }) =>
        attemptPage(query, (wanted) => attemptsOfWebhook(parts, actor, params.endpoint_id, wanted)),
    }),
    operation({
      ...reading,
      path: "/app/:app_id/attempt/msg/:msg_id",
      query: attemptsQuery.extend({ endpoint_id: z.string().max(256).optional() }),
      names: HISTORY_NAMES,
      handle: ({ actor, params, query }) =>
        attemptPage(
          query,
          (wanted) =>
            attemptsOfEvent(parts, actor, params.msg_id, { ...wanted, webhook: query.endpoint_id }),
        ),
    }),
    operation({
      ...reading,
      path: "/app/:app_id/msg/:msg_id/attempt/:attempt_id",
      handle: async ({ actor, params }) =>
        attemptOut(
          await findAttempt(parts, actor, params.msg_id, withoutPrefix(params.attempt_id)),
        ),
    }),
    operation({
      method: "DELETE",
      path: "/app/:app_id/msg/:msg_id/attempt/:attempt_id/content",
      scope: "webhooks:manage",
      status: 204,
      async handle({ actor, params }) {
        const { webhook, deliveryId, number } = await findAttempt(
          parts,
          actor,
          params.msg_id,
          withoutPrefix(params.attempt_id),
        );
        await erasure.eraseAnswer(actor, webhook.id, deliveryId, number);
      },
    }),
    operation({
      ...reading,
      path: "/app/:app_id/endpoint/:endpoint_id/msg",
      query: statusQuery,
      names: HISTORY_NAMES,
      handle({ actor, params, query }) {
        const { status, with_content: withData } = query;
        const statuses = status && DELIVERY_STATUSES.filter((each) => STATUS_OF[each] === status);
        return historyPage(query, {
          read: (wanted) =>
            eventsSentTo(parts, actor, params.endpoint_id, { ...wanted, statuses, withData }),
          cursorOf: ({ cursor }) => cursor,
          render: ({ event, data, delivery, nextAttemptAt }) =>
            messageJson(event, data, withData, {
              ...statusOut(STATUS_OF[delivery.status]),
              ...nextAttemptOut(nextAttemptAt),
            }),
        });
      },
    }),
    operation({
      ...reading,
      path: "/app/:app_id/msg/:msg_id/endpoint",
      query: pageQuery,
      async handle({ actor, params, query }) {
        const types = typesShownTo(actor, await catalog.of(actor.orgId));
        const test = await findTest(parts, actor, params.msg_id);
        const outcomes: EventStatus[] = test
          ? [{ recipient: test.recipient, outcome: test.delivery }]
          : await statusesOfEvent(parts, actor, params.msg_id);
        const rows = await Promise.all(
          outcomes
            .filter(({ outcome, isPassedOver }) => outcome !== "not_subscribed" && !isPassedOver)
            .map(async (row) => ({ ...row, webhook: await outlineWebhook(parts, row.recipient) })),
        );
        const idOf = ({ webhook }: typeof rows[number]): string => webhook.id;
        return page(query, {
          order: "descending",
          read: (stretch) => Promise.resolve(stretchOf(rows, stretch, idOf)),
          cursorOf: idOf,
          view: (row) => ({
            ...endpointOut(row.webhook, types),
            metadata: undefined,
            ...outcomeOut(row, parts.clock.now()),
          }),
        });
      },
    }),
    operation({
      method: "POST",
      path: "/app/:app_id/msg/:msg_id/endpoint/:endpoint_id/resend",
      scope: "webhooks:manage",
      portal: "not read-only",
      status: 202,
      async handle({ actor, params }) {
        await resendEvent(parts, actor, params.endpoint_id, params.msg_id).catch((error) => {
          if (!(error instanceof ApiError) || error.code !== "events.erased") throw error;
          throw new ApiError(400, "missing_payload", "This message's payload has been erased.");
        });
        return {};
      },
    }),
  ];
}
