import { FIRST_ULID, type Ulid } from "../../platform/ids.ts";
import { DueIndex } from "../../platform/store/due_index.ts";
import type { Key, Transaction } from "../../platform/store/transaction.ts";
import { RETENTION } from "../event.ts";

/** The point just after one event of a log. Position 0 is the point before the first. */
export interface Place {
  position: number;
  ulid: Ulid;
}

export const LOG_START: Place = { position: 0, ulid: FIRST_ULID };

/** What the first publish with an idempotency key stored. */
export interface PublishRecord {
  fingerprint: string;
  first: Place;
  count: number;
}

/** What the chunks of an event's data are filed under. */
export const dataKey = (orgId: number, position: number): Key => ["event", orgId, position];

/** The place of the newest event. */
export const headKey = (orgId: number): Key => ["log_head", orgId];

/** The place of the newest purged event. */
export const floorKey = (orgId: number): Key => ["log_floor", orgId];

/** Set by every append, and cleared once each webhook is sure to see it. */
export const NEWS_PREFIX: Key = ["log_news"];

/** A counter, so that many who set the mark can share one commit. */
export function markNews(transaction: Transaction, orgId: number): void {
  transaction.add([...NEWS_PREFIX, orgId], 1);
}

/**
 * Filed by 30-day period. A key that is used again after its event expired lands in a later
 * period, so purging the old row cannot race with writing the new one.
 */
export function publishRecordKey(orgId: number, storedAt: number, keyHash: string): Key {
  return ["publish", orgId, Math.floor(storedAt / RETENTION), keyHash];
}

export const logExpiry = new DueIndex<[orgId: number]>("log_expiry");

export const publishedSeries = (orgId: number): Key => ["events", orgId];
