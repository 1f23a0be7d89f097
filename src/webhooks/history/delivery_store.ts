// A webhook's delivery records, with their indexes by status and by expiry.
import { RETENTION } from "../../events/event.ts";
import { MINUTE, nextMinute } from "../../platform/clock.ts";
import type { PageQuery } from "../../platform/http/paging.ts";
import type { DeliveryId, OrgId } from "../../platform/ids.ts";
import { countDaily } from "../../platform/store/daily_counts.ts";
import { DueIndex } from "../../platform/store/due_index.ts";
import { justAfter, type Store } from "../../platform/store/store.ts";
import type { Key, Transaction } from "../../platform/store/transaction.ts";
import type { WebhookRef } from "../webhook.ts";
import { indexAttempts } from "./attempt_index.ts";
import {
  type Attempt,
  type Delivery,
  type DeliveryRecord,
  type DeliveryStatus,
  MAX_ATTEMPTS_KEPT,
  membersOf,
  OPEN_STATUSES,
} from "./delivery.ts";

const OPEN_PER_READ = 200;

/** What one commit does to a delivery's record. */
export interface DeliveryChange {
  delivery: Delivery;
  /** Whether the delivery already has a row, whose earlier attempts must be kept. */
  wasFiled: boolean;
  attempt?: Attempt;
  /** How many events that attempt delivered. */
  delivered?: number;
}

export const deliveriesPrefix = (ref: WebhookRef): Key => ["delivery", ...ref];
export const deliveryKey = (ref: WebhookRef, id: DeliveryId): Key => [...deliveriesPrefix(ref), id];

/**
 * The index by status. A key is this prefix, a status and a delivery's id. Nearly all deliveries
 * end as `delivered`, so the index leaves that status out to save a write.
 */
export const statusPrefix = (ref: WebhookRef): Key => ["delivery_by_status", ...ref];

/**
 * An entry in the purge's index: the delivery at which the purge starts, and, if the entry is for a
 * run (see `runs.ts`), that run's block.
 */
export type Expiry =
  | [...WebhookRef, firstId: DeliveryId]
  | [...WebhookRef, firstId: DeliveryId, block: number];
export const deliveryExpiry = new DueIndex<Expiry>("delivery_expiry");
/** As an entry's `firstId`, this tells the purge to delete all that a deleted webhook has left. */
export const EVERY_DELIVERY = "";

/** A counter for each webhook of the events that were given up since the last alert. */
export const GIVEN_UP_PREFIX: Key = ["delivery_given_up"];
/**
 * Added to a webhook's given-up key, this names a second counter: events that were redelivered and
 * refused again. It is separate because the same event can be counted many times.
 */
export const AGAIN = "again";

/** The keys of an organisation's daily counts of delivered events and of failed attempts. */
export const deliveredSeries = (orgId: OrgId): Key => ["deliveries", orgId];
export const failedSeries = (orgId: OrgId): Key => ["failed_attempts", orgId];

/** Writes a change to a delivery, and counts its attempt. */
export async function appendDelivery(
  store: Store,
  transaction: Transaction,
  ref: WebhookRef,
  change: DeliveryChange,
  now: number,
): Promise<void> {
  const { delivery, wasFiled, attempt, delivered } = change;
  const before = wasFiled ? await readDelivery(store, ref, delivery.id) : null;
  const record = toRecord(before, change);
  // A first attempt that succeeds needs no expiry entry, because its run has one. Close to the
  // expiry the purge may already have taken that entry, so the delivery then gets its own.
  const isInRun = !wasFiled && record.status === "delivered" && record.expiresAt > now + 2 * MINUTE;
  saveRecord(transaction, ref, before, record, isInRun);
  if (attempt && delivered) countDaily(transaction, deliveredSeries(ref[0]), attempt.at, delivered);
  else if (attempt) countDaily(transaction, failedSeries(ref[0]), attempt.at);
  // A delivery that was already `failed` is not counted again when a single redelivery fails.
  if (record.status === "failed" && attempt && before?.status !== "failed") {
    const key = [...GIVEN_UP_PREFIX, ...ref, ...attempt.redelivery ? [AGAIN] : []];
    transaction.add(key, membersOf(record).length);
  }
}

/**
 * The record after a change. An expired delivery is kept for a second retention period, so that the
 * list can explain the gap in `sequence`. Its attempts are dropped, because an answer may quote the
 * expired event.
 */
