// Orders a webhook's attempts by time. Most are first attempts that succeed as soon as their
// delivery is created, and the delivery's id already orders those. Only the others get a row in
// this index.
import { SECOND } from "../../platform/clock.ts";
import { type DeliveryId, ulidFloor, ulidOf, ulidTime } from "../../platform/ids.ts";
import { isSuccess } from "../../platform/outbound/client.ts";
import type { Key, Transaction } from "../../platform/store/transaction.ts";
import type { WebhookRef } from "../webhook.ts";
import type { Attempt, DeliveryRecord } from "./delivery.ts";

/** An attempt that starts later than this after the time in its delivery's id is indexed. */
export const MAX_UNINDEXED_DELAY = SECOND;

const TIME_DIGITS = 12;
const NUMBER_DIGITS = 6;
export const SORT_KEY_LENGTH = TIME_DIGITS + 32 + NUMBER_DIGITS;

/** A row's key is this prefix and an attempt's `sortKey`. */
export const attemptsPrefix = (ref: WebhookRef): Key => ["delivery_attempt", ...ref];

export interface NumberedAttempt {
  attempt: Attempt;
  /** The attempt's number in its delivery, from 1. Attempts that are no longer kept count too. */
  number: number;
  /** The attempt's time, its delivery's id and its number, in hex. */
  sortKey: string;
  isIndexed: boolean;
}

export function succeeded(attempt: Attempt): boolean {
  return attempt.accepted ?? isSuccess(attempt);
}

export function needsIndexRow(id: DeliveryId, attempt: Attempt, number: number): boolean {
  const delay = attempt.at - ulidTime(ulidOf(id));
  return number !== 1 || !succeeded(attempt) || delay < 0 || delay > MAX_UNINDEXED_DELAY;
}

/** The digits with which every sort key of this millisecond begins. */
export function timePrefix(time: number): string {
  return ulidFloor(time).slice(0, TIME_DIGITS);
}

export function sortKeyOf(time: number, id: DeliveryId, number: number): string {
  return timePrefix(time) + ulidOf(id) + number.toString(16).padStart(NUMBER_DIGITS, "0");
}

export function deliveryIdIn(sortKey: string): DeliveryId {
  return `dlv_${sortKey.slice(TIME_DIGITS, TIME_DIGITS + 32)}`;
}

export function numberedAttempts(record: DeliveryRecord): NumberedAttempt[] {
  const { id, attempts, attemptCount } = record;
  return attempts.map((attempt, index) => {
    const number = attemptCount - attempts.length + index + 1;
    const isIndexed = needsIndexRow(id, attempt, number);
    const time = isIndexed ? attempt.at : ulidTime(ulidOf(id));
    return { attempt, number, isIndexed, sortKey: sortKeyOf(time, id, number) };
  });
}

/** Updates the index for a change to a record. Null means that the record does not exist. */
export function indexAttempts(
  transaction: Transaction,
  ref: WebhookRef,
  before: DeliveryRecord | null,
  after: DeliveryRecord | null,
): void {
  const [oldKeys, newKeys] = [indexedKeys(before), indexedKeys(after)];
  for (const key of oldKeys) {
    if (!newKeys.includes(key)) transaction.delete([...attemptsPrefix(ref), key]);
  }
  for (const key of newKeys) {
    if (!oldKeys.includes(key)) transaction.set([...attemptsPrefix(ref), key], true);
  }
}

function indexedKeys(record: DeliveryRecord | null): string[] {
  if (record === null) return [];
  const { id, attempts, attemptCount } = record;
  // A shortcut for the usual case, which builds no sort key.
  if (attempts.length === 1 && !needsIndexRow(id, attempts[0]!, attemptCount)) return [];
  return numberedAttempts(record).filter(({ isIndexed }) => isIndexed).map((each) => each.sortKey);
}
