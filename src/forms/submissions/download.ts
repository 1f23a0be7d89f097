import { create as contentDisposition } from "content-disposition";
import type { Attachment } from "./content.ts";

/** A visitor's file, in a way that no browser will show or run. */
export function downloadResponse(
  { name, type, bytes }: Attachment & { bytes: Uint8Array<ArrayBuffer> },
): Response {
  return new Response(bytes, {
    headers: {
      "content-type": type,
      "content-disposition": contentDisposition(name),
      "x-content-type-options": "nosniff",
      "content-security-policy": "sandbox; default-src 'none'",
      "cache-control": "private, no-store",
    },
  });
}
