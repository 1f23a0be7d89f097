import type { Actor } from "../../access/actor.ts";
import { notFound } from "../../platform/errors.ts";
import type { Page } from "../../platform/http/paging.ts";
import type { DeliveryId, EventId, WebhookId } from "../../platform/ids.ts";
import { type Count, countFailed } from "../managing/counting.ts";
import type { DeliveryRecord } from "../history/delivery.ts";
import { findDelivery, pageOfDeliveries } from "./delivery_list.ts";
import { type DeliveryTrace, traceDelivery } from "./delivery_trace.ts";
import { deliveriesOfEvent } from "./event_deliveries.ts";
import { bulkRedeliveryOf, isRedeliveringFailed } from "../lanes/state/lane_record.ts";
import type { WebhookParts } from "../managing/parts.ts";
import { shownAttempt, shownEvent, showsDelivery } from "./visibility.ts";
import type { WebhookWithLane } from "../managing/registry.ts";
import type {
  DeliveriesQuery,
  DeliveryDetail,
  DeliveryView,
  EventDeliveryView,
} from "./schemas.ts";
import { rebuildRequest } from "./sent_request.ts";
import { type Statistics, statisticsOf } from "./statistics.ts";
import { viewDelivery } from "./delivery_view.ts";
import { type Period, type Webhook } from "../webhook.ts";

const MAX_GIVEN_UP_COUNTED = 200;

/** Reads a webhook's deliveries for its owner. */
export class Deliveries {
  constructor(private readonly parts: WebhookParts) {}

  async list(actor: Actor, id: WebhookId, query: DeliveriesQuery): Promise<Page<DeliveryView>> {
    const current = await this.parts.registry.find(actor, id);
    const page = await pageOfDeliveries(this.parts, current, query);
    const shown = await Promise.all(
      page.data.map((each) => asShownTo(this.parts, actor, current.webhook, each)),
    );
    const now = this.parts.clock.now();
    return { ...page, data: shown.flatMap((each) => each ? viewDelivery(current, each, now) : []) };
  }

  async get(actor: Actor, id: WebhookId, deliveryId: DeliveryId): Promise<DeliveryDetail> {
    const { current, delivery } = await this.#withWebhook(actor, id, deliveryId);
    const request = await rebuildRequest(this.parts, actor, current.webhook, delivery);
    return { ...viewDelivery(current, delivery, this.parts.clock.now()), ...request };
  }

  /** Like `get`, with the request of every attempt and the events that the delivery carries. */
  async trace(actor: Actor, id: WebhookId, deliveryId: DeliveryId): Promise<DeliveryTrace> {
    const { current, delivery } = await this.#withWebhook(actor, id, deliveryId);
    return traceDelivery(this.parts, actor, current, delivery);
  }

  /** A delivery, and whether a redelivery of it has been asked for and has not ended. */
  async progress(
    actor: Actor,
    id: WebhookId,
    deliveryId: DeliveryId,
  ): Promise<{ delivery: DeliveryView; awaitsRedelivery: boolean }> {
    const current = await this.parts.registry.find(actor, id);
    const shown = await shownDelivery(this.parts, actor, current, deliveryId);
    const delivery = viewDelivery(current, shown, this.parts.clock.now());
    return { delivery, awaitsRedelivery: awaitsRedelivery(current, deliveryId) };
  }

  /** The events that were given up, and that `redeliverFailed` would send. */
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

  async statistics(actor: Actor, id: WebhookId, period: Period): Promise<Statistics> {
    return statisticsOf(this.parts, await this.parts.registry.find(actor, id), period);
  }

  async #withWebhook(
    actor: Actor,
    id: WebhookId,
    deliveryId: DeliveryId,
  ): Promise<{ current: WebhookWithLane; delivery: DeliveryRecord }> {
    const { registry } = this.parts;
    const first = await registry.find(actor, id);
    const delivery = await shownDelivery(this.parts, actor, first, deliveryId);
    // Read after the delivery, so that it is no older than the settings of its latest attempt.
    return { current: await registry.find(actor, first.webhook.id), delivery };
  }
}

/** Throws unless there is such a delivery and the actor may see it. */
export async function shownDelivery(
  parts: WebhookParts,
  actor: Actor,
  current: WebhookWithLane,
  id: DeliveryId,
): Promise<DeliveryRecord> {
  const delivery = await findDelivery(parts, current, id);
  const shown = delivery && await asShownTo(parts, actor, current.webhook, delivery);
  if (shown) return shown;
  throw notFound("delivery");
}

/** As much of a delivery as the actor may see, or null. */
async function asShownTo(
  parts: WebhookParts,
  actor: Actor,
  webhook: Webhook,
  delivery: DeliveryRecord,
): Promise<DeliveryRecord | null> {
  if (!await showsDelivery(parts, actor, delivery)) return null;
  const attempts = delivery.attempts.map((each) =>
    shownAttempt(parts, actor, webhook, delivery, each)
  );
  return {
    ...delivery,
    ...shownEvent(actor, delivery),
    attempts: await Promise.all(attempts),
  };
}

export function awaitsRedelivery({ lane }: WebhookWithLane, id: DeliveryId): boolean {
  return lane.commands.redeliveries.some(({ deliveryId }) => deliveryId === id);
}

/** The latest attempt by hand among those that followed the first `seen`. */
export function redeliveryAfter(
  { attempts, attempt_count }: DeliveryView,
  seen: number,
): DeliveryView["attempts"][number] | undefined {
  const later = attempt_count > seen ? attempts.slice(seen - attempt_count) : [];
  return later.findLast(({ redelivery }) => redelivery);
}
