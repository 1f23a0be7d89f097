import { AddressNotAllowed, NameNotFound } from "./connections.ts";

/** Why a request got no answer, in fixed words that hold nothing of the other side's. */
export const FAILURES = {
  timeout: "no answer in 10 s",
  name_not_found: "host name not found",
  address_not_allowed: "address not allowed",
  connection_refused: "connection refused",
  connection_closed: "connection closed",
  connection_failed: "connection failed",
  tls_failed: "certificate or TLS error",
  invalid_response: "answer is not HTTP",
  interrupted: "service stopping",
} as const;

export type Failure = keyof typeof FAILURES;

export function failureOf(error: unknown): Failure {
  if (error instanceof AddressNotAllowed) return "address_not_allowed";
  if (error instanceof NameNotFound) return "name_not_found";
  if (error instanceof AggregateError) return failureOf(error.errors[0]);
  const { name, code, message } = error as Error & { code?: string };
  const text = `${name} ${code} ${message}`;
  if (/ECONNREFUSED/.test(text)) return "connection_refused";
  if (/HTTPParserError|HEADERS_OVERFLOW/.test(text)) return "invalid_response";
  if (/CERT|TLS|SSL|UNABLE_TO_VERIFY|corrupt message/i.test(text)) return "tls_failed";
  if (/UND_ERR_SOCKET|ECONNRESET|EPIPE/.test(text)) return "connection_closed";
  return "connection_failed";
}
