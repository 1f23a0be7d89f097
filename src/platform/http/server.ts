import { type Context, Hono } from "@hono/hono";
import type { Clock } from "../clock.ts";
import { ApiError } from "../errors.ts";
import { errorFields, type Logger } from "../log.ts";

export interface HttpEnv {
  Bindings: { remoteAddr: Deno.Addr };
  Variables: { requestId: string };
}

export type HttpApp = Hono<HttpEnv>;
export type HttpContext = Context<HttpEnv>;

/** A router that logs each request under an id and answers every failure in the error format. */
export function createHttpApp({ clock, log }: { clock: Clock; log: Logger }): HttpApp {
  const app = new Hono<HttpEnv>();
  app.use(async (c, next) => {
    const started = clock.now();
    const requestId = crypto.randomUUID();
    c.set("requestId", requestId);
    await next();
    c.res.headers.set("x-request-id", requestId);
    const { method, path } = c.req;
    const ms = clock.now() - started;
    log.info("request", { request_id: requestId, method, path, status: c.res.status, ms });
  });
  app.notFound((c) => {
    const message = `Nothing answers ${c.req.method} at this address. Check the method and path.`;
    return errorResponse(new ApiError(404, "not_found", message));
  });
  app.onError((error, c) => errorResponse(toApiError(error, c.get("requestId"), log)));
  return app;
}

/** What the caller may be told of an error. The service's own faults are logged in full. */
export function toApiError(error: unknown, requestId: string, log: Logger): ApiError {
  if (error instanceof ApiError && error.status < 500) return error;
  log.error("request failed", { request_id: requestId, ...errorFields(error) });
  if (error instanceof ApiError) return error;
  return new ApiError(500, "internal", `The service failed. Its log has more under ${requestId}.`);
}

export function errorResponse(error: ApiError): Response {
  const { status, code, message, fields, retryAfterSeconds } = error;
  const headers = new Headers();
  if (retryAfterSeconds !== undefined) headers.set("retry-after", String(retryAfterSeconds));
  if (status === 401) headers.set("www-authenticate", "Bearer");
  return Response.json({ error: { code, message, fields } }, { status, headers });
}
