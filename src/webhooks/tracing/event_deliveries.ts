// What became of one event at each webhook.
import type { Actor } from "../../access/actor.ts";
import type { StoredEvent } from "../../events/event.ts";
import { findEvent } from "../../events/feed.ts";
import type { EventId } from "../../platform/ids.ts";
import type { DeliveryRecord } from "../history/delivery.ts";
import { findByPosition } from "../history/runs.ts";
import { spansBehind } from "../lanes/state/cursor.ts";
import { outstandingOf } from "../lanes/state/lane_record.ts";
import { readQueue } from "../lanes/store/rows.ts";
import type { WebhookParts } from "../managing/parts.ts";
import type { WebhookWithLane } from "../managing/registry.ts";
import { selects } from "../selection.ts";
import { cameWhileDisabled, refOf } from "../webhook.ts";
import { unfiledOf, withPendingSkip } from "./delivery_list.ts";
import type { EventDeliveryView } from "./schemas.ts";
import { canSeeDelivery } from "./visibility.ts";

export interface EventStatus {
  recipient: WebhookWithLane;
  outcome: DeliveryRecord | "waiting" | "withheld" | "not_subscribed";
  /**
   * The event came while the webhook was disabled through Svix's API. Enabling the webhook there
   * leaves the event out, but a resume sends it.
   */
  isPassedOver?: boolean;
}

/** A row for each webhook that the actor may see, oldest webhook first. */
export async function deliveriesOfEvent(
  parts: WebhookParts,
  actor: Actor,
  eventId: EventId,
): Promise<EventDeliveryView[]> {
  const outcomes = await statusesOfEvent(parts, actor, eventId);
  return Promise.all(
    outcomes.map(async ({ recipient: { webhook: { id: webhook_id } }, outcome }) => {
      if (typeof outcome === "string") return { webhook_id, delivery_id: null, status: outcome };
      // The id is hidden if the delivery is a batch with another event that the actor may not see.
      const isShown = await canSeeDelivery(parts, actor, outcome);
      return { webhook_id, delivery_id: isShown ? outcome.id : null, status: outcome.status };
    }),
  );
}

/** For each webhook that the actor may see: the event's delivery, or why there is none. */
export async function statusesOfEvent(
  parts: WebhookParts,
  actor: Actor,
  eventId: EventId,
): Promise<EventStatus[]> {
  const webhooks = await parts.registry.list(actor);
  const event = await findEvent(parts, actor, eventId);
  return Promise.all(webhooks.map(async (recipient) => {
    const outcome = await eventStatusAt(parts, recipient, event);
    if (outcome !== "waiting") return { recipient, outcome };
    const isPassedOver = cameWhileDisabled(recipient.webhook, event.position);
    return { recipient, outcome: event.erased ? "withheld" : outcome, isPassedOver };
  }));
}

export async function eventStatusAt(
  parts: WebhookParts,
  recipient: WebhookWithLane,
  event: StoredEvent,
): Promise<DeliveryRecord | "waiting" | "not_subscribed"> {
  const { store, catalog, registry } = parts;
  const { webhook, lane } = recipient;
  const { position } = event;
  const delivery = await deliveryOf(parts, recipient, position);
  if (delivery) return delivery;
  if (!selects(webhook, event, await catalog.of(webhook.orgId))) return "not_subscribed";
  const isUnread = position > lane.cursor.position ||
    spansBehind(lane.cursor).some(({ after, through }) => position > after && position <= through);
  if (isUnread) return "waiting";
  // The lane has read the event and made no delivery, so it either queued it or did not select it.
  if (position < outstandingOf(lane).oldestPosition) return "not_subscribed";
  const queue = await readQueue(store, refOf(webhook));
  if (queue.some((queued) => queued.position === position)) return "waiting";
  // The event may have moved from the queue to a delivery between the reads above.
  const later = await registry.read(refOf(webhook));
  return (later && await deliveryOf(parts, later, position)) ?? "not_subscribed";
}

/**
 * Picks the delivery that stands for an event, which has several after a replay: the latest that
 * was delivered, or else the latest of all.
 */
export function mainDelivery(oldestFirst: DeliveryRecord[]): DeliveryRecord | undefined {
  return oldestFirst.findLast(({ status }) => status === "delivered") ?? oldestFirst.at(-1);
}

async function deliveryOf(
  parts: WebhookParts,
  recipient: WebhookWithLane,
  position: number,
): Promise<DeliveryRecord | undefined> {
  const filed = await findByPosition(parts.store, refOf(recipient.webhook), position);
  const inFlight = (await unfiledOf(parts, recipient))
    .filter((each) => each.position === position && !filed.some(({ id }) => id === each.id));
  return mainDelivery([...filed, ...inFlight].map((each) => withPendingSkip(recipient, each)));
}
