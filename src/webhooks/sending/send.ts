import { crc32 } from "node:zlib";
import type { Org } from "../../access/orgs.ts";
import { toBytes, toText } from "../../platform/bytes.ts";
import { SECOND } from "../../platform/clock.ts";
import type { Answer } from "../../platform/outbound/client.ts";
import type { Platform } from "../../platform/platform.ts";
import { withoutHeaderValues } from "../../platform/outbound/custom_headers.ts";
import { type Attempt, attemptOf } from "../history/delivery.ts";
import type { Message } from "./message.ts";
import { signedHeaders } from "./signing.ts";
import { openEndpoint, type Secret, type Webhook } from "../webhook.ts";

export const SVIX_HEADERS = ["svix-id", "svix-timestamp", "svix-signature"];

export interface Sent {
  answer: Answer;
  attempt: Attempt;
}

/**
 * Signs a message, posts it to the webhook, and describes the attempt for the delivery's record.
 */
export async function sendMessage(
  { clock, sealer, outbound }: Pick<Platform, "clock" | "sealer" | "outbound">,
  to: { org: Org; webhook: Webhook; mayResend?(): Promise<boolean> },
  message: Message,
): Promise<Sent> {
  const { org: { privateNetworks }, webhook, mayResend } = to;
  const { url, secrets, headers: custom } = openEndpoint(sealer, webhook);
  const [started, startedAfter] = [clock.now(), clock.elapsed()];
  const timeoutMs = webhook.timeoutSeconds * SECOND;
  const signed = ownHeaders(webhook, message, secrets, started);
  const { body } = message;
  // Svix sends `Accept`, and a firewall in front of its receivers may insist on it.
  const addsAccept = webhook.svixHeaders && !custom.some(([name]) => /^accept$/i.test(name));
  const headers = { ...addsAccept && { accept: "*/*" }, ...Object.fromEntries(custom), ...signed };
  const answer = await outbound.post({ url, headers, body, privateNetworks, timeoutMs, mayResend });
  if (!answer.failure && custom.length > 0) {
    answer.body = toBytes(withoutHeaderValues(toText(answer.body), custom));
    answer.location &&= withoutHeaderValues(answer.location, custom);
  }
  const attempt = attemptOf(answer, started, Math.round(clock.elapsed() - startedAfter));
  attempt.sent = [webhook.revision, fingerprintOf(signed)];
  return { answer, attempt };
}

/** The headers that Postern sets on a request that starts at `now`. */
export function ownHeaders(
  { svixHeaders }: Pick<Webhook, "svixHeaders">,
  { id, body, isRawTest }: Message,
  secrets: Secret[],
  now: number,
): Record<string, string> {
  const headers = signedHeaders(id, body, secrets, now);
  if (svixHeaders) {
    for (const name of SVIX_HEADERS) headers[name] = headers[name.replace("svix", "webhook")]!;
  }
  if (isRawTest) headers["webhook-test"] = "true";
  return headers;
}

/** The signature covers the id, the time and the body, so this tells one request from another. */
export function fingerprintOf(signed: Record<string, string>): number {
  return crc32(signed["webhook-signature"]!) | 0;
}
