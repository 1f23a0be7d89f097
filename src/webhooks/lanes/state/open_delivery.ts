// What a lane has given a sequence number and not yet delivered: open deliveries and queued events.
import type { EventId } from "../../../platform/ids.ts";
import { type Delivery, type Member, membersOf } from "../../history/delivery.ts";
import { isBeyondSchedule, retryDelay } from "../../retry_policy.ts";
import type { Order, Webhook } from "../../webhook.ts";
import { type Backoff, goesOneByOne } from "./backoff.ts";
import type { Failure } from "./failures.ts";

/** A delivery that is in flight or waits for its next attempt. */
export interface OpenDelivery extends Delivery {
  /** Hashes of its events' objects. Two that collide only wait for each other without need. */
  objects: number[];
  /** An upper bound on the size of its request's body, in bytes. */
  bytes: number;
  /** The order under which its events were put together. */
  order: Order;
  /** The webhook's revision at its last review. With any other, or null, it is reviewed again. */
  checked: number | null;
  /** Whether the delivery has a row of its own in the store yet. */
  filed: boolean;
  /** Given up earlier, and now sent again at the owner's request, outside the order. */
  reopened: boolean;
  replayed: boolean;
  /** A batch that was refused too often. Its next review makes two of it. */
  mustSplit: boolean;
  /** Its refusals so far. With enough of them it is given up. */
  refusals: number;
  /** Its step on its own retry schedule. Strict order uses the webhook's schedule instead. */
  failures: number;
  /** The next time on its own schedule, and the webhook's revision when that was set. */
  retry: { at: number; revision: number } | null;
}

/** What an open delivery starts with. */
export const UNTRIED = {
  bytes: 0,
  checked: null,
  filed: false,
  reopened: false,
  replayed: false,
  mustSplit: false,
  failures: 0,
  refusals: 0,
  retry: null,
} as const;

/** What a decision needs to know of an event. */
export interface EventFacts {
  position: number;
  id: EventId | null;
  type: string | null;
  object: number;
  bytes: number;
  expiresAt: number;
  /** Why it cannot be sent to this webhook, if it cannot. */
  obstacle: "withheld" | "expired" | "damaged" | null;
  /** It is withheld only because its data was erased. */
  erased?: true;
}

/** An event that has been given its sequence number. */
export interface QueuedEvent extends EventFacts {
  sequence: number;
  replayed: boolean;
}

export function bySequence(a: { sequence: number }, b: { sequence: number }): number {
  return a.sequence - b.sequence;
}

/** Moves a delivery that is not in strict order one step along its own retry schedule. */
export function withOwnRetry(
  delivery: OpenDelivery,
  { webhook, answer, now, random }: Pick<Failure, "webhook" | "answer" | "now" | "random">,
): OpenDelivery {
  // A part of a batch keeps the batch's refusals, and must not use up the rest any sooner.
  const failures = Math.max(delivery.failures + 1, delivery.refusals);
  const at = now + retryDelay(failures, answer, random(), now);
  return { ...delivery, failures, retry: { at, revision: webhook.revision } };
}

/** When a failed delivery may go again: with the webhook while requests go one by one, or by itself. */
export function retryTimeOf(
  delivery: Pick<OpenDelivery, "retry" | "reopened">,
  webhook: Webhook,
  backoff: Backoff,
  now: number,
): number {
  if (goesOneByOne(webhook, backoff) && !delivery.reopened) return backoff.retryAt ?? 0;
  return ownRetryTimeOf(delivery, backoff, now);
}

export function ownRetryTimeOf(
  { retry }: Pick<OpenDelivery, "retry">,
  backoff: Backoff,
  now: number,
): number {
  if (retry === null || retry.revision < backoff.retriedNow) return 0;
  return isBeyondSchedule(retry.at, now) ? 0 : retry.at;
}

/** How many events there are, where the oldest lies in the log, and how many are of a replay. */
export type Totals = [count: number, oldestPosition: number, replayed: number];

/** Counts the events of deliveries and of the queue, on top of earlier totals. */
export function totalsOf(
  all: readonly Pick<OpenDelivery, "position" | "replayed" | "members">[],
  [count, oldestPosition, replayed]: Totals = [0, Infinity, 0],
): Totals {
  for (const each of all) {
    const events = each.members?.length ?? 1;
    count += events;
    oldestPosition = Math.min(oldestPosition, each.position);
    if (each.replayed) replayed += events;
  }
  return [count, oldestPosition, replayed];
}

/** The fields of a delivery that follow from its events and the webhook as it is now. */
type Contents = Pick<
  OpenDelivery,
  | "eventId"
  | "eventType"
  | "position"
  | "sequence"
  | "members"
  | "expiresAt"
  | "objects"
  | "bytes"
  | "order"
  | "checked"
>;

export function contentsOf(
  events: readonly QueuedEvent[],
  isBatch: boolean,
  { order, revision }: Webhook,
): Contents {
  const { id, type, position, sequence, expiresAt, object } = events[0]!;
  return {
    eventId: id,
    eventType: type,
    position,
    sequence,
    members: isBatch ? events.map((event): Member => [event.position, event.sequence]) : undefined,
    expiresAt,
    objects: isBatch ? [...new Set(events.map((event) => event.object))] : [object],
    bytes: events.reduce((sum, { bytes }) => sum + bytes, 0),
    order,
    checked: revision,
  };
}

/** A delivery's events as they are now. Null unless the facts of all of them are at hand. */
export function eventsOf(
  delivery: Delivery & { replayed?: boolean },
  facts: ReadonlyMap<number, EventFacts>,
): QueuedEvent[] | null {
  const { replayed = false } = delivery;
  const members = membersOf(delivery);
  if (!members.every(([position]) => facts.has(position))) return null;
  return members.map(([at, sequence]) => ({ ...facts.get(at)!, sequence, replayed }));
}
