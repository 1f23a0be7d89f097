import type { z } from "zod";
import { KIB } from "../platform/bytes.ts";
import { notFound } from "../platform/errors.ts";
import { decodeBody, readBody, unreadable } from "../platform/http/body.ts";
import { parseJson } from "../platform/http/json.ts";
import type { HttpApp, HttpContext } from "../platform/http/server.ts";
import { validate } from "../platform/http/validation.ts";
import { type Actor, requireScope } from "./actor.ts";
import type { Authenticate } from "./authenticate.ts";
import type { Scope } from "./grants.ts";

const DEFAULT_MAX_BYTES = 64 * KIB;
const MAX_PARAM_LENGTH = 200;

type ParamNames<Path> = Path extends `${string}:${infer Name}/${infer Rest}`
  ? Name | ParamNames<Rest>
  : Path extends `${string}:${infer Name}` ? Name
  : never;

export interface Call<Path, Query, Body> {
  actor: Actor;
  /** Throws if the key has been revoked or has expired since the call began. */
  checkKey(): Promise<unknown>;
  params: Record<ParamNames<Path>, string>;
  query: Query;
  body: Body;
  /** The body as it was sent, and as parsed before its schema was applied. */
  source: { text: string; value: unknown };
  headers: Headers;
}

/** A route of the API. Its schemas validate it, type it and document it. */
export interface ApiRoute<Path = string, Query = unknown, Body = unknown, Answer = unknown> {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: Path;
  summary: string;
  scope: Scope;
  query?: z.ZodType<Query>;
  body?: z.ZodType<Body>;
  maxBytes?: number;
  /** Request headers that it reads, with what they do. */
  headers?: Record<string, string>;
  /** Of a success; 200 unless given. */
  status?: 200 | 201 | 202 | 204;
  answer?: z.ZodType<Answer>;
  /** Media types, for an answer that is not JSON. */
  produces?: string[];
  handle(call: Call<Path, Query, Body>): Promise<NoInfer<Answer> | Response>;
}

/** Checks a route against its own schemas, then forgets them so that routes fit in one list. */
export function route<Path extends string, Query, Body, Answer = void>(
  definition: ApiRoute<Path, Query, Body, Answer>,
): ApiRoute {
  return definition as ApiRoute;
}

export function mountApi(app: HttpApp, authenticate: Authenticate, routes: ApiRoute[]): void {
  for (const route of routes) {
    app.on(route.method, route.path, async (c) => {
      const { headers } = c.req.raw;
      const checkKey = (): Promise<Actor> => authenticate(headers);
      const actor = await checkKey();
      requireScope(actor, route.scope);
      const params = c.req.param();
      if (Object.values<string>(params).some((param) => param.length > MAX_PARAM_LENGTH)) {
        throw notFound("record");
      }
      const query = route.query && validate(route.query, queryOf(c));
      const source = await readSource(c.req.raw, route);
      const body = route.body && validate(route.body, source.value);
      const answer = await route.handle({ actor, checkKey, params, query, body, source, headers });
      if (answer instanceof Response) return answer;
      const status = route.status ?? 200;
      return status === 204 ? new Response(null, { status }) : Response.json(answer, { status });
    });
  }
}

/** A blank parameter counts as absent, and a repeated one as a comma-separated list. */
function queryOf(c: HttpContext): Record<string, string> {
  const pairs = Object.entries(c.req.queries()).map(([name, values]) => [name, values?.join(",")]);
  return Object.fromEntries(pairs.filter(([, value]) => value !== ""));
}

/** The body is JSON whatever its `Content-Type`, which `curl -d` gets wrong by default. */
async function readSource(
  request: Request,
  route: ApiRoute,
): Promise<{ text: string; value: unknown }> {
  if (!route.body) return { text: "", value: undefined };
  const text = decodeBody(await readBody(request, route.maxBytes ?? DEFAULT_MAX_BYTES));
  if (text.trim() !== "") return { text, value: parseJson(text) };
  if (route.method === "POST" && route.body.safeParse({}).success) return { text: "{}", value: {} };
  throw unreadable("The request has no body. Send a JSON object.");
}
