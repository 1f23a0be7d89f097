// A webhook's delivery records, with their indexes by status and by expiry.
import { RETENTION } from "../../events/event.ts";
import { MINUTE, nextMinute } from "../../platform/clock.ts";
import type { PageQuery } from "../../platform/http/paging.ts";
import type { DeliveryId, OrgId } from "../../platform/ids.ts";
import { countDaily } from "../../platform/store/daily_counts.ts";
import { DueIndex } from "../../platform/store/due_index.ts";
import { justAfter, type Store } from "../../platform/store/store.ts";
import type { Key, Transaction } from "../../platform/store/transaction.ts";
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
import type { WebhookRef } from "../webhook.ts";

/** What one commit does to a delivery's record. */
export interface DeliveryChange {
  delivery: Delivery;
  /** Whether there is a row already, with earlier attempts to keep. */
  wasFiled: boolean;
  attempt?: Attempt;
  /** How many events that attempt delivered. */
  delivered?: number;
}

export const deliveriesPrefix = (ref: WebhookRef): Key => ["delivery", ...ref];
export const deliveryKey = (ref: WebhookRef, id: DeliveryId): Key => [...deliveriesPrefix(ref), id];

/** Followed by a status and an id. Nearly all are `delivered`, so those are not listed here. */
export const statusPrefix = (ref: WebhookRef): Key => ["delivery_by_status", ...ref];

/**
 * Each entry names the first of some deliveries that expire in the same minute, and the block of
 * their run if they have one. `EVERY_DELIVERY` as the id stands for all of a deleted webhook's.
 */
export type Expiry =
  | [...WebhookRef, firstId: DeliveryId]
  | [...WebhookRef, firstId: DeliveryId, block: number];
export const deliveryExpiry = new DueIndex<Expiry>("delivery_expiry");
export const EVERY_DELIVERY = "";

/** For each webhook, how many deliveries were given up since the last alert. */
export const GIVEN_UP_PREFIX: Key = ["delivery_given_up"];
/** Ends the key of a second count: refusals of reopened deliveries, perhaps of one many times. */
export const AGAIN = "again";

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
  // A single redelivery that fails leaves its delivery as it was.
  if (record.status === "failed" && attempt && before?.status !== "failed") {
    const key = [...GIVEN_UP_PREFIX, ...ref, ...attempt.redelivery ? [AGAIN] : []];
    transaction.add(key, membersOf(record).length);
  }
}

/**
 * The record of an expired delivery outlives its event, so that the list can explain the gap in
 * `sequence`. Its attempts do not, because an answer may quote the event.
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
    if (before) unlist(transaction, ref, before);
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
  unlist(transaction, ref, record);
}

function unlist(transaction: Transaction, ref: WebhookRef, { status, id }: Delivery): void {
  if (status !== "delivered") transaction.delete([...statusPrefix(ref), status, id]);
}

export function readDelivery(
  store: Store,
  ref: WebhookRef,
  id: DeliveryId,
): Promise<DeliveryRecord | null> {
  return store.value<DeliveryRecord>(deliveryKey(ref, id));
}

/** Newest first, and one past the limit if there are more. With `delivered`, others come too. */
export async function listDeliveries(
  store: Store,
  ref: WebhookRef,
  { after, limit, status }: PageQuery & { status?: DeliveryStatus },
): Promise<DeliveryRecord[]> {
  const range = { limit: limit + 1, reverse: true, before: after ? [after] : undefined };
  if (status === undefined || status === "delivered") {
    return (await store.list<DeliveryRecord>(deliveriesPrefix(ref), range)).map((row) => row.value);
  }
  return readListed(store, ref, await store.list([...statusPrefix(ref), status], range));
}

/** Oldest first, of those whose ids follow `after`, up to `through`. */
export async function readFailed(
  store: Store,
  ref: WebhookRef,
  after: DeliveryId,
  through: DeliveryId,
  limit: number,
): Promise<DeliveryRecord[]> {
  if (after >= through) return [];
  const range = { limit, from: justAfter([after]), before: justAfter([through]) };
  return readListed(store, ref, await store.list([...statusPrefix(ref), "failed"], range));
}

/** The rows of open deliveries hold all that their lane knows of them. Attempts are left out. */
export async function readOpen<T extends Delivery>(store: Store, ref: WebhookRef): Promise<T[]> {
  const open: T[] = [];
  for (const status of OPEN_STATUSES) {
    for (let from: Key = [""];;) {
      const rows = await store.list([...statusPrefix(ref), status], { limit: 200, from });
      if (rows.length === 0) break;
      for (const { attempts: _, ...delivery } of await readListed(store, ref, rows)) {
        if (delivery.status === status) open.push(delivery as T);
      }
      from = justAfter(rows.at(-1)!.key.slice(-1));
    }
  }
  return open;
}

/** The records that rows of the index by status stand for. */
export async function readListed(
  store: Store,
  ref: WebhookRef,
  rows: { key: Key }[],
): Promise<DeliveryRecord[]> {
  const keys = rows.map(({ key }) => deliveryKey(ref, key.at(-1) as string));
  return (await store.getMany<DeliveryRecord>(keys)).flatMap(({ value }) => value ?? []);
}
