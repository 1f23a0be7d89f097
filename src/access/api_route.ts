import type { z } from "zod";
import { KIB } from "../platform/bytes.ts";
import { invalidField, notFound } from "../platform/errors.ts";
import { type RequestBody, unreadable } from "../platform/http/body.ts";
import type { Tagged } from "../platform/http/entity_tags.ts";
import { isJsonObject, jsonResponse, parseJson, sortedJson } from "../platform/http/json.ts";
import { jsonInTurns } from "../platform/http/json_parts.ts";
import type { ReadPermit } from "../platform/http/read_permits.ts";
import { admitForOrg, type HttpApp, type HttpContext } from "../platform/http/server.ts";
import { idempotencyKeyOf, validate } from "../platform/http/validation.ts";
import { type Actor, requireScope } from "./actor.ts";
import type { Authenticate } from "./authenticate.ts";
import type { Scope } from "./grants.ts";
import type { Idempotency, RepeatableRequest } from "./idempotency/idempotency.ts";
import { admitPortal } from "./portal/open_routes.ts";

const DEFAULT_MAX_BYTES = 64 * KIB;
/** Has room for the longest uid. */
const MAX_PARAM_LENGTH = 300;

export type ParamNames<Path> = Path extends `${string}:${infer Name}/${infer Rest}`
  ? Name | ParamNames<Rest>
  : Path extends `${string}:${infer Name}` ? Name
  : never;

export interface Call<Path, Query, Body> {
  actor: Actor;
  /** Throws if the key has been revoked or has expired since the call began. */
  checkKey(): Promise<unknown>;
  /**
   * The permit that a reading request holds. A handler that waits for something gives it back
   * meanwhile.
   */
  permit: ReadPermit;
  params: Record<ParamNames<Path>, string>;
  query: Query;
  body: Body;
  /** The body as it was sent, and as parsed before its schema was applied. */
  source: { text: string; value: unknown };
  headers: Headers;
  /** The `If-Match` header, for a route that is `tagged`. */
  ifMatch: string | null;
}

/** A route of the API. Its schemas validate it, type it and document it. */
export interface ApiRoute<Path = string, Query = unknown, Body = unknown, Result = unknown> {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: Path;
  summary: string;
  scope: Scope;
  query?: z.ZodType<Query>;
  body?: z.ZodType<Body>;
  maxBytes?: number;
  /** For a body whose schema leaves most of it unchecked, and so may hold more than usual. */
  maxValues?: number;
  /** For a body too large to parse and check in one go. It must agree with `body`. */
  readBody?(bytes: Uint8Array): Promise<Body>;
  /** Request headers that it reads, with what they do. */
  headers?: Record<string, string>;
  /**
   * The handler's result is `Tagged`, and its `etag` is sent as the `ETag` header, not in the body.
   * A write also takes `If-Match`, which its handler must pass on to `assertUnchanged`.
   */
  tagged?: true;
  /** The HTTP status of a success, which is 200 unless given. */
  status?: 200 | 201 | 202 | 204;
  /** It answers 201 instead when the record is new. */
  mayCreate?: true;
  answer?: z.ZodType<Result>;
  /** What it answers, with 200, to a body that has `dry_run`. */
  dryRunAnswer?: z.ZodType;
  /** Media types, for an answer that is not JSON. */
  produces?: string[];
  /**
   * A `POST` that repeats its `Idempotency-Key` gets the first answer, unless this is false. What its
   * handler must not do twice goes in `once`.
   */
  keepsAnswer?: false;
  /** For an answer with parts that can be erased. They are not kept for a repeat, but read again. */
  erasable?: {
    strip(answer: NoInfer<Result>): NoInfer<Result>;
    restore(stripped: NoInfer<Result>, call: Call<Path, Query, Body>): Promise<NoInfer<Result>>;
  };
  handle(call: Call<Path, Query, Body>): Promise<NoInfer<Result> | Response>;
}

/** Checks a route against its own schemas, then forgets them so that routes fit in one list. */
export function route<Path extends string, Query, Body, Result = void>(
  definition: ApiRoute<Path, Query, Body, Result>,
): ApiRoute {
  return definition as ApiRoute;
}

