import type { Org } from "../access/orgs.ts";
import { type Envelope, eventId, renderEvent } from "../events/event.ts";
import type { Answer } from "../platform/outbound/client.ts";
import type { Platform } from "../platform/platform.ts";
import { type Attempt, attemptOf } from "./delivery.ts";
import { signedHeaders } from "./signing.ts";
import { openEndpoint, type Webhook } from "./webhook.ts";

export interface Message {
  event: Envelope;
  data: Uint8Array;
  /** 0 marks a test. */
  sequence: number;
}

export interface Sent {
  answer: Answer;
  attempt: Attempt;
}

/** Makes one signed attempt. */
export async function send(
  { clock, sealer, outbound }: Pick<Platform, "clock" | "sealer" | "outbound">,
  to: { org: Org; webhook: Webhook; mayResend?(): Promise<boolean> },
  { event, data, sequence }: Message,
): Promise<Sent> {
  const { org: { privateNetworks }, webhook, mayResend } = to;
  const { payload } = webhook;
  const extra = { sequence, payload, test: sequence === 0 };
  const body = renderEvent(event, payload === "full" ? data : null, extra);
  const { url, secrets } = openEndpoint(sealer, webhook);
  const started = clock.now();
  const headers = signedHeaders(eventId(event), body, secrets, started);
  const answer = await outbound.post({ url, headers, body, privateNetworks, mayResend });
  return { answer, attempt: attemptOf(answer, started, clock.now()) };
}
