// Deliveries that follow each other form a run, which shares one entry in the purge's index and one
// in the index by event. So a delivery that succeeds at once costs no row but its own.
import { nextMinute } from "../../platform/clock.ts";
import type { DeliveryId } from "../../platform/ids.ts";
import type { Store } from "../../platform/store/store.ts";
import type { Key, Transaction } from "../../platform/store/transaction.ts";
import type { WebhookRef } from "../webhook.ts";
import { type Delivery, type DeliveryRecord, isTest, membersOf } from "./delivery.ts";
import { deliveriesPrefix, deliveryExpiry } from "./delivery_store.ts";

/** Its deliveries have events in one block of the log, and expire in one minute. */
export interface Run {
  firstId: DeliveryId;
  block: number;
  expiresAt: number;
}

/** What a delivery must share with the latest run to continue it. */
export type LatestRun = [block: number, minute: number] | null;

/** Followed by a block of the log, and the first id of a run that has events in it. */
export const runsPrefix = (ref: WebhookRef): Key => ["delivery_run", ...ref];

const POSITIONS_PER_BLOCK = 256;

/** An event's deliveries are found through the runs that reach into its block of the log. */
export function runBlockOf(position: number): number {
  return Math.floor(position / POSITIONS_PER_BLOCK);
}

/** Starts a run for each block of a new delivery that the latest run does not cover. */
export function joinRun(
  before: LatestRun,
  delivery: Delivery,
): { latest: LatestRun; started: Run[] } {
  const { id: firstId, expiresAt } = delivery;
  const [first, minute] = [runBlockOf(delivery.position), nextMinute(expiresAt)];
  const blocks = [...new Set(membersOf(delivery).map(([position]) => runBlockOf(position)))];
  const isContinued = before?.[0] === first && before[1] === minute;
  return {
    // No later delivery continues the run of a batch that reaches into further blocks.
    latest: blocks.length > 1 ? null : [first, minute],
    started: blocks.slice(isContinued ? 1 : 0).map((block) => ({ firstId, block, expiresAt })),
  };
}

export function startRun(transaction: Transaction, ref: WebhookRef, run: Run): void {
  const { firstId, block, expiresAt } = run;
  transaction.set([...runsPrefix(ref), block, firstId], true);
  deliveryExpiry.add(transaction, nextMinute(expiresAt), [...ref, firstId, block]);
}

/** The deliveries that hold the event at a position, oldest first. A replay makes more than one. */
export async function findByPosition(
  store: Store,
  ref: WebhookRef,
  position: number,
): Promise<DeliveryRecord[]> {
  return (await readBlock(store, ref, runBlockOf(position)))
    .filter((record) => membersOf(record).some(([each]) => each === position));
}

/** The deliveries that hold, or have held, an event of one block of the log. Oldest first. */
export async function readBlock(
  store: Store,
  ref: WebhookRef,
  block: number,
): Promise<DeliveryRecord[]> {
  const found: DeliveryRecord[] = [];
  for await (const { key } of store.scan([...runsPrefix(ref), block])) {
    const firstId = key.at(-1) as string;
    if (firstId <= (found.at(-1)?.id ?? "")) continue;
    const rows = store.scan<DeliveryRecord>(deliveriesPrefix(ref), { from: [firstId] });
    for await (const { value: record } of rows) {
      if (isTest(record)) continue;
      const spans = record.attempts.flatMap(({ span }) => span ? [span] : []);
      const isInBlock = membersOf(record).some(([position]) => runBlockOf(position) === block) ||
        spans.some(([first, last]) => runBlockOf(first) <= block && block <= runBlockOf(last));
      if (record.id !== firstId && !isInBlock) break;
      found.push(record);
    }
  }
  return found;
}
