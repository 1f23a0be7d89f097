// Puts a webhook's attempts in order of time. Nearly all are a delivery's first, made at once and
// with success. The delivery's own id orders those, so only the others cost a row.
import { SECOND } from "../../platform/clock.ts";
import { type DeliveryId, ulidFloor, ulidOf, ulidTime } from "../../platform/ids.ts";
import { isSuccess } from "../../platform/outbound/client.ts";
import type { Key, Transaction } from "../../platform/store/transaction.ts";
import type { WebhookRef } from "../webhook.ts";
import type { Attempt, DeliveryRecord } from "./delivery.ts";

/** How long after its delivery's id was made an attempt still counts as made at once. */
export const PROMPT_WITHIN = SECOND;

const TIME_DIGITS = 12;
const NUMBER_DIGITS = 6;
export const SORT_KEY_LENGTH = TIME_DIGITS + 32 + NUMBER_DIGITS;

/** Followed by an attempt's `sortKey`. */
export const attemptsPrefix = (ref: WebhookRef): Key => ["delivery_attempt", ...ref];

export interface NumberedAttempt {
  attempt: Attempt;
  /** It counts from 1, and includes the attempts that are no longer kept. */
  number: number;
  /** Its time, its delivery and its number, in hex. */
  sortKey: string;
  isIndexed: boolean;
}

export function succeeded(attempt: Attempt): boolean {
  return attempt.accepted ?? isSuccess(attempt);
}

export function needsIndexRow(id: DeliveryId, attempt: Attempt, number: number): boolean {
  const delay = attempt.at - ulidTime(ulidOf(id));
  return number !== 1 || !succeeded(attempt) || delay < 0 || delay > PROMPT_WITHIN;
}

/** How the sort keys of this time begin. */
export function timePrefix(time: number): string {
  return ulidFloor(time).slice(0, TIME_DIGITS);
}

export function sortKeyOf(time: number, id: DeliveryId, number: number): string {
  return timePrefix(time) + ulidOf(id) + number.toString(16).padStart(NUMBER_DIGITS, "0");
}

export function deliveryIn(sortKey: string): DeliveryId {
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

/** Brings the index from one state of a record to the next. Null stands for no record. */
export function indexAttempts(
  transaction: Transaction,
  ref: WebhookRef,
  before: DeliveryRecord | null,
  after: DeliveryRecord | null,
): void {
  const [had, has] = [indexedKeys(before), indexedKeys(after)];
  for (const key of had) if (!has.includes(key)) transaction.delete([...attemptsPrefix(ref), key]);
  for (const key of has) {
    if (!had.includes(key)) transaction.set([...attemptsPrefix(ref), key], true);
  }
}

function indexedKeys(record: DeliveryRecord | null): string[] {
  if (record === null) return [];
  const { id, attempts, attemptCount } = record;
  if (attempts.length === 1 && !needsIndexRow(id, attempts[0]!, attemptCount)) return [];
  return numberedAttempts(record).filter(({ isIndexed }) => isIndexed).map((each) => each.sortKey);
}
