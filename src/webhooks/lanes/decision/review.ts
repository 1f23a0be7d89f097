// Takes out of a lane what is no longer to be sent, and fits the rest to the webhook as it is now.
import { type Delivery, type DeliveryStatus, membersOf } from "../../history/delivery.ts";
import type { Webhook } from "../../webhook.ts";
import { Batch } from "./batch.ts";
import type { Draft } from "./draft.ts";
import { clearFailures } from "./backoff.ts";
import { type EventFacts, isCancelled, type OpenDelivery, type QueuedEvent } from "./state.ts";

/** Whether the webhook has changed since the delivery was last checked, or its time is up. */
export function needsReview(
  { checked, expiresAt }: OpenDelivery,
  revision: number,
  steadyNow: number,
): boolean {
  return checked !== revision || expiresAt <= steadyNow;
}

/** A request that is in flight may yet succeed, so its skip waits for the outcome. */
export function skipAsAsked(draft: Draft): void {
  if (draft.record.skips.length === 0) return;
  draft.record.skips = draft.record.skips.filter((id) => {
    const delivery = draft.open.get(id);
    if (delivery === undefined) return false;
    if (draft.inFlight.has(id) || !draft.hasRoomOrDefer()) return true;
    end(draft, delivery, "skipped");
    return false;
  });
}

/**
 * Checks open deliveries against their events. A paused webhook does this too, because a stored
 * answer may quote an event and so must go when the event expires.
 */
export function reviewOpen(draft: Draft, facts: ReadonlyMap<number, EventFacts>): void {
  const { webhook, world } = draft;
  for (const delivery of [...draft.open.values()]) {
    if (draft.inFlight.has(delivery.id)) continue;
    if (!needsReview(delivery, webhook.revision, world.steadyNow)) continue;
    const events = eventsOf(delivery, facts);
    if (events === null) draft.decideAgain();
    else if (draft.hasRoomOrDefer()) review(draft, delivery, events);
  }
  draft.applyQueueChanges();
}

/** Null unless the facts of all its events are at hand. */
export function eventsOf(
  delivery: Delivery & { replayed?: boolean },
  facts: ReadonlyMap<number, EventFacts>,
): QueuedEvent[] | null {
  const { replayed = false } = delivery;
  const members = membersOf(delivery);
  if (!members.every(([position]) => facts.has(position))) return null;
  return members.map(([at, sequence]) => ({ ...facts.get(at)!, sequence, replayed }));
}

/** Each event that leaves the queue unsent gets a record, which explains its gap in `sequence`. */
export function dropFromQueue(draft: Draft): void {
  const { record, world } = draft;
  for (const event of draft.queue) {
    const isSkipped = isCancelled(event, record);
    if (!isSkipped && event.expiresAt > world.steadyNow) continue;
    if (!draft.hasRoomOrDefer()) break;
    draft.dequeue(event);
    draft.endDelivery(draft.openDelivery([event], false), isSkipped ? "skipped" : "expired");
  }
  draft.applyQueueChanges();
}

/** Splits a delivery into what can still go, what is lost, and what no longer fits its request. */
function review(draft: Draft, delivery: OpenDelivery, events: QueuedEvent[]): void {
  const { webhook } = draft;
  const sendable = events.filter(({ obstacle }) => obstacle === null);
  const fitting = startThatFits(webhook, delivery, sendable);
  const isBatch = webhook.batchSize > 1;
  if (fitting.length === events.length && isBatch === Boolean(delivery.members)) {
    if (delivery.mustSplit) {
      for (const half of halvesOf(events)) draft.keepOpen(partOf(draft, delivery, half, true));
    } else draft.open.set(delivery.id, { ...delivery, ...draft.contentsOf(events, isBatch) });
    return;
  }

  if (fitting.length > 0) draft.keepOpen(partOf(draft, delivery, fitting, isBatch));
  for (const event of sendable.slice(fitting.length)) draft.enqueue(event);
  for (const [obstacle, lost] of Map.groupBy(events, ({ obstacle }) => obstacle)) {
    if (obstacle === null) continue;
    const part = partOf(draft, delivery, lost, lost.length > 1);
    // When only part of a batch expires, the retry time stays. Otherwise each expiry would bring
    // another attempt.
    if (sendable.length > 0 && obstacle === "expired") draft.endDelivery(part, obstacle);
    else end(draft, part, obstacle, part.id === delivery.id);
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
  draft: Draft,
  whole: OpenDelivery,
  events: QueuedEvent[],
  isBatch: boolean,
): OpenDelivery {
  if (events[0]!.sequence !== whole.sequence) {
    const { failures, refusals, retry } = whole;
    return { ...draft.openDelivery(events, isBatch), failures, refusals, retry };
  }
  const { eventId, eventType } = whole;
  const part = { ...whole, ...draft.contentsOf(events, isBatch), mustSplit: false };
  return part.eventId === null ? { ...part, eventId, eventType } : part;
}

function halvesOf(events: QueuedEvent[]): QueuedEvent[][] {
  const middle = Math.ceil(events.length / 2);
  return [events.slice(0, middle), events.slice(middle)];
}

/** Ends a delivery that was not given up for its failures, and lets what waited behind it go. */
function end(draft: Draft, delivery: OpenDelivery, status: DeliveryStatus, wasTried = true): void {
  const { record, webhook } = draft;
  draft.endDelivery(delivery, status);
  const heldOthersBack = webhook.order === "strict"
    ? draft.isOldestOpen(delivery)
    : draft.open.size === 0;
  if (!wasTried || delivery.reopened || !heldOthersBack) return;
  // The failures outlast an expiry, or a dead receiver whose backlog keeps expiring is never paused.
  if (status === "expired") record.retryAt = null;
  else clearFailures(record);
}
