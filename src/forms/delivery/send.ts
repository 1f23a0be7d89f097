import { toBytes } from "../../platform/bytes.ts";
import { isoTime } from "../../platform/clock.ts";
import { HmacKey } from "../../platform/hmac.ts";
import type { Mailer } from "../../platform/mail/mailer.ts";
import type { Outbound } from "../../platform/outbound/client.ts";
import { FAILURES } from "../../platform/outbound/failures.ts";
import { type Content, filesOf, publicContent, type Snapshot } from "../submissions/content.ts";
import type { FormDelivery, Receipt } from "../submissions/receipt.ts";
import { composeMail } from "./mail_text.ts";
import { type Outcome, resultOfStatus } from "./policy.ts";

export const FORM_EVENT = "form.submitted";

export interface Parcel {
  receipt: Receipt;
  delivery: FormDelivery;
  content: Content;
  privateNetworks: boolean;
  mayResend(): Promise<boolean>;
}

/** Makes one attempt, with the destination as it was on intake. */
export function send(
  parts: { mailer: Mailer; outbound: Outbound },
  parcel: Parcel,
): Promise<Outcome> {
  const snapshot = parcel.content.snapshots[parcel.delivery.id]!;
  return snapshot.channel === "email"
    ? sendMail(parts.mailer, snapshot, parcel)
    : sendWebhook(parts.outbound, snapshot, parcel);
}

async function sendMail(
  mailer: Mailer,
  snapshot: Extract<Snapshot, { channel: "email" }>,
  { receipt, delivery, content }: Parcel,
): Promise<Outcome> {
  const visitor = content.answers.find(({ type, value }) => type === "email" && value !== "");
  const outcome = await mailer.send({
    ...composeMail(snapshot, receipt, content),
    id: `${delivery.id}.${delivery.resends}`,
    to: snapshot.address,
    replyTo: delivery.acknowledgement ? undefined : visitor?.value as string | undefined,
    fromName: content.fromName ?? undefined,
  });
  return { ...outcome, result: outcome.result === "accepted" ? "delivered" : outcome.result };
}

async function sendWebhook(
  outbound: Outbound,
  { url, secret }: Extract<Snapshot, { channel: "webhook" }>,
  { receipt, delivery, content, privateNetworks, mayResend }: Parcel,
): Promise<Outcome> {
  const { attachments, ...rest } = publicContent(content);
  const body = toBytes(JSON.stringify({
    event: FORM_EVENT,
    receipt: receipt.id,
    page: receipt.page,
    locale: receipt.locale,
    section: receipt.section,
    submitted_at: isoTime(receipt.receivedAt),
    ...rest,
    attachments: filesOf(content).length > 0 ? attachments : undefined,
  }));
  const headers = {
    "Content-Type": "application/json",
    "X-Deewan-Event": FORM_EVENT,
    "X-Deewan-Delivery": delivery.id,
    "X-Deewan-Signature": new HmacKey(toBytes(secret)).hexSignature(body),
  };
  const answer = await outbound.post({ url, headers, body, privateNetworks, mayResend });
  if (answer.failure) {
    const result = answer.failure === "interrupted" ? "interrupted" : "failed";
    return { result, detail: FAILURES[answer.failure] };
  }
  const { status, retryAfter } = answer;
  return { result: resultOfStatus(status), detail: `HTTP ${status}`, retryAfter };
}
