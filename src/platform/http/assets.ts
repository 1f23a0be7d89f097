import { etag } from "@hono/hono/etag";
import { sha256 } from "../sealing.ts";
import type { HttpApp } from "./server.ts";

const TYPES: Record<string, string> = {
  css: "text/css; charset=utf-8",
  js: "text/javascript; charset=utf-8",
  svg: "image/svg+xml",
};

/** Serves a file that is embedded in the program. Browsers ask again after five minutes. */
export function serveAsset(app: HttpApp, path: string, text: string): void {
  const headers = {
    "content-type": TYPES[path.slice(path.lastIndexOf(".") + 1)]!,
    "cache-control": "public, max-age=300",
    "etag": `"${sha256(text)}"`,
    "x-content-type-options": "nosniff",
    "access-control-allow-origin": "*",
  };
  app.get(path, etag(), (c) => c.body(text, 200, headers));
}
