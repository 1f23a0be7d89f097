import { type Actor, refuseReadOnly, requireSuperadmin } from "../../access/actor.ts";
import { eventId, expiresAt, stampAt } from "../../events/event.ts";
import { typesShownTo } from "../../events/visibility.ts";
import { invalidField } from "../../platform/errors.ts";
import { ulidOf } from "../../platform/ids.ts";
import type { DeliveryRecord } from "../history/delivery.ts";
import { saveRecord } from "../history/delivery_store.ts";
import type { WebhookParts } from "../managing/parts.ts";
import { messageOf } from "../sending/message.ts";
import { revise } from "../managing/registry.ts";
import { judge } from "../retry_policy.ts";
import { sendMessage } from "../sending/send.ts";
import { testItem } from "../sending/test_event.ts";
import { viewDelivery } from "../tracing/delivery_view.ts";
import type { DeliveryView } from "../tracing/schemas.ts";

/** Sends a type's example now, outside the lane. If it succeeds, a waiting retry happens now too. */
export async function sendTest(
  parts: WebhookParts,
  actor: Actor,
  name: string,
  typeName: string,
): Promise<DeliveryView> {
  const { registry, catalog, newId, clock } = parts;
  refuseReadOnly(actor);
  const org = await registry.admit(actor);
  const found = await registry.find(actor, name);
  const { webhook } = found;
  const webhookId = webhook.id;
  // A test would give away the example of a type that the portal hides.
  const isHidden = actor.portal && typeName !== "webhook.ping" &&
    !typesShownTo(actor, await catalog.latest(org.id)).has(typeName);
  if (isHidden) throw invalidField("type", "unknown_type", `${typeName} is not in the catalogue.`);
  const type = await catalog.require(org.id, typeName, "type");
  if (type.role === "superadmin") requireSuperadmin(actor, `send a test of ${type.type}`);
  const id = newId("dlv");
  // The event is in no log, so its id has to lead to the delivery.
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
    attempts: [attempt],
    attemptCount: 1,
    expiresAt: expiresAt(item.event),
  };
  await registry.change(actor, webhookId, (current, transaction) => {
    const { wake, backlog } = current.lane;
    saveRecord(transaction, [org.id, webhookId], null, delivery);
    // The retries of reopened deliveries show only in their rows, and go in any status.
    const waiting = wake.nextAttemptAt !== null || backlog.hasRows;
    if (waiting && isDelivered) revise(transaction, current, {}, { kind: "retry_now" });
  });
  return viewDelivery(found, delivery, clock.now());
}
