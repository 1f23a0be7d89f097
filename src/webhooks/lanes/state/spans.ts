// Arithmetic on spans of the log.
import type { Span } from "../../webhook.ts";

/** How many positions the spans cover. */
export function lengthOf(spans: readonly Span[]): number {
  return spans.reduce((length, { after, through }) => length + through - after, 0);
}

/** How many of a span's positions are at or before `last`. */
export function positionsThrough({ after, through }: Span, last: number): number {
  return Math.max(0, Math.min(through, last) - after);
}

/** The parts of a span that lie in none of `others`, which must be in the log's order. */
export function partsOutside({ after, through }: Span, others: Span[]): Span[] {
  const starts = [after, ...others.map((other) => Math.max(after, other.through))];
  const ends = [...others.map((other) => Math.min(through, other.after)), through];
  return starts.map((start, index) => ({ after: start, through: ends[index]! }))
    .filter((part) => part.through > part.after);
}

export function joinOverlaps(spans: Span[]): Span[] {
  const joined: Span[] = [];
  for (const span of spans.toSorted(byStart)) {
    const last = joined.at(-1);
    if (last && span.after <= last.through) last.through = Math.max(last.through, span.through);
    else joined.push({ ...span });
  }
  return joined;
}

export function byStart(a: Span, b: Span): number {
  return a.after - b.after;
}
