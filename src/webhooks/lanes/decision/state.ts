// What a lane remembers between decisions: its record, and the backlog that lies in rows of its own.
import type { DeliveryId, EventId } from "../../../platform/ids.ts";
import type { Delivery } from "../../history/delivery.ts";
import { isBeyondSchedule } from "../../retry_policy.ts";
import type { Order } from "../../webhook.ts";
import type { LaneRecord } from "./lane_record.ts";

/** With this many events waiting behind failures, a lane reads no further in the log. */
export const MAX_WAITING = 10_000;

/** A lane is a cursor into its organisation's log, and the events before it that are not done yet. */
export interface LaneState {
  record: LaneRecord;
  /** Deliveries that are in flight or wait for a retry, by id. */
  open: ReadonlyMap<DeliveryId, OpenDelivery>;
  /** Events that have a number and wait behind an open delivery, lowest number first. */
  queue: readonly QueuedEvent[];
}

/** A delivery that is in flight or waits for its next attempt. */
export interface OpenDelivery extends Delivery {
  /** Hashes of its events' objects. Two that collide only wait for each other without need. */
  objects: number[];
  /** An upper bound on the size of its request's body, in bytes. */
  bytes: number;
  /** The order under which its events were put together. */
  order: Order;
  /** The webhook's revision at which it could go out as it is. Null when that is in doubt. */
  checked: number | null;
  /** Whether the delivery has a row of its own in the store yet. */
  filed: boolean;
  /** Given up earlier, and now sent again at the owner's request, outside the order. */
  reopened: boolean;
  replayed: boolean;
  /** A batch that was refused too often. Its next review makes two of it. */
  mustSplit: boolean;
  /** Failed attempts that count on its retry schedule, and how many of them were refusals. */
  failures: number;
  refusals: number;
  /**
   * When it is next due, and the webhook's revision when that was set. In strict order or an outage
   * the lane's `retryAt` counts instead, unless this delivery is reopened.
   */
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

/** Whether a queued event belongs to a replay that has been cancelled. */
export function isCancelled({ replayed, sequence }: QueuedEvent, record: LaneRecord): boolean {
  return replayed && sequence <= record.cancelledThrough;
}

/** When a delivery's own wait ends. */
export function retryTimeOf(
  { retry }: OpenDelivery,
  { retriedNow }: LaneRecord,
  now: number,
): number {
  if (retry === null || retry.revision < retriedNow) return 0;
  return isBeyondSchedule(retry.at, now) ? 0 : retry.at;
}
