// Where a lane reads the log. Usually that is all after `position`. A replay adds a span behind
// that position, which the lane reads first. Replayed events get new sequence numbers and
// deliveries, and are then sent like any other.
import type { Span } from "../../webhook.ts";
import type { NumberedEvent } from "./event.ts";
import { byStart, joinOverlaps, lengthOf, partsOutside, positionsThrough } from "./spans.ts";

/**
 * Spans lie in the lane's record, which must stay small. Beyond this many, `passOver` does nothing,
 * and the webhook gets the events after all.
 */
const MAX_OWED_SPANS = 100;

export interface Cursor {
  /** The last event that the lane has read. This never goes back. */
  readonly position: number;
  /** The last sequence number that was given out. */
  readonly sequence: number;
  /** The spans that are left to read behind `position`, and the whole length of the replays. */
  readonly replay: { spans: readonly UnreadSpan[]; total: number } | null;
  /** Replayed events up to this sequence number are not to be sent, if they are still queued. */
  readonly cancelledThrough: number;
}

/** A span is part of a replay unless it is `owed`, which only `passOver` makes. */
export type UnreadSpan = Span & { owed?: true };

export const START: Cursor = { position: 0, sequence: 0, replay: null, cancelledThrough: 0 };

/** The part of the log to read next: the first span behind `position`, or else all that is new. */
export function nextSpan(cursor: Cursor): Span {
  return spansBehind(cursor)[0] ?? { after: cursor.position, through: Infinity };
}

/** The cursor once `nextSpan` has been read up to `reached`, and numbered up to `sequence`. */
export function afterReading(cursor: Cursor, reached: number, sequence: number): Cursor {
  const [span, ...later] = spansBehind(cursor);
  if (span === undefined) return { ...cursor, sequence, position: reached };
  const spans = reached < span.through ? [{ ...span, after: reached }, ...later] : later;
  return { ...cursor, sequence, replay: { ...cursor.replay!, spans } };
}

/** In the log's order. */
export function spansBehind({ replay }: Cursor): readonly UnreadSpan[] {
  return replay?.spans ?? [];
}

/** How many events have expired that the lane never read, if the log is gone through a position. */
export function countExpiredUnread(cursor: Cursor, goneThrough: number): number {
  const neverRead = [...owedSpans(cursor), { after: cursor.position, through: Infinity }];
  return neverRead.reduce((count, span) => count + positionsThrough(span, goneThrough), 0);
}

// Replays

export function replaySpans(cursor: Cursor): Span[] {
  return spansBehind(cursor).filter(({ owed }) => !owed);
}

/** Whether `nextSpan` belongs to a replay. */
export function readsReplay(cursor: Cursor): boolean {
  const [next] = spansBehind(cursor);
  return next !== undefined && !next.owed;
}

/** Events that the lane has yet to read go out in their turn, so a replay leaves them out. */
export function partsToReplay(cursor: Cursor, { after, through }: Span): Span[] {
  return partsOutside({ after, through: Math.min(through, cursor.position) }, owedSpans(cursor));
}

export function addReplay(cursor: Cursor, span: Span): Cursor {
  const added = partsToReplay(cursor, span);
  if (added.length === 0) return cursor;
  const replays = joinOverlaps([...replaySpans(cursor), ...added]);
  const spans = [...owedSpans(cursor), ...replays].sort(byStart);
  const growth = lengthOf(spans) - lengthOf(spansBehind(cursor));
  return { ...cursor, replay: { spans, total: (cursor.replay?.total ?? 0) + growth } };
}

/** A replay ends when it has been read to its end, and none of its events is left to deliver. */
export function endReplayIfDone(cursor: Cursor, eventsLeft: number): Cursor {
  const isDone = cursor.replay && replaySpans(cursor).length === 0 && eventsLeft === 0;
  return isDone ? withoutReplays(cursor) : cursor;
}

export function cancelReplay(cursor: Cursor): Cursor {
  return { ...withoutReplays(cursor), cancelledThrough: cursor.sequence };
}

/** Whether a queued event belongs to a replay that has been cancelled. */
export function isCancelled({ replayed, sequence }: NumberedEvent, cursor: Cursor): boolean {
  return replayed && sequence <= cursor.cancelledThrough;
}

function withoutReplays(cursor: Cursor): Cursor {
  const spans = owedSpans(cursor);
  return { ...cursor, replay: spans.length > 0 ? { spans, total: 0 } : null };
}

// Passing over

/**
 * Jumps over the events that came while an endpoint was disabled through Svix's API. Any earlier
 * events that the lane had yet to read are still owed to it, so they become a span behind the
 * cursor.
 */
export function passOver(cursor: Cursor, { after, through }: Span): Cursor {
  if (through <= after || owedSpans(cursor).length >= MAX_OWED_SPANS) return cursor;
  const moved = { ...cursor, position: Math.max(cursor.position, through) };
  if (after <= cursor.position) return moved;
  const owed: UnreadSpan = { after: cursor.position, through: after, owed: true };
  const total = cursor.replay?.total ?? 0;
  return { ...moved, replay: { spans: [...spansBehind(cursor), owed], total } };
}

function owedSpans(cursor: Cursor): UnreadSpan[] {
  return spansBehind(cursor).filter(({ owed }) => owed);
}