export function keepsAnswer(route: Pick<ApiRoute, "method" | "keepsAnswer">): boolean {
  return route.method === "POST" && route.keepsAnswer !== false;
}

export function mountApi(
  app: HttpApp,
  authenticate: Authenticate,
  idempotency: Idempotency,
  routes: ApiRoute[],
): void {
  for (const route of routes) {
    app.on(route.method, route.path, async (c) => {
      const { headers } = c.req.raw;
      const checkKey = (): Promise<Actor> => authenticate(headers, route.scope);
      const caller = await checkKey();
      if (caller.portal) admitPortal(caller, route);
      else requireScope(caller, route.scope);
      const params = c.req.param();
      if (Object.values<string>(params).some((param) => param.length > MAX_PARAM_LENGTH)) {
        throw notFound("record");
      }
      if (!route.query && route.method !== "GET") refuseQuery(c, route);
      const query = route.query && validate(route.query, queryOf(c));
      await admitForOrg(c, caller.orgId);
      const source = await readSource(c.get("body"), route);
      // A body can be held open, and a read can wait, until its key is revoked, has expired or has
      // lost a site.
      const actor = await checkKey();
      const body = route.readBody ? source.value : route.body && validate(route.body, source.value);
      const permit = c.get("permit");
      const ifMatch = headers.get("if-match");
      const call = { actor, checkKey, permit, params, query, body, source, headers, ifMatch };
      const repeatable = repeatableOf(route, call);
      if (repeatable === null) return await respond(route, call);
      return await idempotency.answer(
        actor,
        repeatable,
        (actor) => respond(route, { ...call, actor }),
      );
    });
  }
}

type AnyCall = Parameters<ApiRoute["handle"]>[0];

/** Null for a request that is simply run. A dry run does nothing, and so does not use up its key. */
function repeatableOf(route: ApiRoute, call: AnyCall): RepeatableRequest | null {
  const key = keepsAnswer(route) ? idempotencyKeyOf(call.headers) : null;
  if (key === null || (isJsonObject(call.body) && call.body.dry_run === true)) return null;
  const { path, erasable } = route;
  return {
    key,
    address: JSON.stringify([path, call.params]),
    content: sortedJson([call.query ?? null, call.source.value ?? null]),
    erasable: erasable && {
      strip: erasable.strip,
      restore: (stripped) => erasable.restore(stripped, call),
    },
  };
}

async function respond(route: ApiRoute, call: AnyCall): Promise<Response> {
  const answer = await route.handle(call);
  if (answer instanceof Response) return answer;
  const status = route.status ?? 200;
  if (status === 204) return new Response(null, { status });
  if (!route.tagged) return jsonResponse(await jsonInTurns(answer), status);
  const { etag, ...record } = answer as Tagged<object>;
  const response = jsonResponse(await jsonInTurns(record), status);
  response.headers.set("etag", etag);
  return response;
}

/** A write must not go ahead without an option that was misplaced, such as `?dry_run=true`. */
function refuseQuery(c: HttpContext, route: ApiRoute): void {
  const [name] = Object.keys(c.req.query());
  if (name === undefined) return;
  const advice = route.body ? " Its options go in the JSON body." : "";
  throw invalidField(name, "unknown_property", `This request takes no query parameters.${advice}`);
}

/** A blank parameter counts as absent, and a repeated one as a comma-separated list. */
export function queryOf(c: HttpContext): Record<string, string> {
  const pairs = Object.entries(c.req.queries()).map(([name, values]) => [name, values?.join(",")]);
  return Object.fromEntries(pairs.filter(([, value]) => value !== ""));
}

/** The body is JSON whatever its `Content-Type`, which `curl -d` gets wrong by default. */
async function readSource(
  body: RequestBody,
  route: ApiRoute,
): Promise<{ text: string; value: unknown }> {
  if (!route.body) return { text: "", value: undefined };
  const { maxBytes = DEFAULT_MAX_BYTES, readBody } = route;
  if (readBody) return { text: "", value: await readBody(await body.bytes(maxBytes)) };
  const text = await body.text(maxBytes);
  if (text.trim() !== "") return { text, value: parseJson(text, route.maxValues) };
  if (route.method === "POST" && route.body.safeParse({}).success) return { text: "{}", value: {} };
  throw unreadable("The request has no body. Send a JSON object.");
}
