// A custom header's value is never shown, unless it was saved as readable, as Svix's API does. A
// webhook's `openHeaders` lists the readable ones by name.
import { invalidField } from "../../platform/errors.ts";
import type { CustomHeaders } from "../../platform/outbound/custom_headers.ts";
import { SVIX_HEADERS } from "../sending/send.ts";

/** Even a readable header stays hidden if its name suggests a credential. */
const CREDENTIAL = /auth|token|secret|api[-_]?key|password|cookie/i;

export interface ShownHeaders {
  values: Record<string, string>;
  /** The names of the headers whose values are not shown. */
  hidden: string[];
}

export function showHeaders(headers: CustomHeaders, readable: string[]): ShownHeaders {
  const isShown = (name: string): boolean =>
    readable.includes(name.toLowerCase()) && !CREDENTIAL.test(name);
  return {
    values: Object.fromEntries(headers.filter(([name]) => isShown(name))),
    hidden: headers.map(([name]) => name).filter((name) => !isShown(name)),
  };
}

/** The names of the readable headers after a save. A blank value leaves its header as it was. */
export function readableNamesAfter(
  before: string[],
  given: Record<string, string> | null | undefined,
  isGivenReadable: boolean,
): string[] {
  if (given === undefined) return before;
  return Object.entries(given ?? {})
    .filter(([name, value]) => value === "" ? before.includes(name.toLowerCase()) : isGivenReadable)
    .map(([name]) => name.toLowerCase());
}

/** Turns the saved headers into the input of a save, in which only readable ones have a value. */
export function savedAsInput(saved: CustomHeaders, readable: string[]): Record<string, string> {
  return Object.fromEntries(
    saved.map(([name, value]) => [name, readable.includes(name.toLowerCase()) ? value : ""]),
  );
}

/** Turns a patch into the input of a save. Null removes a header, and unnamed ones are kept. */
export function patchAsInput(
  saved: CustomHeaders,
  patch: Record<string, string | null>,
): Record<string, string> {
  const named = new Set(Object.keys(patch).map((name) => name.toLowerCase()));
  return Object.fromEntries([
    ...saved.filter(([name]) => !named.has(name.toLowerCase())).map(([name]) => [name, ""]),
    ...Object.entries(patch).filter(([, value]) => value !== null),
  ]);
}

export function assertNoSvixHeader(headers: CustomHeaders): void {
  const [name] = headers.find(([name]) => SVIX_HEADERS.includes(name.toLowerCase())) ?? [];
  if (name === undefined) return;
  const message = `With Svix's headers on, the service sets ${name} itself. Remove it.`;
  throw invalidField(`headers.${name}`, "reserved", message);
}
