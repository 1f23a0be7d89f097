// Takes out of a lane what is no longer to be sent, and fits the rest to the webhook as it is now. A
// paused webhook does this too, because a stored answer may quote an event and so must go with it.
import type { DeliveryStatus } from "../../history/delivery.ts";
import type { Webhook } from "../../webhook.ts";
import { afterExpiry, clearFailures } from "../state/backoff.ts";
import { isCancelled } from "../state/cursor.ts";
import {
  contentsOf,
  eventsOf,
  type OpenDelivery,
  type QueuedEvent,
} from "../state/open_delivery.ts";
import { Batch } from "./batch.ts";
import type { Draft } from "./draft.ts";
import type { Input } from "./protocol.ts";

export function reviewBacklog(draft: Draft, facts: Input["facts"]): void {
  skipAsAsked(draft);
  reviewOpen(draft, facts);
  reviewQueue(draft);
}

/** Whether the webhook has changed since the delivery was last checked, or its time is up. */
export function needsReview(
  { checked, expiresAt }: OpenDelivery,
  revision: number,
  steadyNow: number,
): boolean {
  return checked !== revision || expiresAt <= steadyNow;
}

/** A request that is in flight may yet succeed, so its skip waits for the outcome. */
function skipAsAsked(draft: Draft): void {
  const { backlog, commands, inFlight } = draft;
  if (commands.skips.length === 0) return;
  for (const id of commands.skips) {
    const delivery = backlog.open.get(id);
    if (delivery && !inFlight.has(id) && !backlog.writes.isFull) end(draft, delivery, "skipped");
  }
  draft.commands = { ...commands, skips: commands.skips.filter((id) => backlog.open.has(id)) };
}

function reviewOpen(draft: Draft, facts: Input["facts"]): void {
  const { backlog, inFlight, webhook, world } = draft;
  for (const delivery of [...backlog.open.values()]) {
    if (inFlight.has(delivery.id)) continue;
    if (!needsReview(delivery, webhook.revision, world.steadyNow)) continue;
    const events = eventsOf(delivery, facts);
    if (events === null) draft.needsMoreInput = true;
    else if (!backlog.writes.isFull) review(draft, delivery, events);
  }
}

function reviewQueue({ backlog, cursor, world }: Draft): void {
  for (const event of backlog.queue) {
    const isSkipped = isCancelled(event, cursor);
    if (!isSkipped && event.expiresAt > world.steadyNow) continue;
    if (backlog.writes.isFull) return;
    backlog.dequeue(event);
    backlog.saveUnsent(event, isSkipped ? "skipped" : "expired");
  }
}

/** Splits a delivery into what can still go, what is lost, and what no longer fits its request. */
function review(draft: Draft, delivery: OpenDelivery, events: QueuedEvent[]): void {
  const { backlog, webhook } = draft;
  const sendable = events.filter(({ obstacle }) => obstacle === null);
  const fitting = startThatFits(webhook, delivery, sendable);
  const isBatch = webhook.batchSize > 1;
  if (fitting.length === events.length && isBatch === Boolean(delivery.members)) {
    if (delivery.mustSplit) {
      for (const half of halvesOf(events)) backlog.saveOpen(partOf(draft, delivery, half, true));
    } else backlog.holdInMemory({ ...delivery, ...contentsOf(events, isBatch, webhook) });
    return;
  }

  if (fitting.length > 0) backlog.saveOpen(partOf(draft, delivery, fitting, isBatch));
  for (const event of sendable.slice(fitting.length)) backlog.enqueue(event);
  for (const [obstacle, lost] of Map.groupBy(events, ({ obstacle }) => obstacle)) {
    if (obstacle === null) continue;
    const part = partOf(draft, delivery, lost, lost.length > 1);
    // When only part of a batch expires, the retry time stays. Otherwise each expiry would bring
    // another attempt.
    const isPartExpiry = sendable.length > 0 && obstacle === "expired";
    if (part.id === delivery.id && !isPartExpiry) end(draft, part, obstacle);
    else backlog.saveEnded(part, obstacle);
  }
}

/** As many of a delivery's events, from the first on, as one request may now carry. */
function startThatFits(
  webhook: Webhook,
  { order }: OpenDelivery,
  events: QueuedEvent[],
): QueuedEvent[] {
  const batch = new Batch(webhook);
  for (const event of events) {
    // After a change of order, an event that the batch left out may have to go before this one.
    const leavesGap = event.sequence > (batch.events.at(-1)?.sequence ?? Infinity) + 1;
    if ((leavesGap && order !== webhook.order) || !batch.add(event)) break;
  }
  return batch.events;
}

/** A delivery of some of another's events. The id and the attempts stay with the first event. */
function partOf(
  { backlog, webhook }: Draft,
  whole: OpenDelivery,
  events: QueuedEvent[],
  isBatch: boolean,
): OpenDelivery {
  if (events[0]!.sequence !== whole.sequence) {
    const { failures, refusals, retry } = whole;
    return { ...backlog.newDelivery(events, isBatch), failures, refusals, retry };
  }
  const { eventId, eventType } = whole;
  const part = { ...whole, ...contentsOf(events, isBatch, webhook), mustSplit: false };
  return part.eventId === null ? { ...part, eventId, eventType } : part;
}

function halvesOf(events: QueuedEvent[]): QueuedEvent[][] {
  const middle = Math.ceil(events.length / 2);
  return [events.slice(0, middle), events.slice(middle)];
}

/** Ends a delivery that was not given up for its failures, and lets what waited behind it go. */
function end(draft: Draft, delivery: OpenDelivery, status: DeliveryStatus): void {
  const { backlog, backoff, webhook } = draft;
  backlog.saveEnded(delivery, status);
  const heldOthersBack = webhook.order === "strict"
    ? !backlog.hasEarlierThan(delivery)
    : backlog.open.size === 0;
  if (delivery.reopened || !heldOthersBack) return;
  draft.backoff = status === "expired" ? afterExpiry(backoff) : clearFailures(backoff);
}
