import type { Actor } from "../access/actor.ts";
import { type EventType, objectOf } from "../events/catalog/event_type.ts";
import { DEFAULT_API_VERSION, type Envelope, eventId, expiresAt } from "../events/event.ts";
import { toBytes } from "../platform/bytes.ts";
import { ApiError, notFound } from "../platform/errors.ts";
import { isJsonObject } from "../platform/http/json.ts";
import { type Page, type PageQuery, readPage, toPage } from "../platform/http/paging.ts";
import { ulidOf } from "../platform/ids.ts";
import { isSuccess } from "../platform/outbound/client.ts";
import {
  asExpired,
  deliveriesPrefix,
  type Delivery,
  deliveryKey,
  isTest,
  saveDelivery,
} from "./delivery.ts";
import { statusOf } from "./lanes/state.ts";
import type { Found } from "./registry.ts";
import type { DeliveryView } from "./schemas.ts";
import { selects } from "./selection.ts";
import { type Message, send } from "./send.ts";
import { viewDelivery } from "./views.ts";
import { saveWebhook, type Webhook, withRequest } from "./webhook.ts";
import type { WebhookParts } from "./webhooks.ts";

const MAX_WAITING_REDELIVERIES = 100;

/** Reading a webhook's deliveries, and stepping in: test, redeliver, skip. */
export class Deliveries {
  constructor(private readonly parts: WebhookParts) {}

  async list(actor: Actor, id: string, query: PageQuery): Promise<Page<DeliveryView>> {
    const { registry, store, clock } = this.parts;
    const front = this.#front(await registry.find(actor, id));
    const prefix = deliveriesPrefix([actor.orgId, id]);
    const stored = await readPage<Delivery>(store, prefix, query, "newest first");
    const rows = stored.data;
    const onThisPage = front && (!query.after || front.id < query.after);
    if (onThisPage && !rows.some((row) => row.id === front.id)) rows.push(front);
    const page = toPage(rows.sort((a, b) => a.id < b.id ? 1 : -1), query.limit, (row) => row.id);
    const data = page.data.filter((row) => row.expiresAt > clock.now()).map(viewDelivery);
    return { data, next_cursor: page.next_cursor, has_more: page.has_more || stored.has_more };
  }

  async get(actor: Actor, id: string, deliveryId: string): Promise<DeliveryView> {
    return viewDelivery(await this.#find(await this.parts.registry.find(actor, id), deliveryId));
  }

  async test(actor: Actor, id: string, typeName: string): Promise<DeliveryView> {
    const { registry, catalog, newId } = this.parts;
    const org = await registry.admit(actor);
    const { webhook } = await registry.find(actor, id);
    const type = await catalog.require(org.id, typeName, "type");
    const deliveryId = newId("dlv");
    const message = testMessage(webhook, type, ulidOf(newId("evt")));
    const { answer, attempt } = await send(this.parts, { org, webhook }, message);
    const delivery: Delivery = {
      id: deliveryId,
      eventId: eventId(message.event),
      eventType: type.type,
      position: 0,
      sequence: 0,
      status: isSuccess(answer) ? "delivered" : "failed",
      attempts: [attempt],
      attemptCount: 1,
      expiresAt: expiresAt(message.event),
    };
    await registry.change(actor, id, ({ webhook, lane }, transaction) => {
      saveDelivery(transaction, [org.id, id], delivery);
      const waiting = lane.retryAt !== null && statusOf(webhook, lane) === "active";
      if (waiting && isSuccess(answer)) saveWebhook(transaction, withRequest(webhook, "nudges"));
    });
    return viewDelivery(delivery);
  }

  redeliver(actor: Actor, id: string, deliveryId: string): Promise<DeliveryView> {
    return this.parts.registry.change(actor, id, async (current, transaction) => {
      const { webhook, lane } = current;
      const delivery = await this.#find(current, deliveryId);
      await this.#assertSendable(webhook, delivery);
      const waiting = webhook.redeliveries.filter(({ ticket }) =>
        ticket > lane.obeyed.redeliveries
      );
      if (waiting.length >= MAX_WAITING_REDELIVERIES) {
        const message = `${waiting.length} redeliveries are waiting. Let some go out first.`;
        throw new ApiError(429, "webhooks.too_many_redeliveries", message, {
          retryAfterSeconds: 5,
        });
      }
      const next = withRequest(webhook, "redeliveries");
      const redeliveries = [...waiting, { ticket: next.requests.redeliveries, deliveryId }];
      saveWebhook(transaction, { ...next, redeliveries });
      return viewDelivery(delivery);
    });
  }

  skip(actor: Actor, id: string, deliveryId: string): Promise<DeliveryView> {
    return this.parts.registry.change(actor, id, async (current, transaction) => {
      const delivery = await this.#find(current, deliveryId);
      if (delivery.status === "skipped") return viewDelivery(delivery);
      if (delivery.status !== "pending" && delivery.status !== "retrying") {
        const message = "This delivery does not block the line, so there is nothing to skip.";
        throw new ApiError(409, "webhooks.not_blocking", message);
      }
      saveWebhook(transaction, { ...current.webhook, skip: deliveryId });
      return viewDelivery({ ...delivery, status: "skipped" });
    });
  }

  /** The delivery at the front of the line is kept in the lane until it ends. */
  #front({ lane: { current }, skipped }: Found): Delivery | null {
    if (current === null) return skipped;
    return current.expiresAt > this.parts.clock.now() ? current : asExpired(current);
  }

  async #find(current: Found, deliveryId: string): Promise<Delivery> {
    const { store, clock } = this.parts;
    const { orgId, id } = current.webhook;
    const front = this.#front(current);
    const delivery = await store.value<Delivery>(deliveryKey([orgId, id], deliveryId)) ?? front;
    if (delivery?.id !== deliveryId || delivery.expiresAt <= clock.now()) {
      throw notFound("delivery");
    }
    return delivery;
  }

  async #assertSendable(webhook: Webhook, delivery: Delivery): Promise<void> {
    const { eventLog, catalog } = this.parts;
    const refuse = (message: string): Error =>
      new ApiError(409, "webhooks.not_redeliverable", message);
    if (isTest(delivery)) throw refuse("A test is not kept. Send a new one.");
    const event = await eventLog.at(webhook.orgId, delivery.position);
    if (event === null) throw refuse("This event has expired.");
    if (selects(webhook, event, await catalog.of(webhook.orgId))) return;
    throw refuse("The webhook's events, filter or access no longer include this event.");
  }
}

function testMessage(webhook: Webhook, { type, example }: EventType, ulid: string): Message {
  const data = type === "webhook.ping" ? { webhook: { id: webhook.id } } : example;
  const subject = data[objectOf(type)];
  const id = (isJsonObject(subject) ? subject.id : data.id) ?? "example";
  const event: Envelope = {
    ulid,
    orgId: webhook.orgId,
    type,
    createdAt: null,
    apiVersion: DEFAULT_API_VERSION,
    object: JSON.stringify({ type: objectOf(type), id }),
  };
  return { event, data: toBytes(JSON.stringify(data)), sequence: 0 };
}
