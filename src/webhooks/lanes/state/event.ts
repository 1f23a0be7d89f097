// An event as a decision sees it. Its data stays in the log until the request is made.
import type { EventId } from "../../../platform/ids.ts";

export interface EventFacts {
  position: number;
  /** The id and the type are null for an event that is damaged or has been purged. */
  id: EventId | null;
  type: string | null;
  /** A hash of the event's object. Two objects that collide only wait for each other needlessly. */
  object: number;
  /** An upper bound on the bytes that the event takes in a request. */
  bytes: number;
  expiresAt: number;
  /** Why it cannot be sent. `withheld` means that this webhook does not select it, or may not. */
  obstacle: "withheld" | "expired" | "damaged" | null;
  /** Set if it is withheld only because its data was erased. */
  erased?: true;
}

/** An event that has its sequence number, which it keeps from then on. */
export interface NumberedEvent extends EventFacts {
  sequence: number;
  replayed: boolean;
}

export function bySequence(a: { sequence: number }, b: { sequence: number }): number {
  return a.sequence - b.sequence;
}

/** How many events there are, where the oldest lies in the log, and how many belong to a replay. */
export interface Totals {
  count: number;
  oldestPosition: number;
  replayed: number;
}

export const NO_EVENTS: Totals = { count: 0, oldestPosition: Infinity, replayed: 0 };

/** Counts queued events and the events of deliveries, on top of `earlier`. */
export function totalsOf(
  all: readonly { position: number; replayed: boolean; members?: unknown[] }[],
  earlier = NO_EVENTS,
): Totals {
  let { count, oldestPosition, replayed } = earlier;
  for (const each of all) {
    const events = each.members?.length ?? 1;
    count += events;
    oldestPosition = Math.min(oldestPosition, each.position);
    if (each.replayed) replayed += events;
  }
  return { count, oldestPosition, replayed };
}
