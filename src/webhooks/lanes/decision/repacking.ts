// What becomes of a delivery that can no longer go as it is: it is a failing batch, some of its
// events cannot be sent any more, or the webhook's batch size or order has changed.
import { FIRST_WAIT } from "../../retry_policy.ts";
import type { Webhook } from "../../webhook.ts";
import type { NumberedEvent } from "../state/event.ts";
import { contentsOf, type OpenDelivery } from "../state/open_delivery.ts";
import type { Draft } from "./draft.ts";
import { endUndelivered } from "./endings.ts";
import { Batch } from "./plan/batch.ts";

export function canGoAsItIs(
  webhook: Webhook,
  delivery: OpenDelivery,
  events: NumberedEvent[],
): boolean {
  return !delivery.mustSplit && stillFits(webhook, delivery, events);
}

export function repack(draft: Draft, delivery: OpenDelivery, events: NumberedEvent[]): void {
  const isOnlyFailing = delivery.mustSplit && stillFits(draft.webhook, delivery, events);
  if (isOnlyFailing) splitInTwo(draft, delivery, events);
  else keepWhatFits(draft, delivery, events);
}

/**
 * While requests go in parallel, the second half waits at least 5 s. Otherwise a receiver that refuses
 * everything would at once get a request for each event.
 */
function splitInTwo(draft: Draft, batch: OpenDelivery, events: NumberedEvent[]): void {
  const { backlog, webhook, world } = draft;
  const isByObject = webhook.order === "object";
  const isOneObject = isByObject && events.every(({ object }) => object === events[0]!.object);
  // If the halves shared an object, all of the second would have to wait for the first.
  const [first, second] = halvesOf(events, isByObject && !isOneObject ? "object" : "sequence");
  // With only one object, the order already holds the second half back.
  const soon = isOneObject ? null : { at: world.now + FIRST_WAIT, revision: webhook.revision };
  backlog.saveOpen(partOf(draft, batch, first, true));
  backlog.saveOpen({ ...partOf(draft, batch, second, true), retry: batch.retry ?? soon });
}

/** Events with the same value of `field` stay together. */
function halvesOf(
  events: NumberedEvent[],
  field: "object" | "sequence",
): [NumberedEvent[], NumberedEvent[]] {
  const values = [...new Set(events.map((event) => event[field]))];
  const early = new Set(values.slice(0, Math.ceil(values.length / 2)));
  const isEarly = (event: NumberedEvent): boolean => early.has(event[field]);
  return [events.filter(isEarly), events.filter((event) => !isEarly(event))];
}

/** What fits one request stays open, the rest joins the queue, and what cannot be sent is ended. */
function keepWhatFits(draft: Draft, delivery: OpenDelivery, events: NumberedEvent[]): void {
  const { backlog, webhook } = draft;
  const sendable = events.filter(({ obstacle }) => obstacle === null);
  const fitting = prefixThatFits(webhook, delivery, sendable);
  if (fitting.length > 0) backlog.saveOpen(partOf(draft, delivery, fitting, webhook.batchSize > 1));
  for (const event of sendable.slice(fitting.length)) backlog.enqueue(event);
  for (const [obstacle, lost] of Map.groupBy(events, ({ obstacle }) => obstacle)) {
    if (obstacle === null) continue;
    const part = partOf(draft, delivery, lost, lost.length > 1);
    // When only part of a batch expires, the webhook's wait goes on. Otherwise each expiry would
    // bring another attempt.
    const isPartExpiry = sendable.length > 0 && obstacle === "expired";
    if (part.id === delivery.id && !isPartExpiry) endUndelivered(draft, part, obstacle);
    else backlog.saveEnded(part, obstacle);
  }
}

function stillFits(webhook: Webhook, delivery: OpenDelivery, events: NumberedEvent[]): boolean {
  return events.every(({ obstacle }) => obstacle === null) &&
    (webhook.batchSize > 1) === Boolean(delivery.members) &&
    prefixThatFits(webhook, delivery, events).length === events.length;
}

/** As many of a delivery's events, from the first on, as one request may now carry. */
function prefixThatFits(
  webhook: Webhook,
  { order }: OpenDelivery,
  events: NumberedEvent[],
): NumberedEvent[] {
  const batch = new Batch(webhook);
  for (const event of events) {
    const last = batch.events.at(-1);
    const mustPart = last && order !== webhook.order && !staysTogether(webhook, last, event);
    if (mustPart || !batch.add(event)) break;
  }
  return batch.events;
}

/**
 * Whether two neighbours in a batch may stay so after a change of order. With a gap between their
 * numbers, another event may now have to go between them. And in order by object, a batch that must
 * wait for one of its objects would hold up the others.
 */
function staysTogether({ order }: Webhook, last: NumberedEvent, next: NumberedEvent): boolean {
  return next.sequence === last.sequence + 1 && (order !== "object" || next.object === last.object);
}

/**
 * A delivery of some of another's events. The part with the first event keeps the id and attempts.
 */
function partOf(
  { backlog, webhook }: Draft,
  whole: OpenDelivery,
  events: NumberedEvent[],
  isBatch: boolean,
): OpenDelivery {
  if (events[0]!.sequence !== whole.sequence) {
    const { failures, refusals, retry } = whole;
    return { ...backlog.newDelivery(events, isBatch), failures, refusals, retry };
  }
  const { eventId, eventType } = whole;
  const part = { ...whole, ...contentsOf(events, isBatch, webhook), mustSplit: false };
  // The log no longer knows the id and type of an event that is damaged or purged.
  return part.eventId === null ? { ...part, eventId, eventType } : part;
}
