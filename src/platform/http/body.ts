import { concatBytes, readableSize } from "../bytes.ts";
import { ApiError, tooLarge } from "../errors.ts";

export function unreadable(message: string): ApiError {
  return new ApiError(400, "unreadable_body", message);
}

export function cutOff(): ApiError {
  return unreadable("The request was cut off before its end. Send it again.");
}

function overLimit(maxBytes: number): ApiError {
  return tooLarge(`The request body is over the limit of ${readableSize(maxBytes)}. Send less.`);
}

/** The body as it arrives, refused as soon as it is known to pass `maxBytes`. */
export async function* bodyChunks(request: Request, maxBytes: number): AsyncIterable<Uint8Array> {
  if (Number(request.headers.get("content-length")) > maxBytes) throw overLimit(maxBytes);
  let size = 0;
  try {
    // Cancelling would reset the connection before the refusal could be read.
    for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
      if ((size += chunk.length) > maxBytes) break;
      yield chunk;
    }
  } catch {
    throw cutOff();
  }
  if (size > maxBytes) throw overLimit(maxBytes);
}

export async function readBody(request: Request, maxBytes: number): Promise<Uint8Array> {
  const { headers } = request;
  const declared = headers.has("transfer-encoding") ? null : headers.get("content-length");
  if (declared === null || !(Number(declared) <= maxBytes)) {
    return concatBytes(await Array.fromAsync(bodyChunks(request, maxBytes)));
  }
  // The server holds a client to the length it declared, and one read is far cheaper than a stream.
  return await request.bytes().catch(() => Promise.reject(cutOff()));
}

const utf8 = new TextDecoder("utf-8", { fatal: true });

export function decodeBody(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw unreadable("The request body is not UTF-8. Save or send it as UTF-8.");
  }
}
