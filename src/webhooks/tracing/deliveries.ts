import type { Actor } from "../../access/actor.ts";
import { notFound } from "../../platform/errors.ts";
import type { Page } from "../../platform/http/paging.ts";
import type { DeliveryId, EventId, WebhookId } from "../../platform/ids.ts";
import type { DeliveryRecord } from "../history/delivery.ts";
import { bulkRedeliveryOf, isRedeliveringFailed } from "../lanes/state/lane_record.ts";
import { type Count, countFailed } from "../managing/counting.ts";
import type { WebhookParts } from "../managing/parts.ts";
import type { WebhookWithLane } from "../managing/registry.ts";
import { findDelivery, pageOfDeliveries } from "./delivery_list.ts";
import { type DeliveryTrace, traceDelivery } from "./delivery_trace.ts";
import { viewDelivery } from "./delivery_view.ts";
import { deliveriesOfEvent } from "./event_deliveries.ts";
import type {
  DeliveriesQuery,
  DeliveryDetail,
  DeliveryView,
  EventDeliveryView,
} from "./schemas.ts";
import { rebuildRequest } from "./sent_request.ts";
import { redactDelivery } from "./visibility.ts";

const MAX_GIVEN_UP_COUNTED = 200;

/** Reads a webhook's deliveries for its owner. */
export class Deliveries {
  constructor(private readonly parts: WebhookParts) {}

  async list(actor: Actor, id: WebhookId, query: DeliveriesQuery): Promise<Page<DeliveryView>> {
    const current = await this.parts.registry.find(actor, id);
    const page = await pageOfDeliveries(this.parts, current, query);
    const shown = await Promise.all(
      page.data.map((each) => redactDelivery(this.parts, actor, current.webhook, each)),
    );
    const now = this.parts.clock.now();
    return { ...page, data: shown.flatMap((each) => each ? viewDelivery(current, each, now) : []) };
  }

  async get(actor: Actor, id: WebhookId, deliveryId: DeliveryId): Promise<DeliveryDetail> {
    const { current, delivery } = await this.#findWithWebhook(actor, id, deliveryId);
    const request = await rebuildRequest(this.parts, actor, current.webhook, delivery);
    return { ...viewDelivery(current, delivery, this.parts.clock.now()), ...request };
  }

  /** Like `get`, with the request of every attempt and the events that the delivery carries. */
  async trace(actor: Actor, id: WebhookId, deliveryId: DeliveryId): Promise<DeliveryTrace> {
    const { current, delivery } = await this.#findWithWebhook(actor, id, deliveryId);
    return traceDelivery(this.parts, actor, current, delivery);
  }

  /** Reads a delivery, and whether a redelivery of it is waiting or in flight. */
  async progress(
    actor: Actor,
    id: WebhookId,
    deliveryId: DeliveryId,
  ): Promise<{ delivery: DeliveryView; awaitsRedelivery: boolean }> {
    const current = await this.parts.registry.find(actor, id);
    const shown = await requireVisibleDelivery(this.parts, actor, current, deliveryId);
    const delivery = viewDelivery(current, shown, this.parts.clock.now());
    return { delivery, awaitsRedelivery: awaitsRedelivery(current, deliveryId) };
  }

  /** Counts the events that were given up and that `redeliverFailed` would send. */
  async countGivenUp(actor: Actor, id: WebhookId): Promise<Count> {
    const { webhook, lane } = await this.parts.registry.find(actor, id);
    const all = bulkRedeliveryOf({ since: null, until: null }, lane);
    const { events } = await countFailed(this.parts, webhook, [all], MAX_GIVEN_UP_COUNTED);
    return { count: events, isExact: events < MAX_GIVEN_UP_COUNTED };
  }

  async isRedeliveringFailed(actor: Actor, id: WebhookId): Promise<boolean> {
    return isRedeliveringFailed((await this.parts.registry.find(actor, id)).lane);
  }

  ofEvent(actor: Actor, eventId: EventId): Promise<EventDeliveryView[]> {
    return deliveriesOfEvent(this.parts, actor, eventId);
  }

  async #findWithWebhook(
    actor: Actor,
    id: WebhookId,
    deliveryId: DeliveryId,
  ): Promise<{ current: WebhookWithLane; delivery: DeliveryRecord }> {
    const { registry } = this.parts;
    const first = await registry.find(actor, id);
    const delivery = await requireVisibleDelivery(this.parts, actor, first, deliveryId);
    // The webhook is read again, so that it is at least as new as the delivery's latest attempt.
    return { current: await registry.find(actor, first.webhook.id), delivery };
  }
}

/** Reads a delivery as the actor may see it. Throws a 404 if it is missing or hidden. */
export async function requireVisibleDelivery(
  parts: WebhookParts,
  actor: Actor,
  current: WebhookWithLane,
  id: DeliveryId,
): Promise<DeliveryRecord> {
  const delivery = await findDelivery(parts, current, id);
  const shown = delivery && await redactDelivery(parts, actor, current.webhook, delivery);
  if (shown) return shown;
  throw notFound("delivery");
}

export function awaitsRedelivery({ lane }: WebhookWithLane, id: DeliveryId): boolean {
  return lane.commands.redeliveries.some(({ deliveryId }) => deliveryId === id);
}

/** The latest redelivery among the attempts that were made after the first `seenAttempts`. */
export function redeliveryAfter(
  { attempts, attempt_count }: DeliveryView,
  seenAttempts: number,
): DeliveryView["attempts"][number] | undefined {
  const later = attempt_count > seenAttempts ? attempts.slice(seenAttempts - attempt_count) : [];
  return later.findLast(({ redelivery }) => redelivery);
}
