import type { Org } from "../access/orgs.ts";
import { toBytes, toText } from "../platform/bytes.ts";
import type { Answer } from "../platform/outbound/client.ts";
import type { Platform } from "../platform/platform.ts";
import { withoutHeaderValues } from "./custom_headers.ts";
import { type Attempt, attemptOf } from "./delivery.ts";
import type { Message } from "./packet.ts";
import { signedHeaders } from "./signing.ts";
import { openEndpoint, type Webhook } from "./webhook.ts";

export interface Sent {
  answer: Answer;
  attempt: Attempt;
}

/** Makes one signed attempt. */
export async function send(
  { clock, sealer, outbound }: Pick<Platform, "clock" | "sealer" | "outbound">,
  to: { org: Org; webhook: Webhook; mayResend?(): Promise<boolean> },
  { id, body }: Message,
): Promise<Sent> {
  const { org: { privateNetworks }, webhook, mayResend } = to;
  const { url, secrets, headers: custom } = openEndpoint(sealer, webhook);
  const started = clock.now();
  const headers = { ...Object.fromEntries(custom), ...signedHeaders(id, body, secrets, started) };
  const answer = await outbound.post({ url, headers, body, privateNetworks, mayResend });
  if (!answer.failure && custom.length > 0) {
    answer.body = toBytes(withoutHeaderValues(toText(answer.body), custom));
    answer.location &&= withoutHeaderValues(answer.location, custom);
  }
  return { answer, attempt: attemptOf(answer, started, clock.now()) };
}
