// Gathers all that is known of one delivery: each attempt's request, and the events in it.
import type { Actor } from "../../access/actor.ts";
import { eventId } from "../../events/event.ts";
import { canSee } from "../../events/visibility.ts";
import type { EventId } from "../../platform/ids.ts";
import { Pace } from "../../platform/pace.ts";
import { type DeliveryRecord, isTest, membersOf } from "../history/delivery.ts";
import type { WebhookParts } from "../managing/parts.ts";
import type { WebhookWithLane } from "../managing/registry.ts";
import { viewDelivery } from "./delivery_view.ts";
import type { DeliveryView } from "./schemas.ts";
import { rebuildRequest, type SentRequest } from "./sent_request.ts";

export interface CarriedEvent {
  sequence: number;
  /** Null if the event has expired, is damaged or is hidden from the actor. `object` is JSON. */
  event: { id: EventId; type: string; object: string } | null;
}

export interface DeliveryTrace {
  delivery: DeliveryView;
  /** One for each of `delivery.attempts`. */
  requests: SentRequest[];
  events: CarriedEvent[];
}

export async function traceDelivery(
  parts: WebhookParts,
  actor: Actor,
  current: WebhookWithLane,
  delivery: DeliveryRecord,
): Promise<DeliveryTrace> {
  const { eventLog, catalog, clock } = parts;
  const { webhook } = current;
  const pace = new Pace();
  const requests: SentRequest[] = [];
  for (const attempt of delivery.attempts) {
    const sent = await rebuildRequest(parts, actor, webhook, { ...delivery, attempts: [attempt] });
    requests.push(sent);
    await pace.after(sent.request?.body.length ?? 0);
  }
  const types = await catalog.of(webhook.orgId);
  const events: CarriedEvent[] = [];
  for (const [position, sequence] of isTest(delivery) ? [] : membersOf(delivery)) {
    const stored = await eventLog.at(webhook.orgId, position);
    const event = stored && !eventLog.isExpired(stored) && canSee(actor, stored, types)
      ? { id: eventId(stored), type: stored.type, object: stored.object }
      : null;
    events.push({ sequence, event });
  }
  return { delivery: viewDelivery(current, delivery, clock.now()), requests, events };
}
