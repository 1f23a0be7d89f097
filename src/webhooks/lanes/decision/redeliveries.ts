// Sends again what the owner has asked for: one delivery, or all that failed in a period. Like a
// test, these go out even while the webhook is paused.
import { type Delivery, isTest, type Member, wasStoredIn } from "../../history/delivery.ts";
import type { Period, Webhook } from "../../webhook.ts";
import { Batch } from "./batch.ts";
import type { Draft } from "./draft.ts";
import type { Input } from "./protocol.ts";
import { eventsOf } from "./review.ts";
import type { SendPlanner } from "./send_planner.ts";
import { type LaneState, UNTRIED } from "./state.ts";
import { windowOf } from "./lane_record.ts";
import { bySequence, planParallel } from "./ordering.ts";

/** Single redeliveries go one after the other, each with one attempt. */
export function redeliverOne(
  draft: Draft,
  planner: SendPlanner,
  { toRedeliver, facts }: Input,
): void {
  const { record, webhook, world } = draft;
  const [next] = record.redeliveries;
  if (next === undefined || draft.inFlight.has(next.deliveryId) || !planner.hasRoom()) return;
  const open = draft.open.get(next.deliveryId);
  if (open) {
    if (planner.isSendable(open)) planner.plan(open, { redelivery: next.revision });
    return;
  }
  // What was read before this decision may be for an earlier command, or overtaken by an outcome.
  if (toRedeliver?.id !== next.deliveryId || draft.writes.deliveries.has(next.deliveryId)) {
    draft.decideAgain();
    return;
  }
  const events = toRedeliver.delivery && eventsOf(toRedeliver.delivery, facts);
  const batch = new Batch(webhook);
  for (const event of events ?? []) {
    if (event.obstacle === null) batch.add(event);
  }
  if (batch.events.some(({ expiresAt }) => expiresAt <= world.now)) {
    // It looks expired only by a clock that has jumped, so the command is kept.
    draft.awaitsClock = true;
    return;
  }
  if (batch.events.length === 0) {
    // None of its events can be sent any more, so the command is dropped.
    record.redeliveries = record.redeliveries.slice(1);
    draft.decideAgain();
    return;
  }
  const members = batch.events.map(({ position, sequence }): Member => [position, sequence]);
  const objects = batch.events.map(({ object }) => object);
  const delivery = { ...toRedeliver.delivery!, objects, bytes: batch.bytes };
  planner.plan(delivery, { redelivery: next.revision, members, isRepeat: true });
}

/** How many more failed deliveries may be opened again. A few at a time keeps an outage cheap. */
export function roomToReopen(
  { record, open }: Pick<LaneState, "record" | "open">,
  webhook: Webhook,
): number {
  if (record.failedRedeliveries.length === 0) return 0;
  return windowOf(webhook, record) - [...open.values()].filter(({ reopened }) => reopened).length;
}

/** Opens failed deliveries again. Each is retried while the receiver is unavailable, and given up at a refusal. */
export function reopenFailed(draft: Draft, failed: Input["failed"]): void {
  const { record, webhook, world } = draft;
  let room = roomToReopen(draft, webhook);
  if (room <= 0) return;
  if (failed === null) return draft.decideAgain();
  const [first, ...later] = record.failedRedeliveries;
  let { after } = first!;
  for (const delivery of failed) {
    const isBusy = draft.inFlight.has(delivery.id) || draft.writes.deliveries.has(delivery.id);
    if (room === 0 || isBusy || !draft.hasRoomOrDefer()) break;
    after = delivery.id;
    if (!isToBeReopened(delivery, first!.period, world.steadyNow)) continue;
    room--;
    // It is saved unchecked, so a review fills in its objects and size before it is sent.
    draft.keepOpen({
      ...delivery,
      ...UNTRIED,
      status: "pending",
      objects: [],
      order: webhook.order,
      filed: true,
      reopened: true,
    });
  }
  record.failedRedeliveries = failed.length === 0 ? later : [{ ...first!, after }, ...later];
  if (failed.length === 0 || !draft.inFlight.has(failed[0]!.id)) draft.decideAgain();
}

/** Reopened deliveries keep their order among themselves, and wait for no others. */
export function planReopened(draft: Draft, planner: SendPlanner): void {
  const open = bySequence(draft.open.values().filter(({ reopened }) => reopened));
  if (open.length > 0) planParallel(draft, planner, { open, queue: [], ahead: null });
}

/** Whether a failed delivery belongs to the period and its events are still kept. */
export function isToBeReopened(delivery: Delivery, period: Period, now: number): boolean {
  return !isTest(delivery) && delivery.expiresAt > now && wasStoredIn(period, delivery);
}
