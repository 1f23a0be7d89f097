// What becomes of a delivery that can no longer go as it is: its events are lost or withheld, the
// webhook's batches have changed, or it is a batch that was refused too often.
import { FIRST_WAIT } from "../../retry_policy.ts";
import type { Webhook } from "../../webhook.ts";
import { contentsOf, type OpenDelivery, type QueuedEvent } from "../state/open_delivery.ts";
import { Batch } from "./batch.ts";
import { type Draft, endEarly } from "./draft.ts";

export function canGoAsItIs(
  webhook: Webhook,
  delivery: OpenDelivery,
  events: QueuedEvent[],
): boolean {
  return !delivery.mustSplit && stillFits(webhook, delivery, events);
}

/** Splits a delivery into what can still go, what no longer fits its request, and what is lost. */
export function repack(draft: Draft, delivery: OpenDelivery, events: QueuedEvent[]): void {
  const { backlog, webhook } = draft;
  if (delivery.mustSplit && stillFits(webhook, delivery, events)) {
    return splitInTwo(draft, delivery, events);
  }
  const sendable = events.filter(({ obstacle }) => obstacle === null);
  const fitting = startThatFits(webhook, delivery, sendable);
  if (fitting.length > 0) backlog.saveOpen(partOf(draft, delivery, fitting, webhook.batchSize > 1));
  for (const event of sendable.slice(fitting.length)) backlog.enqueue(event);
  for (const [obstacle, lost] of Map.groupBy(events, ({ obstacle }) => obstacle)) {
    if (obstacle === null) continue;
    const part = partOf(draft, delivery, lost, lost.length > 1);
    // When only part of a batch expires, the retry time stays. Otherwise each expiry would bring
    // another attempt.
    const isPartExpiry = sendable.length > 0 && obstacle === "expired";
    if (part.id === delivery.id && !isPartExpiry) endEarly(draft, part, obstacle);
    else backlog.saveEnded(part, obstacle);
  }
}

function stillFits(webhook: Webhook, delivery: OpenDelivery, events: QueuedEvent[]): boolean {
  return events.every(({ obstacle }) => obstacle === null) &&
    (webhook.batchSize > 1) === Boolean(delivery.members) &&
    startThatFits(webhook, delivery, events).length === events.length;
}

/** As many of a delivery's events, from the first on, as one request may now carry. */
function startThatFits(
  webhook: Webhook,
  { order }: OpenDelivery,
  events: QueuedEvent[],
): QueuedEvent[] {
  const batch = new Batch(webhook);
  for (const event of events) {
    const last = batch.events.at(-1);
    const mustPart = last && order !== webhook.order && !staysTogether(webhook, last, event);
    if (mustPart || !batch.add(event)) break;
  }
  return batch.events;
}

/**
 * After a change of order, an event that the batch left out may have to go between the two. And a
 * batch that must now wait for one object would hold up its others.
 */
function staysTogether({ order }: Webhook, last: QueuedEvent, next: QueuedEvent): boolean {
  return next.sequence === last.sequence + 1 && (order !== "object" || next.object === last.object);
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

/** The second half waits, or a receiver that refuses everything would get a request for each event. */
function splitInTwo(draft: Draft, batch: OpenDelivery, events: QueuedEvent[]): void {
  const { backlog, webhook, world } = draft;
  const [first, second] = halvesOf(events, webhook);
  const waitsForFirst = webhook.order === "object" && first[0]!.object === second[0]!.object;
  const retry = waitsForFirst ? null : { at: world.now + FIRST_WAIT, revision: webhook.revision };
  backlog.saveOpen(partOf(draft, batch, first, true));
  backlog.saveOpen({ ...partOf(draft, batch, second, true), retry });
}

/** In order by object they share no object, or all of the second would wait for the first. */
function halvesOf(events: QueuedEvent[], { order }: Webhook): [QueuedEvent[], QueuedEvent[]] {
  const objects = [...new Set(events.map(({ object }) => object))];
  if (order !== "object" || objects.length === 1) {
    const middle = Math.ceil(events.length / 2);
    return [events.slice(0, middle), events.slice(middle)];
  }
  const early = new Set(objects.slice(0, Math.ceil(objects.length / 2)));
  const isEarly = ({ object }: QueuedEvent): boolean => early.has(object);
  return [events.filter(isEarly), events.filter((event) => !isEarly(event))];
}
