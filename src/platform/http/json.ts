import { ApiError } from "../errors.ts";
import { unreadable } from "./body.ts";

const MAX_DEPTH = 64;

export type JsonObject = Record<string, unknown>;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function parseJson(text: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw unreadable(`The request body is not valid JSON: ${(error as Error).message}.`);
  }
  if (nestsDeeperThan(value, MAX_DEPTH)) {
    throw new ApiError(422, "too_deep", `JSON may nest at most ${MAX_DEPTH} deep. Flatten it.`);
  }
  return value;
}

function nestsDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth === 0 || Object.values(value).some((item) => nestsDeeperThan(item, depth - 1));
}

/** Finds every number but a plain integer of up to 15 digits, and some text that looks like one. */
const MAYBE_INEXACT = /(?:^|[:,[])\s*(?:-0|-?\d{16}|-?\d+[.eE])/;

// V8 has both of these, and TypeScript's library does not describe them yet.
type Reviver = (key: string, value: unknown, context: { source: string }) => unknown;
const sourceJson = JSON as unknown as {
  parse(text: string, reviver: Reviver): unknown;
  rawJSON(text: string): unknown;
};

/**
 * The same value as `parsed`, except that `JSON.stringify` writes each number with the digits it
 * has in `text`. A double would round a 19-digit id and turn `1.10` into `1.1`.
 */
export function withExactNumbers<T>(parsed: T, text: string): T {
  // Most bodies lose nothing, and a reviver is several times slower.
  if (!MAYBE_INEXACT.test(text) || JSON.stringify(parsed) === text) return parsed;
  return sourceJson.parse(
    text,
    (_key, value, { source }) => typeof value === "number" ? sourceJson.rawJSON(source) : value,
  ) as T;
}

/** An answer whose JSON is already written. */
export function jsonResponse(json: string, status: number): Response {
  return new Response(json, { status, headers: { "content-type": "application/json" } });
}
