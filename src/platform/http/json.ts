import { Buffer } from "node:buffer";
import { MIB, toBytes } from "../bytes.ts";
import { ApiError, tooLarge } from "../errors.ts";
import { unreadable } from "./body.ts";
import { closingQuote } from "./json_source.ts";

const MAX_DEPTH = 64;
/** More than any body but an event needs. Parsing and checking take time for each value. */
export const MAX_VALUES = 20_000;

export type JsonObject = Record<string, unknown>;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT, SPACE] = toBytes(
  '"\\,[]{} ',
);

/** Follows the shape of JSON without building its values. It does not check the syntax. */
export class JsonScanner {
  depth = 0;
  deepest = 0;
  values = 1;
  #inString = false;
  #escaped = false;
  #justOpened = false;

  /** Takes the next character code, or the next byte of UTF-8. */
  read(code: number): void {
    if (this.#inString) {
      this.#inString = this.#escaped || code !== QUOTE;
      this.#escaped = !this.#escaped && code === BACKSLASH;
    } else if (code > SPACE!) {
      const closes = code === CLOSE_LIST || code === CLOSE_OBJECT;
      if (code === COMMA || (this.#justOpened && !closes)) this.values++;
      this.#justOpened = code === OPEN_LIST || code === OPEN_OBJECT;
      this.#inString = code === QUOTE;
      if (this.#justOpened) this.deepest = Math.max(this.deepest, ++this.depth);
      else if (closes) this.depth--;
    }
  }
}

export function shapeOf(text: string): { deepest: number; values: number } {
  const scanner = new JsonScanner();
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    scanner.read(code);
    if (code !== QUOTE) continue;
    // Most of a document is inside its strings, and searching for their ends is far quicker.
    at = closingQuote(text, at);
    scanner.read(QUOTE);
  }
  return scanner;
}

/** The limits are checked first, because `JSON.parse` cannot be stopped. */
export function parseJson(
  text: string,
  maxValues = MAX_VALUES,
  what = "The request body",
  maxDepth = MAX_DEPTH,
): unknown {
  const { deepest, values } = shapeOf(text);
  if (deepest > maxDepth) {
    throw new ApiError(422, "too_deep", `JSON may nest at most ${maxDepth} deep. Flatten it.`);
  }
  if (values > maxValues) throw tooLarge(`${what} has over ${maxValues} values. Send less.`);
  try {
    return JSON.parse(text);
  } catch (error) {
    throw unreadable(`${what} is not valid JSON: ${(error as Error).message}.`);
  }
}

/**
 * In a list or an object, it finds every number but a plain integer of up to 15 digits, and some text
 * that looks like one.
 */
const MAYBE_INEXACT = /[:,[]\s*(?:-0|-?\d{16}|-?\d+[.eE])/;

/** Text, which is matched only to step over it, or a number that `MAYBE_INEXACT` describes. */
const TEXT_OR_ODD_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d+[.eE][-+.\deE]*|-?\d{16,}|-0/g;

// V8 has this, and TypeScript's library does not describe it yet.
const { rawJSON, isRawJSON } = JSON as unknown as {
  rawJSON(text: string): unknown;
  isRawJSON(value: unknown): boolean;
};

/**
 * The same value as `parsed`, except that `JSON.stringify` writes each number with the digits it
 * has in `text`. A double would round a 19-digit id and turn `1.10` into `1.1`.
 */
export function withExactNumbers<T>(parsed: T, text: string): T {
  if (typeof parsed !== "number" && !MAYBE_INEXACT.test(text)) return parsed;
  // A reviver could do this alone, but takes several times as long.
  const quoted = text.replace(
    TEXT_OR_ODD_NUMBER,
    (token) => token[0] === '"' || String(Number(token)) === token ? token : `"${token}"`,
  );
  return quoted === text ? parsed : unquoted(JSON.parse(quoted), parsed) as T;
}

/** Changes `quoted`: wherever it has text and `parsed` has a number, that text is the number. */
function unquoted(quoted: unknown, parsed: unknown): unknown {
  if (typeof quoted === "string" && typeof parsed === "number") return rawJSON(quoted);
  if (Array.isArray(quoted)) {
    quoted.forEach((item, at) => quoted[at] = unquoted(item, (parsed as unknown[])[at]));
  } else if (isJsonObject(quoted)) {
    for (const name in quoted) quoted[name] = unquoted(quoted[name], (parsed as JsonObject)[name]);
  }
  return quoted;
}

/** JSON on one line, with the fewest escapes and no repeated keys. Numbers keep their digits. */
export function compactJson(text: string): string {
  return JSON.stringify(withExactNumbers(JSON.parse(text), text));
}

/** The same text for parsed values that differ only in the order of their keys. */
export function sortedJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(sortedJson).join(",")}]`;
  if (!isJsonObject(value) || isRawJSON(value)) return JSON.stringify(value);
  const members = Object.keys(value).sort()
    .map((name) => `${JSON.stringify(name)}:${sortedJson(value[name])}`);
  return `{${members.join(",")}}`;
}

/** Indented for people, unless it is so deep and long that the indentation would be megabytes. */
export function readableJson(value: unknown): string {
  const compact = JSON.stringify(value);
  const { deepest, values } = shapeOf(compact);
  return deepest * values > MIB / 4 ? compact : JSON.stringify(value, null, 2);
}

/** An answer whose JSON is already written. */
export function jsonResponse(json: string | Uint8Array<ArrayBuffer>, status: number): Response {
  // With its length known, a short answer goes out without being looked at again.
  const length = String(Buffer.byteLength(json));
  const headers = { "content-type": "application/json", "content-length": length };
  return new Response(json, { status, headers });
}
