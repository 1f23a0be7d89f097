import { DAY, MINUTE } from "../../platform/clock.ts";
import { ulidFloor } from "../../platform/ids.ts";
import type { Platform } from "../../platform/platform.ts";
import { justAfter } from "../../platform/store/store.ts";
import { MAX_RETENTION_DAYS } from "../settings/schemas.ts";
import { type Content, readContent } from "./content.ts";
import { readable, type Receipt, receiptsPrefix } from "./receipt.ts";

/** Bounds the values in memory at once. */
const RECEIPTS_PER_READ = 50;

/** An id's time can differ a little from its receipt's, which is the one that counts. */
const ID_DRIFT = MINUTE;

type Parts = Pick<Platform, "store" | "sealer" | "clock">;

export interface Span {
  /** Received at this time or later. */
  since?: number;
  /** Received before this time. */
  until?: number;
  /** Continues after this receipt, in the order of the scan. */
  after?: string;
  newestFirst?: boolean;
}

export interface Opened {
  receipt: Receipt;
  /** Null when it is erased or expired, outside the span, or `wanted` passed it over. */
  content: Content | null;
}

/** A site's submissions with their values. Values are sealed, so there is no index to ask instead. */
export async function* openEach(
  parts: Parts,
  site: string,
  span: Span,
  wanted: (receipt: Receipt) => boolean,
): AsyncIterable<Opened> {
  const { store, clock } = parts;
  const { newestFirst: reverse, after, since = 0, until = Infinity } = span;
  const idAt = (time: number): string => `sub_${ulidFloor(time)}`;
  // Older receipts have no values left.
  const low = idAt(Math.max(since, clock.now() - MAX_RETENTION_DAYS * DAY) - ID_DRIFT);
  const high = until === Infinity ? "sub_g" : idAt(until + ID_DRIFT);
  for (let last = after;;) {
    const from = !reverse && last && last >= low ? justAfter([last]) : [low];
    const before = reverse && last && last < high ? last : high;
    if (from[0]! >= before) return;
    const entries = await store.list<Receipt>(receiptsPrefix(site), {
      from,
      before: [before],
      reverse,
      limit: RECEIPTS_PER_READ,
    });
    yield* await Promise.all(entries.map(async ({ value: receipt }) => {
      const within = receipt.receivedAt >= since && receipt.receivedAt < until;
      const kept = within && wanted(receipt) ? readable(receipt, clock.now()) : null;
      return { receipt, content: kept && await readContent(parts, receipt, kept) };
    }));
    if (entries.length < RECEIPTS_PER_READ) return;
    last = entries.at(-1)!.value.id;
  }
}
