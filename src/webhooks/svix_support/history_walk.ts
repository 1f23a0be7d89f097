// Pages through a webhook's history in either direction. A list supplies sorted streams of
// candidates, and `mergeIntoPage` reads them until the page is full or has cost too much.
import { sharesChannel } from "../../events/channels.ts";
import type { StoredEvent } from "../../events/event.ts";
import { matchesAny } from "../../events/masks.ts";
import { MIB } from "../../platform/bytes.ts";
import { invalidField } from "../../platform/errors.ts";
import { type Entry, justAfter, type Store } from "../../platform/store/store.ts";
import type { Key } from "../../platform/store/transaction.ts";
import { type Delivery, positionsOf } from "../history/delivery.ts";

const ROWS_PER_READ = 100;
/** A page ends after this many candidates even if few matched, and gives a cursor to go on from. */
export const MAX_CANDIDATES = 5000;
const MAX_PAGE_BYTES = 4 * MIB;
export const POSITION_DIGITS = 10;

export interface HistoryQuery {
  order: "asc" | "desc";
  limit: number;
  /** The page starts after this item, in the query's order. The item need not exist any more. */
  cursor?: string;
  after?: number;
  before?: number;
  channel?: string;
  /** Event types, by name or by mask. */
  types?: string[];
}

export interface HistoryPage<Item> {
  items: Item[];
  hasMore: boolean;
  /** Set if the search stopped at `MAX_CANDIDATES`. The next page starts after this cursor. */
  cutOffAt?: string;
}

/** A possible item of a list. `read` loads it, or gives null if the query does not match it. */
export interface Candidate<Item> {
  cursor: string;
  read(): Promise<Item | null> | null;
}

/**
 * A range of text keys, from `from` to the last key that begins with `through`. An empty string
 * leaves that end open.
 */
export interface Bounds {
  from: string;
  through: string;
}

/** The text that sorts just after every key within the bounds: `~` follows all hex digits. */
export function endOf({ through }: Bounds): string {
  return `${through}~`;
}

/** A batch is listed once for each of its events, so a cursor ends with the event's position. */
export function cursorAt(key: string, position: number): string {
  return key + position.toString(16).padStart(POSITION_DIGITS, "0");
}

export function assertCursor({ cursor }: HistoryQuery, keyLength: number): void {
  if (cursor === undefined) return;
  if (cursor.length === keyLength + POSITION_DIGITS && /^[0-9a-f]+$/.test(cursor)) return;
  throw invalidField("cursor", "invalid_cursor", "Use one that this list has given.");
}

/** Narrows the bounds so that they start at a cursor's key, in the given order. */
export function boundsFrom(bounds: Bounds, order: HistoryQuery["order"], key?: string): Bounds {
  if (key === undefined) return bounds;
  if (order === "asc") return key > bounds.from ? { ...bounds, from: key } : bounds;
  return key < endOf(bounds) ? { ...bounds, through: key } : bounds;
}

/**
 * A quick check that needs no read of the log. A batch always passes, because its record names only
 * its first event's type.
 */
export function mayHaveType({ types }: HistoryQuery, { members, eventType }: Delivery): boolean {
  return !types || members !== undefined || matchesAny(eventType ?? "", types);
}

export function matchesEvent({ types, channel }: HistoryQuery, event: StoredEvent): boolean {
  return matchesAny(event.type, types ?? ["*"]) &&
    sharesChannel(channel === undefined ? null : [channel], event.audience);
}

/** Reads, a page at a time, the rows whose last key part is `idPrefix` plus text in the bounds. */
export async function* rowsWithin<T>(
  store: Store,
  prefix: Key,
  idPrefix: string,
  bounds: Bounds,
  order: HistoryQuery["order"],
): AsyncIterable<Entry<T>[]> {
  if (bounds.from > endOf(bounds)) return;
  const reverse = order === "desc";
  let range: { from: Key; before: Key } = {
    from: [idPrefix + bounds.from],
    before: [idPrefix + endOf(bounds)],
  };
  while (true) {
    const rows = await store.list<T>(prefix, { ...range, limit: ROWS_PER_READ, reverse });
    yield rows;
    if (rows.length < ROWS_PER_READ) return;
    const last = rows.at(-1)!.key.slice(-1);
    range = reverse ? { ...range, before: last } : { ...range, from: justAfter(last) };
  }
}

/** Reads the candidates that follow the query's cursor until the page is full. */
export async function mergeIntoPage<Item>(
  query: HistoryQuery,
  streams: AsyncIterator<Candidate<Item>>[],
  bytesOf: (item: Item) => number = () => 0,
): Promise<HistoryPage<Item>> {
  const items: Item[] = [];
  let reached = query.cursor;
  let examined = 0;
  let bytes = 0;
  for await (const candidate of merge(streams, query)) {
    // This skips what earlier pages have covered, and a cursor that two streams both give.
    if (reached !== undefined && !follows(candidate.cursor, reached, query)) continue;
    if (++examined > MAX_CANDIDATES) return { items, hasMore: true, cutOffAt: reached };
    reached = candidate.cursor;
    const item = await candidate.read();
    if (item === null) continue;
    if (items.length >= query.limit || bytes >= MAX_PAGE_BYTES) return { items, hasMore: true };
    items.push(item);
    bytes += bytesOf(item);
  }
  return { items, hasMore: false };
}

/** Merges streams that are each in the query's order. On a tie, the earlier stream goes first. */
async function* merge<Item>(
  streams: AsyncIterator<Candidate<Item>>[],
  query: HistoryQuery,
): AsyncIterable<Candidate<Item>> {
  const nextOf = async (
    stream: AsyncIterator<Candidate<Item>>,
  ): Promise<Candidate<Item> | undefined> => (await stream.next()).value;
  const heads = await Promise.all(streams.map(nextOf));
  while (true) {
    let first: Candidate<Item> | undefined;
    for (const head of heads) {
      if (head && (!first || follows(first.cursor, head.cursor, query))) first = head;
    }
    if (!first) return;
    const index = heads.indexOf(first);
    heads[index] = await nextOf(streams[index]!);
    yield first;
  }
}

function follows(cursor: string, other: string, { order }: HistoryQuery): boolean {
  return order === "asc" ? cursor > other : cursor < other;
}

/** Puts an ascending list in the query's order. */
export function inOrder<T>(ascending: T[], { order }: HistoryQuery): T[] {
  return order === "asc" ? ascending : ascending.toReversed();
}

/** The log positions of a delivery's events, in the query's order. */
export function positionsInOrder(delivery: Delivery, query: HistoryQuery): number[] {
  return inOrder(positionsOf(delivery).sort((a, b) => a - b), query);
}
