import { type Actor, refuseReadOnly, requireSuperadmin } from "../../access/actor.ts";
import { eventId, expiresAt, stampAt } from "../../events/event.ts";
import { typesShownTo } from "../../events/visibility.ts";
import { invalidField } from "../../platform/errors.ts";
import { ulidOf } from "../../platform/ids.ts";
import { asDelivered, type DeliveryRecord } from "../history/delivery.ts";
import { saveRecord } from "../history/delivery_store.ts";
import type { WebhookParts } from "../managing/parts.ts";
import { revise } from "../managing/registry.ts";
import { judge } from "../retry_policy.ts";
import { messageOf } from "../sending/message.ts";
import { sendMessage } from "../sending/send.ts";
import { testItem } from "../sending/test_event.ts";
import { viewDelivery } from "../tracing/delivery_view.ts";
import type { DeliveryView } from "../tracing/schemas.ts";

/**
 * Sends an event type's example at once, bypassing the lane. A success shows that the receiver is
 * up, so any waiting retry becomes due.
 */
export async function sendTest(
  parts: WebhookParts,
  actor: Actor,
  name: string,
  typeName: string,
): Promise<DeliveryView> {
  const { registry, catalog, newId, clock } = parts;
  refuseReadOnly(actor);
  const org = await registry.admit(actor);
  const recipient = await registry.find(actor, name);
  const { webhook } = recipient;
  const webhookId = webhook.id;
  // A test would give away the example of a type that the portal hides.
  const isHidden = actor.portal && typeName !== "webhook.ping" &&
    !typesShownTo(actor, await catalog.latest(org.id)).has(typeName);
  if (isHidden) throw invalidField("type", "unknown_type", `${typeName} is not in the catalogue.`);
  const type = await catalog.require(org.id, typeName, "type");
  if (type.role === "superadmin") requireSuperadmin(actor, `send a test of ${type.type}`);
  const id = newId("dlv");
  // The event is not in the log, so it takes the delivery's ULID, by which `findTest` finds it.
  const item = testItem(webhook, type, stampAt(ulidOf(id), clock.now()));
  const { answer, attempt } = await sendMessage(
    parts,
    { org, webhook },
    messageOf(webhook, id, [item]),
  );
  const isDelivered = judge(webhook, answer) === "delivered";
  const delivery: DeliveryRecord = {
    id,
    createdAt: attempt.at,
    eventId: eventId(item.event),
    eventType: type.type,
    position: 0,
    sequence: 0,
    ...webhook.batchSize > 1 && { members: [[0, 0]] },
    status: isDelivered ? "delivered" : "failed",
    attempts: [isDelivered ? asDelivered(attempt) : attempt],
    attemptCount: 1,
    expiresAt: expiresAt(item.event),
  };
  await registry.change(actor, webhookId, (current, transaction) => {
    const { wake, backlog } = current.lane;
    saveRecord(transaction, [org.id, webhookId], null, delivery);
    // `nextAttemptAt` does not cover the retries of reopened deliveries, so any row may hold one.
    const mayHaveRetry = wake.nextAttemptAt !== null || backlog.hasRows;
    if (mayHaveRetry && isDelivered) revise(transaction, current, {}, { kind: "retry_now" });
  });
  return viewDelivery(recipient, delivery, clock.now());
}
