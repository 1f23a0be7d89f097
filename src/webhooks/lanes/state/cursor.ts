// Where a lane reads the log. A replay is a span that it reads again, before it goes on with new
// events. Replayed events get new sequence numbers and deliveries, and are then sent like any other.
import type { Span } from "../../webhook.ts";
import type { QueuedEvent } from "./open_delivery.ts";

export interface Cursor {
  /** The last event that was passed over or given a number. It never goes back. */
  readonly position: number;
  /** The last sequence number that was given out. */
  readonly sequence: number;
  /** What is left to read of the replays, in the log's order, and how long they were in all. */
  readonly replay: { spans: readonly Span[]; total: number } | null;
  /** Replayed events up to this sequence number that are still queued are not to be sent. */
  readonly cancelledThrough: number;
}

export const START: Cursor = { position: 0, sequence: 0, replay: null, cancelledThrough: 0 };

/** The part of the log to read next: the first span of a replay, or else all that is new. */
export function nextSpan({ replay, position }: Cursor): Span {
  return replay?.spans[0] ?? { after: position, through: Infinity };
}

export function readsReplay({ replay }: Cursor): boolean {
  return replay !== null && replay.spans.length > 0;
}

/** The cursor once `nextSpan` has been read up to `reached`, and numbered up to `sequence`. */
export function afterReading(cursor: Cursor, reached: number, sequence: number): Cursor {
  const [span, ...later] = cursor.replay?.spans ?? [];
  if (span === undefined) return { ...cursor, sequence, position: reached };
  const spans = reached < span.through ? [{ ...span, after: reached }, ...later] : later;
  return { ...cursor, sequence, replay: { ...cursor.replay!, spans } };
}

/** What the lane has yet to reach needs no replay. */
export function addReplay(cursor: Cursor, { after, through }: Span): Cursor {
  const added = { after, through: Math.min(through, cursor.position) };
  if (added.through <= added.after) return cursor;
  const before = cursor.replay ?? { spans: [], total: 0 };
  const spans = joinOverlaps([...before.spans, added]);
  const total = before.total + lengthOf(spans) - lengthOf(before.spans);
  return { ...cursor, replay: { spans, total } };
}

/** A replay ends when it has been read to its end, and none of its events is left to deliver. */
export function endReplayIfDone(cursor: Cursor, eventsLeft: number): Cursor {
  return cursor.replay?.spans.length === 0 && eventsLeft === 0
    ? { ...cursor, replay: null }
    : cursor;
}

export function cancelReplay(cursor: Cursor): Cursor {
  return { ...cursor, replay: null, cancelledThrough: cursor.sequence };
}

/** Whether a queued event belongs to a replay that has been cancelled. */
export function isCancelled({ replayed, sequence }: QueuedEvent, cursor: Cursor): boolean {
  return replayed && sequence <= cursor.cancelledThrough;
}

/** Jumps over a span. What the lane had yet to read before that span is read as a replay. */
export function passOver(cursor: Cursor, { after, through }: Span): Cursor {
  const moved = { ...cursor, position: Math.max(cursor.position, through) };
  return addReplay(moved, { after: cursor.position, through: after });
}

/** How many positions of the log the spans cover. */
export function lengthOf(spans: readonly Span[]): number {
  return spans.reduce((length, { after, through }) => length + through - after, 0);
}

function joinOverlaps(spans: Span[]): Span[] {
  const joined: Span[] = [];
  for (const span of spans.toSorted((a, b) => a.after - b.after)) {
    const last = joined.at(-1);
    if (last && span.after <= last.through) last.through = Math.max(last.through, span.through);
    else joined.push({ ...span });
  }
  return joined;
}
