// Requests are not stored. This rebuilds one from the log and the webhook's settings of that time.
import type { Actor } from "../../access/actor.ts";
import { RETENTION, stampAt } from "../../events/event.ts";
import { canSee } from "../../events/visibility.ts";
import { toText } from "../../platform/bytes.ts";
import { ulidOf } from "../../platform/ids.ts";
import { type DeliveryRecord, isTest, membersOf } from "../history/delivery.ts";
import { HIDDEN, webhookAtRevision } from "../history/past_settings.ts";
import type { WebhookParts } from "../managing/parts.ts";
import { canAccess } from "../managing/registry.ts";
import { type Item, messageOf } from "../sending/message.ts";
import { fingerprintOf, ownHeaders } from "../sending/send.ts";
import { testItem } from "../sending/test_event.ts";
import { openEndpoint, type Webhook } from "../webhook.ts";
import type { DeliveryDetail } from "./schemas.ts";

export type SentRequest = Pick<DeliveryDetail, "request" | "request_unavailable">;
type Reason = NonNullable<SentRequest["request_unavailable"]>;

/**
 * Rebuilds the request of a delivery's latest attempt. If the signature's checksum differs from the
 * stored one, this is not the request that was sent, and it is not shown.
 */
export async function rebuildRequest(
  parts: WebhookParts,
  actor: Actor,
  current: Webhook,
  delivery: DeliveryRecord,
): Promise<SentRequest> {
  const unavailable = (reason: Reason): SentRequest => ({
    request: null,
    request_unavailable: reason,
  });
  const attempt = delivery.attempts.at(-1);
  if (!attempt) return unavailable(delivery.attemptCount > 0 ? "event_gone" : "not_sent");
  if (!attempt.sent) return unavailable("not_recorded");
  const [revision, fingerprint] = attempt.sent;
  const webhook = await webhookAtRevision(parts.store, current, revision);
  if (!canAccess(actor, webhook)) return unavailable("hidden");
  const items = await itemsOf(parts, actor, webhook, delivery);
  if (typeof items === "string") return unavailable(items);
  const message = messageOf(webhook, delivery.id, items);
  const { url, secrets, headers: custom } = openEndpoint(parts.sealer, webhook);
  const signed = ownHeaders(webhook, message, secrets, attempt.at);
  if (fingerprintOf(signed) !== fingerprint) return unavailable("changed");
  const headers = { ...Object.fromEntries(custom.map(([name]) => [name, HIDDEN])), ...signed };
  return { request: { url, headers, body: toText(message.body) }, request_unavailable: null };
}

async function itemsOf(
  { eventLog, catalog }: WebhookParts,
  actor: Actor,
  webhook: Webhook,
  delivery: DeliveryRecord,
): Promise<Item[] | Reason> {
  const types = await catalog.of(webhook.orgId);
  if (isTest(delivery)) {
    const type = types.get(delivery.eventType!);
    const stamp = stampAt(ulidOf(delivery.eventId!), delivery.expiresAt - RETENTION);
    return type ? [testItem(webhook, type, stamp)] : "changed";
  }
  const items: Item[] = [];
  for (const [position, sequence] of membersOf(delivery)) {
    const event = await eventLog.at(webhook.orgId, position);
    if (event && !canSee(actor, event, types)) return "hidden";
    const data = event && (webhook.payload === "thin" ? "" : await eventLog.data(event));
    if (event === null || event.erased || data === null) return "event_gone";
    items.push({ event, data, sequence });
  }
  return items;
}
