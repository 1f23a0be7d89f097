// Where a lane reads the log. A replay is a span that it reads again, before it goes on with new
// events. Replayed events get new sequence numbers and deliveries, and are then sent like any other.
import type { Span } from "../../webhook.ts";
import type { QueuedEvent } from "./open_delivery.ts";

/** Keeps the lane's record small. Past it, a lane sends the events that it was to pass over. */
const MAX_OWED_SPANS = 100;

export interface Cursor {
  /** The last event that was passed over or given a number. It never goes back. */
  readonly position: number;
  /** The last sequence number that was given out. */
  readonly sequence: number;
  /** What is left to read behind `position`, in the log's order, and the replays' whole length. */
  readonly replay: { spans: readonly UnreadSpan[]; total: number } | null;
  /** Replayed events up to this sequence number that are still queued are not to be sent. */
  readonly cancelledThrough: number;
}

/** An owed span is no replay: `passOver` has moved the cursor past events that were never read. */
export type UnreadSpan = Span & { owed?: true };

export const START: Cursor = { position: 0, sequence: 0, replay: null, cancelledThrough: 0 };

/** The part of the log to read next: the first span behind `position`, or else all that is new. */
export function nextSpan({ replay, position }: Cursor): Span {
  return replay?.spans[0] ?? { after: position, through: Infinity };
}

export function readsReplay({ replay }: Cursor): boolean {
  return replay?.spans[0] !== undefined && !replay.spans[0].owed;
}

/** The cursor once `nextSpan` has been read up to `reached`, and numbered up to `sequence`. */
export function afterReading(cursor: Cursor, reached: number, sequence: number): Cursor {
  const [span, ...later] = cursor.replay?.spans ?? [];
  if (span === undefined) return { ...cursor, sequence, position: reached };
  const spans = reached < span.through ? [{ ...span, after: reached }, ...later] : later;
  return { ...cursor, sequence, replay: { ...cursor.replay!, spans } };
}

/** What the lane has yet to reach, or still owes, goes out in its turn and needs no replay. */
export function partsToReplay({ position, replay }: Cursor, { after, through }: Span): Span[] {
  return outside({ after, through: Math.min(through, position) }, owedIn(replay?.spans ?? []));
}

export function addReplay(cursor: Cursor, span: Span): Cursor {
  const added = partsToReplay(cursor, span);
  if (added.length === 0) return cursor;
  const { spans: before = [], total = 0 } = cursor.replay ?? {};
  const spans = [...owedIn(before), ...joinOverlaps([...replaysIn(before), ...added])].sort(
    byStart,
  );
  const growth = lengthOf(spans) - lengthOf(before);
  return { ...cursor, replay: { spans, total: total + growth } };
}

/** A replay ends when it has been read to its end, and none of its events is left to deliver. */
export function endReplayIfDone(cursor: Cursor, eventsLeft: number): Cursor {
  const isDone = cursor.replay && replaysIn(cursor.replay.spans).length === 0 && eventsLeft === 0;
  return isDone ? withoutReplays(cursor) : cursor;
}

export function cancelReplay(cursor: Cursor): Cursor {
  return { ...withoutReplays(cursor), cancelledThrough: cursor.sequence };
}

/** Whether a queued event belongs to a replay that has been cancelled. */
export function isCancelled({ replayed, sequence }: QueuedEvent, cursor: Cursor): boolean {
  return replayed && sequence <= cursor.cancelledThrough;
}

/** Jumps over a span. What the lane had yet to read before that span stays owed. */
export function passOver(cursor: Cursor, { after, through }: Span): Cursor {
  const { spans = [], total = 0 } = cursor.replay ?? {};
  if (through <= after || owedIn(spans).length >= MAX_OWED_SPANS) return cursor;
  const moved = { ...cursor, position: Math.max(cursor.position, through) };
  if (after <= cursor.position) return moved;
  const owed: UnreadSpan = { after: cursor.position, through: after, owed: true };
  return { ...moved, replay: { spans: [...spans, owed], total } };
}

export function replaysIn(spans: readonly UnreadSpan[]): Span[] {
  return spans.filter(({ owed }) => !owed);
}

function owedIn(spans: readonly UnreadSpan[]): UnreadSpan[] {
  return spans.filter(({ owed }) => owed);
}

/** How many events that were never read have expired, if the log is gone through a position. */
export function countExpiredUnread({ position, replay }: Cursor, goneThrough: number): number {
  const neverRead = [...owedIn(replay?.spans ?? []), { after: position, through: Infinity }];
  return neverRead.reduce((count, span) => count + expiredIn(span, goneThrough), 0);
}

export function expiredIn({ after, through }: Span, goneThrough: number): number {
  return Math.max(0, Math.min(through, goneThrough) - after);
}

/** How many positions of the log the spans cover. */
export function lengthOf(spans: readonly Span[]): number {
  return spans.reduce((length, { after, through }) => length + through - after, 0);
}

function withoutReplays(cursor: Cursor): Cursor {
  const spans = owedIn(cursor.replay?.spans ?? []);
  return { ...cursor, replay: spans.length > 0 ? { spans, total: 0 } : null };
}

/** The parts of a span that lie in none of `others`, which are in the log's order. */
function outside({ after, through }: Span, others: Span[]): Span[] {
  const starts = [after, ...others.map((other) => Math.max(after, other.through))];
  const ends = [...others.map((other) => Math.min(through, other.after)), through];
  return starts.map((start, index) => ({ after: start, through: ends[index]! }))
    .filter((part) => part.through > part.after);
}

function byStart(a: Span, b: Span): number {
  return a.after - b.after;
}

function joinOverlaps(spans: Span[]): Span[] {
  const joined: Span[] = [];
  for (const span of spans.toSorted(byStart)) {
    const last = joined.at(-1);
    if (last && span.after <= last.through) last.through = Math.max(last.through, span.through);
    else joined.push({ ...span });
  }
  return joined;
}
