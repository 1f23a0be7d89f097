import { Buffer } from "node:buffer";
import { createHmac, randomBytes } from "node:crypto";
import { SECOND } from "../platform/clock.ts";
import { hexSignature } from "../platform/sealing.ts";

const PREFIX = "whsec_";
const MAX_SECRETS = 10;

export interface Secret {
  text: string;
  /** When it stops signing; null for the newest. */
  until: number | null;
}

/** 24 bytes need no base64 padding, which some versions of the official verifiers trip over. */
export function secretFrom(random: Buffer): string {
  return PREFIX + random.subarray(0, 24).toString("base64");
}

export function generateSecret(): string {
  return secretFrom(randomBytes(24));
}

function liveSecrets(secrets: Secret[], now: number): Secret[] {
  return secrets.filter(({ until }) => until === null || until > now);
}

/** Puts `text` first. No earlier secret signs past `overlapEnd`, so 0 hours shuts out a leaked one. */
export function rotate(secrets: Secret[], text: string, overlapEnd: number, now: number): Secret[] {
  const earlier = secrets.map((old) => ({
    ...old,
    until: Math.min(old.until ?? Infinity, overlapEnd),
  }));
  return [{ text, until: null }, ...liveSecrets(earlier, now)].slice(0, MAX_SECRETS);
}

/** The Standard Webhooks headers and the legacy signature, over exactly these bytes. */
export function signedHeaders(
  id: string,
  body: Uint8Array,
  secrets: Secret[],
  now: number,
): Record<string, string> {
  const timestamp = String(Math.floor(now / SECOND));
  const signatures = liveSecrets(secrets, now).map(({ text }) => {
    const hmac = createHmac("sha256", Buffer.from(text.slice(PREFIX.length), "base64"));
    return `v1,${hmac.update(`${id}.${timestamp}.`).update(body).digest("base64")}`;
  });
  return {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": signatures.join(" "),
    "X-KB-Signature": hexSignature(secrets[0]!.text, body),
  };
}
