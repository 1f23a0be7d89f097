import type { Actor } from "../access/actor.ts";
import { type ApiRoute, route } from "../access/api_route.ts";
import { jsonResponse } from "../platform/http/json.ts";
import { pageOf, pageQuery, slicePage } from "../platform/http/paging.ts";
import type { Interventions } from "./interventions/interventions.ts";
import { restoreAnswers, stripAnswers } from "./interventions/repeated_answers.ts";
import type { Replays } from "./interventions/replays.ts";
import {
  periodInput,
  redeliveryView,
  replayCount,
  replayInput,
  replayView,
  testInput,
} from "./interventions/schemas.ts";
import {
  newWebhookView,
  rotationInput,
  rotationView,
  savedWebhookView,
  webhookChange,
  webhookInput,
  webhookView,
} from "./managing/schemas.ts";
import type { Webhooks } from "./managing/webhooks.ts";
import type { Deliveries } from "./tracing/deliveries.ts";
import {
  deliveriesQuery,
  deliveryDetail,
  type DeliveryView,
  deliveryView,
  eventDeliveryView,
} from "./tracing/schemas.ts";
import type { Erasure } from "./upkeep/erasure.ts";

const scope = "webhooks:manage";

interface Services {
  webhooks: Webhooks;
  deliveries: Deliveries;
  interventions: Interventions;
  replays: Replays;
  erasure: Erasure;
}

export function webhookRoutes(
  { webhooks, deliveries, interventions, replays, erasure }: Services,
): ApiRoute[] {
  // Keeps receivers' answers out of the responses that are stored for an `Idempotency-Key`.
  const erasable = {
    strip: stripAnswers,
    restore: async (
      stripped: DeliveryView,
      { actor, params }: { actor: Actor; params: { id: string } },
    ): Promise<DeliveryView> =>
      restoreAnswers(stripped, await deliveries.get(actor, params.id, stripped.id)),
  };
  return [
    route({
      method: "POST",
      path: "/v1/webhooks",
      summary: "Create a webhook",
      scope,
      body: webhookInput,
      status: 201,
      answer: newWebhookView,
      handle: ({ actor, body }) => webhooks.create(actor, body),
    }),
    route({
      method: "GET",
      path: "/v1/webhooks",
      summary: "List webhooks",
      scope,
      query: pageQuery,
      answer: pageOf(webhookView),
      handle: ({ actor, query }) => webhooks.page(actor, query),
    }),
    route({
      method: "GET",
      path: "/v1/webhooks/:id",
      summary: "Read a webhook and how far it has come",
      scope,
      tagged: true,
      answer: webhookView,
      handle: ({ actor, params }) => webhooks.get(actor, params.id),
    }),
    route({
      method: "PATCH",
      path: "/v1/webhooks/:id",
      summary: "Change a webhook",
      scope,
      body: webhookChange,
      tagged: true,
      answer: savedWebhookView,
      handle: ({ actor, params, body, ifMatch }) =>
        webhooks.update(actor, params.id, body, ifMatch),
    }),
    route({
      method: "DELETE",
      path: "/v1/webhooks/:id",
      summary: "Delete a webhook",
      scope,
      status: 204,
      handle: ({ actor, params }) => webhooks.delete(actor, params.id),
    }),
    route({
      method: "POST",
      path: "/v1/webhooks/:id/test",
      summary: "Send a test now",
      scope,
      body: testInput,
      answer: deliveryView,
      handle: ({ actor, params, body }) => interventions.test(actor, params.id, body.type),
    }),
    route({
      method: "POST",
      path: "/v1/webhooks/:id/rotate-secret",
      summary: "Replace the signing secret",
      scope,
      body: rotationInput,
      answer: rotationView,
      handle: ({ actor, params, body }) =>
        webhooks.rotateSecret(actor, params.id, body.overlap_hours, body.secret),
    }),
    route({
      method: "POST",
      path: "/v1/webhooks/:id/resume",
      summary: "Reactivate a webhook and try its waiting event now",
      scope,
      answer: webhookView,
      handle: ({ actor, params }) => webhooks.resume(actor, params.id),
    }),
    route({
      method: "POST",
      path: "/v1/webhooks/:id/replay",
      summary: "Send a webhook's events again from a time or a cursor",
      scope,
      body: replayInput,
      status: 202,
      answer: replayView,
      dryRunAnswer: replayCount,
      handle: async ({ actor, params, body }) =>
        body.dry_run
          ? jsonResponse(
            JSON.stringify(await replays.count(actor, params.id, body)),
            200,
          )
          : replays.start(actor, params.id, body),
    }),
    route({
      method: "DELETE",
      path: "/v1/webhooks/:id/replay",
      summary: "Cancel what is left of a replay",
      scope,
      answer: webhookView,
      handle: ({ actor, params }) => replays.cancel(actor, params.id),
    }),
    route({
      method: "POST",
      path: "/v1/webhooks/:id/redeliver-failed",
      summary: "Send the failed deliveries again",
      scope,
      body: periodInput,
      status: 202,
      answer: redeliveryView,
      handle: ({ actor, params, body }) => interventions.redeliverFailed(actor, params.id, body),
    }),
    route({
      method: "GET",
      path: "/v1/webhooks/:id/deliveries",
      summary: "List deliveries, newest first",
      scope,
      query: deliveriesQuery,
      answer: pageOf(deliveryView),
      handle: ({ actor, params, query }) => deliveries.list(actor, params.id, query),
    }),
    route({
      method: "GET",
      path: "/v1/webhooks/:id/deliveries/:delivery_id",
      summary: "Read a delivery, with its request",
      scope,
      answer: deliveryDetail,
      handle: ({ actor, params }) => deliveries.get(actor, params.id, params.delivery_id),
    }),
    route({
      method: "POST",
      path: "/v1/webhooks/:id/deliveries/:delivery_id/redeliver",
      summary: "Send a delivery again",
      scope,
      status: 202,
      answer: deliveryView,
      erasable,
      handle: ({ actor, params }) => interventions.redeliver(actor, params.id, params.delivery_id),
    }),
    route({
      method: "POST",
      path: "/v1/webhooks/:id/deliveries/:delivery_id/skip",
      summary: "Skip a delivery that is pending or being retried",
      scope,
      answer: deliveryView,
      erasable,
      handle: ({ actor, params }) => interventions.skip(actor, params.id, params.delivery_id),
    }),
    route({
      method: "GET",
      path: "/v1/webhook-events/:id/deliveries",
      summary: "See what became of an event at each webhook",
      scope,
      query: pageQuery,
      answer: pageOf(eventDeliveryView),
      handle: async ({ actor, params, query }) =>
        slicePage(await deliveries.ofEvent(actor, params.id), query, (row) => row.webhook_id),
    }),
    route({
      method: "DELETE",
      path: "/v1/webhook-events/:id/data",
      summary: "Erase an event's data and the answers stored for it",
      scope,
      status: 204,
      handle: ({ actor, params }) => erasure.eraseEvent(actor, params.id),
    }),
  ];
}
