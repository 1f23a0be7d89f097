import { isDeepStrictEqual } from "node:util";
import type { Actor } from "../../access/actor.ts";
import { audit } from "../../access/audit/record.ts";
import { once } from "../../access/idempotency/steps.ts";
import { ApiError } from "../../platform/errors.ts";
import type { DeliveryId, WebhookId } from "../../platform/ids.ts";
import { type DeliveryRecord, isOpen, isTest, positionsOf } from "../history/delivery.ts";
import { Batch } from "../lanes/decision/plan/batch.ts";
import { LogReader } from "../lanes/reading/log_reader.ts";
import type { EventFacts } from "../lanes/state/event.ts";
import { bulkRedeliveryOf } from "../lanes/state/lane_record.ts";
import { countFailed } from "../managing/counting.ts";
import type { WebhookParts } from "../managing/parts.ts";
import { revise, reviseOnce } from "../managing/registry.ts";
import { viewWithWaiting } from "../managing/views.ts";
import {
  awaitsRedelivery,
  redeliveryAfter,
  requireVisibleDelivery,
} from "../tracing/deliveries.ts";
import { withPendingSkip } from "../tracing/delivery_list.ts";
import { viewDelivery } from "../tracing/delivery_view.ts";
import type { DeliveryView } from "../tracing/schemas.ts";
import type { Webhook } from "../webhook.ts";
import type { PeriodInput, RedeliveryView } from "./schemas.ts";
import { sendTest } from "./test_send.ts";
import { assertRoomForCommand } from "./waiting_commands.ts";

/**
 * Lets an owner test a webhook, and redeliver or skip its deliveries. A test is sent from here; the
 * others are stored as commands for the lane.
 */
export class Interventions {
  constructor(private readonly parts: WebhookParts) {}

  test(actor: Actor, id: WebhookId, typeName: string): Promise<DeliveryView> {
    return sendTest(this.parts, actor, id, typeName);
  }

  /**
   * Asks the lane to send a delivery once more. `seenAttempts` is the `attempt_count` that the
   * caller last saw. If it is given, nothing is sent when a redelivery is waiting or was made
   * since.
   */
  redeliver(
    actor: Actor,
    id: WebhookId,
    deliveryId: DeliveryId,
    seenAttempts?: number,
  ): Promise<DeliveryView> {
    return this.parts.registry.change(actor, id, async (current, transaction) => {
      const delivery = await requireVisibleDelivery(this.parts, actor, current, deliveryId);
      const view = viewDelivery(current, delivery, this.parts.clock.now());
      const isRepeat = seenAttempts !== undefined &&
        (awaitsRedelivery(current, deliveryId) || redeliveryAfter(view, seenAttempts));
      if (isRepeat) return view;
      await once(actor, transaction, { name: "redelivery" }, async () => {
        await this.#assertSendable(current.webhook, delivery);
        assertRoomForCommand(current.lane.commands.redeliveries, "redeliveries");
        revise(transaction, current, {}, { kind: "redeliver", deliveryId });
      });
      return view;
    });
  }

  /**
   * Asks the lane to send a period's failed deliveries again. There is no limit on their number,
   * because the lane reopens a few at a time.
   */
  async redeliverFailed(actor: Actor, id: WebhookId, input: PeriodInput): Promise<RedeliveryView> {
    const period = { since: input.since ?? null, until: input.until ?? null };
    const { registry } = this.parts;
    const counted = await registry.find(actor, id);
    const redelivering = await countFailed(this.parts, counted.webhook, [
      bulkRedeliveryOf(period, counted.lane),
    ]);
    const isEmpty = redelivering.deliveries === 0;
    const asked = await registry.change(actor, counted.webhook.id, (current, transaction) => {
      const waiting = current.lane.commands.bulkRedeliveries;
      // A bulk redelivery that has begun does not count as the same, because it will not go back to
      // deliveries that have failed again since.
      const isDuplicate = waiting.some((each) =>
        isDeepStrictEqual(each, bulkRedeliveryOf(period, current.lane))
      );
      if (isDuplicate || isEmpty) return current;
      return reviseOnce(actor, transaction, "redelivery of failures", current, () => {
        assertRoomForCommand(waiting, "redeliveries");
        return revise(transaction, current, {}, { kind: "redeliver_failed", period });
      });
    });
    const message = isEmpty ? "There is no failed delivery of that time to send again." : null;
    return { ...await viewWithWaiting(this.parts, asked), redelivering, message };
  }

  skip(actor: Actor, id: WebhookId, deliveryId: DeliveryId): Promise<DeliveryView> {
    return this.parts.registry.change(actor, id, async (current, transaction) => {
      const delivery = await requireVisibleDelivery(this.parts, actor, current, deliveryId);
      const now = this.parts.clock.now();
      if (delivery.status === "skipped") return viewDelivery(current, delivery, now);
      if (!isOpen(delivery)) {
        const message = "This delivery has ended, so there is nothing to skip.";
        throw new ApiError(409, "webhooks.not_blocking", message);
      }
      audit(this.parts, transaction, actor, {
        action: "delivery.skipped",
        target: delivery.id,
        details: { webhook: current.webhook.id },
      });
      const skipping = revise(transaction, current, {}, { kind: "skip", deliveryId });
      return viewDelivery(skipping, withPendingSkip(skipping, delivery), now);
    });
  }

  async #assertSendable(webhook: Webhook, delivery: DeliveryRecord): Promise<void> {
    const { eventLog, catalog, clock } = this.parts;
    if (isTest(delivery)) throw notRedeliverable("A test is not kept. Send a new one.");
    const reader = new LogReader(eventLog, webhook.orgId);
    const view = { webhook, types: await catalog.of(webhook.orgId), steadyNow: clock.now() };
    const events = await Promise.all(positionsOf(delivery).map((at) => reader.factsAt(view, at)));
    const sendable = events.filter(({ obstacle }) => obstacle === null);
    if (events.every(({ erased }) => erased)) {
      throw notRedeliverable("This event's data has been erased.");
    }
    if (sendable.length === 0) throw notRedeliverable(OBSTACLE_MESSAGES[events.at(-1)!.obstacle!]);
    // The lane splits an open batch that is too large, but an ended one must fit one request.
    const batch = new Batch<EventFacts>(webhook);
    if (isOpen(delivery) || sendable.every((event) => batch.add(event))) return;
    throw notRedeliverable(
      "With the webhook's batch_size and payload as they are now, this batch does not fit " +
        "one request. Replay its events instead.",
    );
  }
}

export function notRedeliverable(message: string): ApiError {
  return new ApiError(409, "webhooks.not_redeliverable", message);
}

const OBSTACLE_MESSAGES = {
  expired: "This event has expired.",
  damaged: "This event is damaged in the store.",
  withheld: "The webhook's events, filter or access no longer include this event.",
};
