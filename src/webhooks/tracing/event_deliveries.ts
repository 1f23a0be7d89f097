// What became of one event at each webhook.
import type { Actor } from "../../access/actor.ts";
import type { StoredEvent } from "../../events/event.ts";
import { findEvent } from "../../events/feed.ts";
import type { EventId } from "../../platform/ids.ts";
import type { DeliveryRecord } from "../history/delivery.ts";
import { unfiledOf, withPendingSkip } from "./delivery_list.ts";
import { findByPosition } from "../history/runs.ts";
import { outstandingOf } from "../lanes/state/lane_record.ts";
import { readQueue } from "../lanes/store/rows.ts";
import type { WebhookParts } from "../managing/parts.ts";
import type { WebhookWithLane } from "../managing/registry.ts";
import type { EventDeliveryView } from "./schemas.ts";
import { showsDelivery } from "./visibility.ts";
import { selects } from "../selection.ts";
import { missesEvent, refOf } from "../webhook.ts";

export interface EventOutcome {
  found: WebhookWithLane;
  outcome: DeliveryRecord | "waiting" | "withheld" | "not_subscribed";
  /** It is passed over if the caller that disabled the webhook enables it. A resume sends it. */
  isMissed?: boolean;
}

/** A row for each webhook that the actor may see, oldest webhook first. */
export async function deliveriesOfEvent(
  parts: WebhookParts,
  actor: Actor,
  eventId: EventId,
): Promise<EventDeliveryView[]> {
  const outcomes = await outcomesOfEvent(parts, actor, eventId);
  return Promise.all(outcomes.map(async ({ found: { webhook: { id: webhook_id } }, outcome }) => {
    if (typeof outcome === "string") return { webhook_id, delivery_id: null, status: outcome };
    // A batch may also hold an event that hides it from the actor.
    const isShown = await showsDelivery(parts, actor, outcome);
    return { webhook_id, delivery_id: isShown ? outcome.id : null, status: outcome.status };
  }));
}

/** The event's delivery to each of those webhooks, or why there is none. */
export async function outcomesOfEvent(
  parts: WebhookParts,
  actor: Actor,
  eventId: EventId,
): Promise<EventOutcome[]> {
  const webhooks = await parts.registry.list(actor);
  const event = await findEvent(parts, actor, eventId);
  return Promise.all(webhooks.map(async (found) => {
    const outcome = await outcomeAt(parts, found, event);
    if (outcome !== "waiting") return { found, outcome };
    const isMissed = missesEvent(found.webhook, event.position);
    return { found, outcome: event.erased ? "withheld" : outcome, isMissed };
  }));
}

export async function outcomeAt(
  parts: WebhookParts,
  found: WebhookWithLane,
  event: StoredEvent,
): Promise<DeliveryRecord | "waiting" | "not_subscribed"> {
  const { store, catalog, registry } = parts;
  const { webhook, lane } = found;
  const { position } = event;
  const delivery = await deliveryOf(parts, found, position);
  if (delivery) return delivery;
  if (!selects(webhook, event, await catalog.of(webhook.orgId))) return "not_subscribed";
  const isUnread = position > lane.cursor.position ||
    lane.cursor.replay?.spans.some(({ after, through }) => position > after && position <= through);
  if (isUnread) return "waiting";
  if (position < outstandingOf(lane).oldestPosition) return "not_subscribed";
  const queue = await readQueue(store, refOf(webhook));
  if (queue.some((queued) => queued.position === position)) return "waiting";
  // It may have left the queue between those reads.
  const later = await registry.read(refOf(webhook));
  return (later && await deliveryOf(parts, later, position)) ?? "not_subscribed";
}

/** After a replay there are several. One that arrived answers the question; otherwise the latest. */
export function decisive(oldestFirst: DeliveryRecord[]): DeliveryRecord | undefined {
  return oldestFirst.findLast(({ status }) => status === "delivered") ?? oldestFirst.at(-1);
}

async function deliveryOf(
  parts: WebhookParts,
  found: WebhookWithLane,
  position: number,
): Promise<DeliveryRecord | undefined> {
  const filed = await findByPosition(parts.store, refOf(found.webhook), position);
  const inFlight = (await unfiledOf(parts, found))
    .filter((each) => each.position === position && !filed.some(({ id }) => id === each.id));
  return decisive([...filed, ...inFlight].map((each) => withPendingSkip(found, each)));
}
