import { pageOf, pageQuery } from "../platform/http/paging.ts";
import { apiKeyInput, type ApiKeys, apiKeyView, newApiKeyView } from "./api_keys.ts";
import { type ApiRoute, route } from "./api_route.ts";
import { orgChange, orgInput, type Orgs, orgView, parseOrgId } from "./orgs.ts";

const scope = "org:manage";

export function accessRoutes(keys: ApiKeys, orgs: Orgs): ApiRoute[] {
  return [
    route({
      method: "POST",
      path: "/v1/api-keys",
      summary: "Create an API key",
      scope,
      body: apiKeyInput,
      status: 201,
      answer: newApiKeyView,
      handle: ({ actor, body }) => keys.create(actor, body),
    }),
    route({
      method: "GET",
      path: "/v1/api-keys",
      summary: "List API keys",
      scope,
      query: pageQuery,
      answer: pageOf(apiKeyView),
      handle: ({ actor, query }) => keys.list(actor, query),
    }),
    route({
      method: "DELETE",
      path: "/v1/api-keys/:id",
      summary: "Revoke an API key",
      scope,
      status: 204,
      handle: ({ actor, params }) => keys.revoke(actor, params.id),
    }),
    route({
      method: "POST",
      path: "/v1/orgs",
      summary: "Create an organisation (superadmin)",
      scope,
      body: orgInput,
      status: 201,
      answer: orgView,
      handle: ({ actor, body }) => orgs.create(actor, body),
    }),
    route({
      method: "GET",
      path: "/v1/orgs",
      summary: "List organisations (superadmin)",
      scope,
      query: pageQuery,
      answer: pageOf(orgView),
      handle: ({ actor, query }) => orgs.list(actor, query),
    }),
    route({
      method: "PATCH",
      path: "/v1/orgs/:id",
      summary: "Change an organisation (superadmin)",
      scope,
      body: orgChange,
      answer: orgView,
      handle: ({ actor, params, body }) => orgs.update(actor, parseOrgId(params.id), body),
    }),
  ];
}
