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

/**
 * In order by object the halves share no object, or all of the second would wait for the first. The
 * second goes later, or a receiver that refuses everything would get a request for each event.
 */
function splitInTwo(draft: Draft, batch: OpenDelivery, events: QueuedEvent[]): void {
  const { backlog, webhook, world } = draft;
  const isByObject = webhook.order === "object";
  // One object's events can only be halved in sequence, and the order then holds the second back.
  const isOneObject = isByObject && events.every(({ object }) => object === events[0]!.object);
  const [first, second] = halvesOf(events, isByObject && !isOneObject ? "object" : "sequence");
  const retry = isOneObject ? null : { at: world.now + FIRST_WAIT, revision: webhook.revision };
  backlog.saveOpen(partOf(draft, batch, first, true));
  backlog.saveOpen({ ...partOf(draft, batch, second, true), retry });
}

/** Events with the same value of `field` stay together. */
function halvesOf(
  events: QueuedEvent[],
  field: "object" | "sequence",
): [QueuedEvent[], QueuedEvent[]] {
  const values = [...new Set(events.map((event) => event[field]))];
  const early = new Set(values.slice(0, Math.ceil(values.length / 2)));
  const isEarly = (event: QueuedEvent): boolean => early.has(event[field]);
  return [events.filter(isEarly), events.filter((event) => !isEarly(event))];
}
