// Pages through a webhook's history in either direction, with a bound on the work for one page.
import type { StoredEvent } from "../../events/event.ts";
import { sharesChannel } from "../../events/channels.ts";
import { matchesAny } from "../../events/masks.ts";
import { MIB } from "../../platform/bytes.ts";
import { invalidField } from "../../platform/errors.ts";
import { type Entry, justAfter, type Store } from "../../platform/store/store.ts";
import type { Key } from "../../platform/store/transaction.ts";
import type { Delivery } from "../history/delivery.ts";

const ROWS_PER_READ = 100;
/** A filter that matches little ends its page after this many steps, with a cursor to go on from. */
export const MAX_STEPS = 5000;
const MAX_PAGE_BYTES = 4 * MIB;
export const POSITION_DIGITS = 10;

export interface HistoryQuery {
  order: "asc" | "desc";
  limit: number;
  /** The list goes on past this item, in its `order`. The item need not be kept any more. */
  cursor?: string;
  after?: number;
  before?: number;
  channel?: string;
  /** Names or masks. */
  types?: string[];
}

export interface HistoryPage<Item> {
  items: Item[];
  hasMore: boolean;
  /** The cursor to go on from, where the search was cut off before it had filled the page. */
  cutOffAt?: string;
}

/** A place in the order. `read` gives null if what lies there is not wanted. */
export interface Step<Item> {
  cursor: string;
  read(): Promise<Item | null> | null;
}

/** Text keys from `from` up to those that begin with `through`. */
export interface Bounds {
  from: string;
  through: string;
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

/** Narrows the bounds to what can follow a key. */
export function boundsFrom(bounds: Bounds, order: HistoryQuery["order"], key?: string): Bounds {
  if (key === undefined) return bounds;
  if (order === "asc") return key > bounds.from ? { ...bounds, from: key } : bounds;
  return key < `${bounds.through}~` ? { ...bounds, through: key } : bounds;
}

/** False where the delivery alone shows that it holds no event of the wanted types. */
export function mayHaveType({ types }: HistoryQuery, { members, eventType }: Delivery): boolean {
  return !types || members !== undefined || matchesAny(eventType ?? "", types);
}

export function isWanted({ types, channel }: HistoryQuery, event: StoredEvent): boolean {
  return matchesAny(event.type, types ?? ["*"]) &&
    sharesChannel(channel === undefined ? null : [channel], event.audience);
}

/** The rows under a prefix whose last key part is `lead` and then text within the bounds. */
export async function* rowsWithin<T>(
  store: Store,
  prefix: Key,
  lead: string,
  { from, through }: Bounds,
  order: HistoryQuery["order"],
): AsyncIterable<Entry<T>[]> {
  if (from > `${through}~`) return;
  const reverse = order === "desc";
  let ends: { from: Key; before: Key } = { from: [lead + from], before: [`${lead}${through}~`] };
  while (true) {
    const rows = await store.list<T>(prefix, { ...ends, limit: ROWS_PER_READ, reverse });
    yield rows;
    if (rows.length < ROWS_PER_READ) return;
    const last = rows.at(-1)!.key.slice(-1);
    ends = reverse ? { ...ends, before: last } : { ...ends, from: justAfter(last) };
  }
}

/** Merges walks that are each in the query's order, and reads them until the page is full. */
export async function pageOfWalks<Item>(
  { order, limit, cursor }: HistoryQuery,
  walks: AsyncIterator<Step<Item>>[],
  bytesOf: (item: Item) => number = () => 0,
): Promise<HistoryPage<Item>> {
  const follows = (a: string, b: string): boolean => order === "asc" ? a > b : a < b;
  const next = async (walk: AsyncIterator<Step<Item>>): Promise<Step<Item> | undefined> =>
    (await walk.next()).value;
  const heads = await Promise.all(walks.map(next));
  const items: Item[] = [];
  for (let steps = 0, bytes = 0, reached = cursor;;) {
    let first = -1;
    for (const [index, head] of heads.entries()) {
      if (head && (first === -1 || follows(heads[first]!.cursor, head.cursor))) first = index;
    }
    if (first === -1) return { items, hasMore: false };
    const step = heads[first]!;
    heads[first] = await next(walks[first]!);
    if (reached !== undefined && !follows(step.cursor, reached)) continue;
    if (++steps > MAX_STEPS) return { items, hasMore: true, cutOffAt: reached };
    reached = step.cursor;
    const item = await step.read();
    if (item === null) continue;
    if (items.length >= limit || bytes >= MAX_PAGE_BYTES) return { items, hasMore: true };
    items.push(item);
    bytes += bytesOf(item);
  }
}

/** A copy of what is in rising order, in the query's order. */
export function inOrder<T>(rising: T[], { order }: HistoryQuery): T[] {
  return order === "asc" ? rising : rising.toReversed();
}
