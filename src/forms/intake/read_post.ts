import { MIB } from "../../platform/bytes.ts";
import { type Clock, MINUTE, within } from "../../platform/clock.ts";
import { bodyChunks, cutOff, decodeBody, readBody, unreadable } from "../../platform/http/body.ts";
import { isJsonObject, parseJson, withExactNumbers } from "../../platform/http/json.ts";
import type { Share } from "./memory_budget.ts";
import { readMultipart } from "./multipart.ts";
import type { Post } from "./post.ts";

/** The limit on text, with room for escapes that triple its size. */
const MAX_TEXT_BODY = MIB;
/** Well past the limit on files, which lets a photo that is too large get an answer of its own. */
const MAX_MULTIPART_BODY = 32 * MIB;
/** A stalled or trickling upload must not keep its share of memory. */
const MAX_SILENCE = MINUTE;
const MAX_UPLOAD_TIME = 20 * MINUTE;

function mediaTypeOf(headers: Headers): string {
  return (headers.get("content-type") ?? "").split(";")[0]!.trim().toLowerCase();
}

export function hasJsonBody(headers: Headers): boolean {
  return mediaTypeOf(headers) === "application/json";
}

/** Fills `post` from the request. After a failure it holds what could be read. */
export async function readPost(
  request: Request,
  post: Post,
  share: Share,
  clock: Clock,
): Promise<void> {
  const { headers } = request;
  const type = mediaTypeOf(headers);
  if (type === "multipart/form-data") {
    const body = withoutStalls(bodyChunks(request, MAX_MULTIPART_BODY), clock);
    return await readMultipart(headers.get("content-type")!, body, post, share);
  }
  if (type !== "application/x-www-form-urlencoded" && !hasJsonBody(headers)) {
    throw unreadable(
      "Set Content-Type to application/json, application/x-www-form-urlencoded or multipart/form-data.",
    );
  }
  const text = decodeBody(await readBody(request, MAX_TEXT_BODY));
  if (hasJsonBody(headers)) readJson(text, post);
  else readUrlEncoded(text, post);
}

async function* withoutStalls(
  chunks: AsyncIterable<Uint8Array>,
  clock: Clock,
): AsyncIterable<Uint8Array> {
  const iterator = chunks[Symbol.asyncIterator]();
  const deadline = clock.now() + MAX_UPLOAD_TIME;
  while (true) {
    if (clock.now() >= deadline) throw cutOff();
    const next = await within(clock, MAX_SILENCE, iterator.next(), () => {
      throw cutOff();
    });
    if (next.done) return;
    yield next.value;
  }
}

function readUrlEncoded(text: string, post: Post): void {
  try {
    // `URLSearchParams` would put U+FFFD in place of each letter of another encoding.
    for (const [escapes] of text.matchAll(/(?:%[0-9a-f]{2})+/gi)) decodeURIComponent(escapes);
  } catch {
    throw unreadable(
      'The form was not sent in UTF-8. Add accept-charset="utf-8" to its <form> tag.',
    );
  }
  for (const [name, value] of new URLSearchParams(text)) post.addText(name, value);
}

function readJson(text: string, post: Post): void {
  const parsed = parseJson(text);
  if (!isJsonObject(parsed)) {
    throw unreadable("Send a JSON object with one property for each field.");
  }
  for (const [name, value] of Object.entries(withExactNumbers(parsed, text))) {
    for (const item of Array.isArray(value) ? value : [value]) {
      const source = typeof item === "string" ? item : JSON.stringify(item);
      if (typeof item !== "string" && /^[[{]/.test(source)) post.addNested(name);
      else if (item !== null) post.addText(name, source);
    }
  }
}
