// A custom header's value is never shown, unless it was saved as open by a caller that reads it back.
import { invalidField } from "../../platform/errors.ts";
import type { CustomHeaders } from "../../platform/outbound/custom_headers.ts";
import { SVIX_HEADERS } from "../sending/send.ts";

/** Even an open header stays hidden if its name suggests a credential. */
const CREDENTIAL = /auth|token|secret|api[-_]?key|password|cookie/i;

export interface ShownHeaders {
  values: Record<string, string>;
  /** The names of the rest. */
  hidden: string[];
}

export function showHeaders(headers: CustomHeaders, open: string[]): ShownHeaders {
  const isShown = (name: string): boolean =>
    open.includes(name.toLowerCase()) && !CREDENTIAL.test(name);
  return {
    values: Object.fromEntries(headers.filter(([name]) => isShown(name))),
    hidden: headers.map(([name]) => name).filter((name) => !isShown(name)),
  };
}

/** The open names after a save. A blank value keeps the saved one, and so whether that was open. */
export function openAfter(
  before: string[],
  given: Record<string, string> | null | undefined,
  opensGiven: boolean,
): string[] {
  if (given === undefined) return before;
  return Object.entries(given ?? {})
    .filter(([name, value]) => value === "" ? before.includes(name.toLowerCase()) : opensGiven)
    .map(([name]) => name.toLowerCase());
}

/** The saved headers as a save would give them: the open ones with their values, the rest blank. */
export function givenAgain(saved: CustomHeaders, open: string[]): Record<string, string> {
  return Object.fromEntries(
    saved.map(([name, value]) => [name, open.includes(name.toLowerCase()) ? value : ""]),
  );
}

/** What a save must give for `patch` to be laid over the saved headers. Null removes one. */
export function patched(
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