function toRecord(
  before: DeliveryRecord | null,
  { delivery, attempt }: DeliveryChange,
): DeliveryRecord {
  if (delivery.status === "expired") {
    const expiresAt = before?.status === "expired"
      ? before.expiresAt
      : delivery.expiresAt + RETENTION;
    return { ...delivery, attempts: [], expiresAt };
  }
  const attempts = [...before?.attempts ?? [], ...attempt ? [attempt] : []];
  return { ...delivery, attempts: attempts.slice(-MAX_ATTEMPTS_KEPT) };
}

/** Writes a record and its indexes. With `isInRun`, its run's expiry entry already covers it. */
export function saveRecord(
  transaction: Transaction,
  ref: WebhookRef,
  before: DeliveryRecord | null,
  record: DeliveryRecord,
  isInRun = false,
): void {
  const { id, status, expiresAt } = record;
  transaction.set(deliveryKey(ref, id), record);
  indexAttempts(transaction, ref, before, record);
  if (before?.status !== status) {
    if (before) removeFromStatusIndex(transaction, ref, before);
    if (status !== "delivered") transaction.set([...statusPrefix(ref), status, id], true);
  }
  if (isInRun || OPEN_STATUSES.includes(status)) return;
  deliveryExpiry.add(transaction, nextMinute(expiresAt), [...ref, id]);
}

export function deleteRecord(
  transaction: Transaction,
  ref: WebhookRef,
  record: DeliveryRecord,
): void {
  transaction.delete(deliveryKey(ref, record.id));
  indexAttempts(transaction, ref, record, null);
  removeFromStatusIndex(transaction, ref, record);
}

function removeFromStatusIndex(
  transaction: Transaction,
  ref: WebhookRef,
  { status, id }: Delivery,
): void {
  if (status !== "delivered") transaction.delete([...statusPrefix(ref), status, id]);
}

export function readDelivery(
  store: Store,
  ref: WebhookRef,
  id: DeliveryId,
): Promise<DeliveryRecord | null> {
  return store.value<DeliveryRecord>(deliveryKey(ref, id));
}

/**
 * Reads up to `limit + 1` records, newest first, so that the caller can tell if more follow. The
 * caller must still filter by status: `delivered` has no index, so it reads every record.
 */
export async function listDeliveries(
  store: Store,
  ref: WebhookRef,
  { after, limit, status }: PageQuery & { status?: DeliveryStatus },
): Promise<DeliveryRecord[]> {
  const range = { limit: limit + 1, reverse: true, before: after ? [after] : undefined };
  if (status === undefined || status === "delivered") {
    return (await store.list<DeliveryRecord>(deliveriesPrefix(ref), range)).map((row) => row.value);
  }
  return readIndexedRecords(store, ref, await store.list([...statusPrefix(ref), status], range));
}

/** Reads the failed deliveries with ids above `after` and up to `through`, oldest first. */
export async function readFailed(
  store: Store,
  ref: WebhookRef,
  after: DeliveryId,
  through: DeliveryId,
  limit: number,
): Promise<DeliveryRecord[]> {
  if (after >= through) return [];
  const range = { limit, from: justAfter([after]), before: justAfter([through]) };
  return readIndexedRecords(store, ref, await store.list([...statusPrefix(ref), "failed"], range));
}

/**
 * Reads all open deliveries, without their attempts. An open delivery's row also holds the lane's
 * state for it, such as its retry time, and `T` is the type that includes this.
 */
export async function readOpen<T extends Delivery>(store: Store, ref: WebhookRef): Promise<T[]> {
  const open: T[] = [];
  for (const status of OPEN_STATUSES) {
    let from: Key = [""];
    while (true) {
      const rows = await store.list([...statusPrefix(ref), status], { limit: OPEN_PER_READ, from });
      if (rows.length === 0) break;
      for (const { attempts: _, ...delivery } of await readIndexedRecords(store, ref, rows)) {
        // The status may have changed since the index was read.
        if (delivery.status === status) open.push(delivery as T);
      }
      from = justAfter(rows.at(-1)!.key.slice(-1));
    }
  }
  return open;
}

/** Reads the records that rows of the index by status point to. */
export async function readIndexedRecords(
  store: Store,
  ref: WebhookRef,
  rows: { key: Key }[],
): Promise<DeliveryRecord[]> {
  const keys = rows.map(({ key }) => deliveryKey(ref, key.at(-1) as string));
  return (await store.getMany<DeliveryRecord>(keys)).flatMap(({ value }) => value ?? []);
}
