// A webhook's secrets, and the headers that sign a request with them.
import { Buffer } from "node:buffer";
import { randomBytes } from "node:crypto";
import { SECOND } from "../../platform/clock.ts";
import { HmacKey } from "../../platform/hmac.ts";
import type { Secret } from "../webhook.ts";

const PREFIX = "whsec_";
const MAX_SECRETS = 10;

export const MIN_SECRET_BYTES = 24;
export const MAX_SECRET_BYTES = 75;
export const MAX_OVERLAP_HOURS = 168;

/** 24 bytes need no base64 padding, which some versions of the official verifiers trip over. */
export function secretFrom(random: Buffer): string {
  return PREFIX + random.subarray(0, 24).toString("base64");
}

export function generateSecret(): string {
  return secretFrom(randomBytes(24));
}

/** Only the standard alphabet counts, because verifiers differ over what any other means. */
export function isSecret(text: string): boolean {
  const encoded = text.slice(PREFIX.length);
  const isBase64 = /^([a-z\d+/]{4})*([a-z\d+/]{2}(==)?|[a-z\d+/]{3}=?)?$/i.test(encoded);
  const bytes = Buffer.byteLength(encoded, "base64");
  return text.startsWith(PREFIX) && isBase64 && bytes >= MIN_SECRET_BYTES &&
    bytes <= MAX_SECRET_BYTES;
}

function liveSecrets(secrets: Secret[], now: number): Secret[] {
  return secrets.filter(({ until }) => until === null || until > now);
}

/**
 * Puts `text` first. No earlier secret signs past `overlapEnd`, so 0 hours shuts out a leaked one.
 */
export function rotate(secrets: Secret[], text: string, overlapEnd: number, now: number): Secret[] {
  const earlier = secrets.filter((old) => old.text !== text).map((old) => ({
    ...old,
    until: Math.min(old.until ?? Infinity, overlapEnd),
  }));
  return [{ text, until: null }, ...liveSecrets(earlier, now)].slice(0, MAX_SECRETS);
}

interface Keys {
  standard: HmacKey;
  /** The legacy signature is keyed with the secret's whole text. */
  legacy: HmacKey;
}

/** Preparing an HMAC key takes time, so it is done once for each secret. */
const prepared = new WeakMap<Secret, Keys>();

function keysOf(secret: Secret): Keys {
  let keys = prepared.get(secret);
  if (keys === undefined) {
    const standard = new HmacKey(Buffer.from(secret.text.slice(PREFIX.length), "base64"));
    prepared.set(secret, keys = { standard, legacy: new HmacKey(Buffer.from(secret.text)) });
  }
  return keys;
}

/** The Standard Webhooks headers and the legacy signature, over exactly these bytes. */
export function signedHeaders(
  id: string,
  body: Uint8Array,
  secrets: Secret[],
  now: number,
): Record<string, string> {
  const timestamp = String(Math.floor(now / SECOND));
  const lead = Buffer.from(`${id}.${timestamp}.`);
  const signatures = liveSecrets(secrets, now).map((secret) =>
    `v1,${keysOf(secret).standard.sign("base64", lead, body)}`
  );
  return {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": signatures.join(" "),
    "X-KB-Signature": keysOf(secrets[0]!).legacy.hexSignature(body),
  };
}
