import type { JSX } from "@hono/hono/jsx/jsx-runtime";

/** Markup in which all text has been escaped. */
export type Html = JSX.Element;

export async function htmlResponse(
  page: Html,
  status: number,
  headers: HeadersInit,
): Promise<Response> {
  const response = new Response(`<!doctype html>${await (await page).toString()}`, {
    status,
    headers,
  });
  response.headers.set("content-type", "text/html; charset=utf-8");
  return response;
}
