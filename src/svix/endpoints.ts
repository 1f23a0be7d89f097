import { z } from "zod";
import type { Actor } from "../access/actor.ts";
import { typesShownTo } from "../events/visibility.ts";
import { HOUR, SECOND } from "../platform/clock.ts";
import { ApiError, invalidField } from "../platform/errors.ts";
import { isWebhookId } from "../webhooks/managing/names.ts";
import type { WebhookOutline } from "../webhooks/managing/schemas.ts";
import { MAX_OVERLAP_HOURS } from "../webhooks/sending/signing.ts";
import {
  AS_ENDPOINT,
  changeOf,
  type EndpointIn,
  endpointIn,
  type EndpointOut,
  endpointOut,
  type EndpointUpdate,
  endpointUpdate,
  newWebhookOf,
  secretIn,
  withBlanks,
} from "./endpoint_shape.ts";
import { createdOrFound, type Operation, operation } from "./operation.ts";
import { orderedPageQuery, page, stretchOf } from "./paging.ts";
import type { SvixParts } from "./parts.ts";

const SECONDS_PER_HOUR = HOUR / SECOND;

const scope = "webhooks:manage";
const path = "/app/:app_id/endpoint/:endpoint_id";
const names = { events: "eventTypes" };

/** Python's 2.x client fails on the empty answer that the contract gives to a rotation. */
function readsRotatedSecret(headers: Headers): boolean {
  return Number(/^svix-libs\/(\d+)\./.exec(headers.get("user-agent") ?? "")?.[1]) >= 2;
}

export function endpointOperations({ webhooks, registry, catalog }: SvixParts): Operation[] {
  async function show(actor: Actor, webhook: WebhookOutline): Promise<EndpointOut> {
    return endpointOut(webhook, typesShownTo(actor, await catalog.of(actor.orgId)));
  }

  async function create(actor: Actor, body: EndpointIn): Promise<EndpointOut> {
    const options = { ...AS_ENDPOINT, status: body.disabled ? "disabled" : "active" } as const;
    return await show(actor, await webhooks.create(actor, newWebhookOf(actor, body), options));
  }

  async function update(
    actor: Actor,
    name: string,
    body: Partial<EndpointUpdate>,
  ): Promise<EndpointOut> {
    const current = await webhooks.get(actor, name);
    const change = changeOf(body, await show(actor, current));
    return await show(actor, await webhooks.update(actor, current.id, change, null, AS_ENDPOINT));
  }

  return [
    operation({
      method: "GET",
      path: "/app/:app_id/endpoint",
      scope,
      portal: "any link",
      query: orderedPageQuery,
      async handle({ actor, query }) {
        const all = await webhooks.list(actor);
        const types = typesShownTo(actor, await catalog.of(actor.orgId));
        return page<WebhookOutline>(query, {
          order: "descending",
          read(stretch) {
            const cursor = all.find((each) => each.imported_id === stretch.cursor)?.id ??
              stretch.cursor;
            if (cursor !== undefined && !isWebhookId(cursor)) {
              const message = "Use an iterator from this list.";
              throw invalidField("query.iterator", "invalid_cursor", message);
            }
            return Promise.resolve(stretchOf(all, { ...stretch, cursor }, ({ id }) => id));
          },
          cursorOf: ({ id }) => id,
          view: (webhook) => endpointOut(webhook, types),
        });
      },
    }),
    operation({
      method: "POST",
      path: "/app/:app_id/endpoint",
      scope,
      portal: "not read-only",
      body: endpointIn,
      names,
      status: 201,
      handle: ({ actor, body }) => create(actor, body),
    }),
    operation({
      method: "GET",
      path,
      scope,
      portal: "any link",
      handle: async ({ actor, params }) =>
        show(actor, await webhooks.get(actor, params.endpoint_id)),
    }),
    operation({
      method: "PUT",
      path,
      scope,
      portal: "not read-only",
      body: endpointUpdate,
      names,
      async handle({ actor, params: { endpoint_id: name }, body }) {
        const replace = (): Promise<EndpointOut> => update(actor, name, withBlanks(body));
        try {
          return await replace();
        } catch (error) {
          if (!(error instanceof ApiError) || error.status !== 404) throw error;
        }
        try {
          return createdOrFound(await create(actor, body), true);
        } catch (error) {
          // Another request has just made it.
          const isTaken = error instanceof ApiError && error.code === "webhooks.uid_taken";
          if (isTaken && body.uid === name) return await replace();
          throw error;
        }
      },
    }),
    operation({
      method: "PATCH",
      path,
      scope,
      portal: "not read-only",
      body: endpointUpdate.partial(),
      names,
      handle: ({ actor, params, body }) => update(actor, params.endpoint_id, body),
    }),
    operation({
      method: "DELETE",
      path,
      scope,
      portal: "not read-only",
      status: 204,
      handle: ({ actor, params }) => webhooks.delete(actor, params.endpoint_id),
    }),
    operation({
      method: "GET",
      path: `${path}/headers`,
      scope,
      portal: "any link",
      async handle({ actor, params }) {
        const { values, hidden } = await webhooks.headersOf(actor, params.endpoint_id);
        return { headers: values, sensitive: hidden };
      },
    }),
    operation({
      method: "PUT",
      path: `${path}/headers`,
      scope,
      portal: "not read-only",
      body: z.object({ headers: z.record(z.string(), z.string()) }),
      status: 204,
      handle: ({ actor, params, body }) =>
        webhooks.replaceHeaders(actor, params.endpoint_id, body.headers),
    }),
    operation({
      method: "PATCH",
      path: `${path}/headers`,
      scope,
      portal: "not read-only",
      body: z.object({
        headers: z.record(z.string(), z.string().nullable()),
        // For clients whose language cannot put a null in a map.
        deleteHeaders: z.array(z.string()).nullish(),
      }),
      status: 204,
      handle: ({ actor, params, body }) =>
        webhooks.patchHeaders(actor, params.endpoint_id, {
          ...Object.fromEntries(body.deleteHeaders?.map((name) => [name, null]) ?? []),
          ...body.headers,
        }),
    }),
    operation({
      method: "GET",
      path: `${path}/secret`,
      scope,
      portal: "not read-only",
      handle: async ({ actor, params }) => ({
        key: await webhooks.secretOf(actor, params.endpoint_id),
      }),
    }),
    operation({
      method: "POST",
      path: `${path}/secret/rotate`,
      scope,
      portal: "not read-only",
      body: z.object({
        key: secretIn,
        gracePeriodSeconds: z.int().min(0).max(MAX_OVERLAP_HOURS * SECONDS_PER_HOUR).nullish(),
      }),
      status: 204,
      async handle({ actor, params, headers, body: { key, gracePeriodSeconds: grace } }) {
        const { webhook } = await registry.find(actor, params.endpoint_id);
        if (!key && !webhook.isSecretReadable) {
          const message = "This webhook's secret cannot be read back, so nobody would learn the " +
            "new one. Give a key, or rotate it through Postern's own API or console.";
          throw invalidField("key", "required", message);
        }
        const hours = typeof grace === "number" ? grace / SECONDS_PER_HOUR : 24;
        const { secret } = await webhooks.rotateSecret(actor, webhook.id, hours, key);
        if (readsRotatedSecret(headers)) return Response.json({ key: secret });
      },
    }),
  ];
}
