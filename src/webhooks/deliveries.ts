import type { Actor } from "../access/actor.ts";
import type { EventType } from "../events/catalog/event_type.ts";
import { exampleObject } from "../events/catalog/example.ts";
import { readingStart } from "../events/cursor.ts";
import { DEFAULT_API_VERSION, type Envelope, eventId, expiresAt } from "../events/event.ts";
import { ApiError, notFound } from "../platform/errors.ts";
import { type Page, type PageQuery, toPage } from "../platform/http/paging.ts";
import { ulidOf } from "../platform/ids.ts";
import { isSuccess } from "../platform/outbound/client.ts";
import { asExpired, type Delivery, isTest, membersOf, saveDelivery } from "./delivery.ts";
import { findFiled, listDeliveries } from "./history.ts";
import { statusOf } from "./lanes/state.ts";
import { Packet } from "./packet.ts";
import { type Found, found } from "./registry.ts";
import type { DeliveryView, ReplayInput, WebhookView } from "./schemas.ts";
import { selects } from "./selection.ts";
import { send } from "./send.ts";
import { deliveriesIn } from "./streak.ts";
import { viewDelivery, viewWebhook } from "./views.ts";
import { saveWebhook, type Webhook, withRequest } from "./webhook.ts";
import type { WebhookParts } from "./webhooks.ts";

const MAX_WAITING_REDELIVERIES = 100;

/** Reading a webhook's deliveries, and stepping in: test, redeliver, skip. */
export class Deliveries {
  constructor(private readonly parts: WebhookParts) {}

  async list(actor: Actor, id: string, query: PageQuery): Promise<Page<DeliveryView>> {
    const { registry, store, clock } = this.parts;
    const inLane = this.#inLane(await registry.find(actor, id));
    const rows = await listDeliveries(store, [actor.orgId, id], inLane, query);
    const page = toPage(rows, query.limit, (row) => row.id);
    return {
      ...page,
      data: page.data.filter((row) => row.expiresAt > clock.now()).map(viewDelivery),
    };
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
    const packet = testPacket(webhook, type, ulidOf(newId("evt")));
    const { answer, attempt } = await send(
      this.parts,
      { org, webhook },
      packet.message(deliveryId),
    );
    const delivery: Delivery = {
      id: deliveryId,
      eventId: eventId(packet.first!),
      eventType: type.type,
      position: 0,
      sequence: 0,
      ...packet.isBatch && { members: packet.members },
      status: isSuccess(answer) ? "delivered" : "failed",
      attempts: [attempt],
      attemptCount: 1,
      expiresAt: expiresAt(packet.first!),
    };
    await registry.change(actor, id, ({ webhook, lane }, transaction) => {
      saveDelivery(transaction, [org.id, id], delivery);
      const waiting = lane.retryAt !== null && statusOf(webhook, lane) === "active";
      if (waiting && isSuccess(answer)) saveWebhook(transaction, withRequest(webhook, "nudges"));
    });
    return viewDelivery(delivery);
  }

  /** Moves a webhook back in the log, so that it gets its events from there again. It never moves forward. */
  async replay(actor: Actor, id: string, { since, after }: ReplayInput): Promise<WebhookView> {
    const { registry, eventLog } = this.parts;
    const rewound = await registry.change(actor, id, async ({ webhook, lane }, transaction) => {
      const start = await readingStart(eventLog, actor.orgId, since, after);
      // Two requests may come before the lane has seen the first, and the earlier start covers both.
      const pending = lane.replay?.from === lane.position ? lane.position : Infinity;
      const next = withRequest(
        { ...webhook, replayFrom: Math.min(start.position, pending) },
        "replays",
      );
      return found(saveWebhook(transaction, next), lane);
    });
    return viewWebhook(this.parts, rewound);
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

  /** The delivery at the front of the line, and a busy lane's latest, are not filed yet. */
  #inLane({ lane: { current, recent }, skipped }: Found): Delivery[] {
    const expired = current !== null && current.expiresAt <= this.parts.clock.now();
    const front = expired ? asExpired(current) : current ?? skipped;
    return [...deliveriesIn(recent), ...front ? [front] : []];
  }

  async #find(current: Found, deliveryId: string): Promise<Delivery> {
    const { store, clock } = this.parts;
    const { orgId, id } = current.webhook;
    const inLane = this.#inLane(current).find((delivery) => delivery.id === deliveryId);
    const delivery = await findFiled(store, [orgId, id], deliveryId) ?? inLane;
    if (!delivery || delivery.expiresAt <= clock.now()) {
      throw notFound("delivery");
    }
    return delivery;
  }

  async #assertSendable(webhook: Webhook, delivery: Delivery): Promise<void> {
    const { eventLog, catalog } = this.parts;
    const refuse = (message: string): Error =>
      new ApiError(409, "webhooks.not_redeliverable", message);
    if (isTest(delivery)) throw refuse("A test is not kept. Send a new one.");
    const members = membersOf(delivery);
    const kept = await Promise.all(
      members.map(([position]) => eventLog.at(webhook.orgId, position)),
    );
    const events = kept.filter((event) => event !== null);
    if (events.length === 0) throw refuse("This event has expired.");
    const types = await catalog.of(webhook.orgId);
    const wanted = events.filter((event) => selects(webhook, event, types));
    if (wanted.length === 0) {
      throw refuse("The webhook's events, filter or access no longer include this event.");
    }
    // The line splits the batch that blocks it as needed.
    if (delivery.status === "pending" || delivery.status === "retrying") return;
    const packet = new Packet(webhook);
    const sequences = new Map(members);
    for (const event of wanted) {
      const data = await eventLog.data(event);
      if (data === null || packet.add(event, data, sequences.get(event.position)!)) continue;
      throw refuse(
        "With the webhook's batch_size and payload as they are now, this batch does not fit " +
          "one request. Replay its events instead.",
      );
    }
  }
}

function testPacket(
  webhook: Webhook,
  { type, example }: EventType,
  ulid: string,
): Packet<Envelope & { position: number }> {
  const data = type === "webhook.ping" ? { webhook: { id: webhook.id } } : example;
  const object = JSON.stringify(exampleObject({ type, example: data }));
  const event = {
    ulid,
    orgId: webhook.orgId,
    position: 0,
    type,
    createdAt: null,
    apiVersion: DEFAULT_API_VERSION,
    object,
  };
  const packet = new Packet(webhook);
  packet.add(event, JSON.stringify(data), 0);
  return packet;
}
