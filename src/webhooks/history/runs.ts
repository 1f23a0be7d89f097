// Deliveries that follow each other form a run, which shares one entry in the purge's index and one
// in the index by event. So a delivery that succeeds at once costs no row but its own.
import { nextMinute } from "../../platform/clock.ts";
import type { DeliveryId } from "../../platform/ids.ts";
import type { Store } from "../../platform/store/store.ts";
import type { Key, Transaction } from "../../platform/store/transaction.ts";
import type { WebhookRef } from "../webhook.ts";
import { type Delivery, type DeliveryRecord, isTest, positionsOf } from "./delivery.ts";
import { deliveriesPrefix, deliveryExpiry } from "./delivery_store.ts";

/** Consecutive deliveries with events in one block of the log, which expire in the same minute. */
export interface Run {
  firstId: DeliveryId;
  block: number;
  expiresAt: number;
}

/** The block and expiry minute of a lane's latest run. A new delivery joins it if both match. */
export type LatestRun = [block: number, minute: number] | null;

/** The index by event. A key is this prefix, a block of the log and the first id of a run in it. */
export const runsPrefix = (ref: WebhookRef): Key => ["delivery_run", ...ref];

const POSITIONS_PER_BLOCK = 256;

/** An event's deliveries are found through the runs that reach into its block of the log. */
export function runBlockOf(position: number): number {
  return Math.floor(position / POSITIONS_PER_BLOCK);
}

/** Starts a run in each block of a new delivery, unless it can join the latest run there. */
export function joinRun(
  before: LatestRun,
  delivery: Delivery,
): { latest: LatestRun; started: Run[] } {
  const { id: firstId, expiresAt } = delivery;
  const firstBlock = runBlockOf(delivery.position);
  const minute = nextMinute(expiresAt);
  const blocks = [...new Set(positionsOf(delivery).map(runBlockOf))];
  const isContinued = before?.[0] === firstBlock && before[1] === minute;
  return {
    // No later delivery continues the run of a batch that reaches into further blocks.
    latest: blocks.length > 1 ? null : [firstBlock, minute],
    started: blocks.slice(isContinued ? 1 : 0).map((block) => ({ firstId, block, expiresAt })),
  };
}

export function startRun(transaction: Transaction, ref: WebhookRef, run: Run): void {
  const { firstId, block, expiresAt } = run;
  transaction.set([...runsPrefix(ref), block, firstId], true);
  deliveryExpiry.add(transaction, nextMinute(expiresAt), [...ref, firstId, block]);
}

/** The deliveries of the event at a position, oldest first. There are several after a replay. */
export async function findByPosition(
  store: Store,
  ref: WebhookRef,
  position: number,
): Promise<DeliveryRecord[]> {
  return (await readBlock(store, ref, runBlockOf(position)))
    .filter((record) => positionsOf(record).includes(position));
}

/** The deliveries that hold, or have held, an event of one block of the log. Oldest first. */
export async function readBlock(
  store: Store,
  ref: WebhookRef,
  block: number,
): Promise<DeliveryRecord[]> {
  const records: DeliveryRecord[] = [];
  for await (const { key } of store.scan([...runsPrefix(ref), block])) {
    const firstId = key.at(-1) as string;
    // The scan of an earlier run may have gone on through this one.
    if (firstId <= (records.at(-1)?.id ?? "")) continue;
    const rows = store.scan<DeliveryRecord>(deliveriesPrefix(ref), { from: [firstId] });
    for await (const { value: record } of rows) {
      if (isTest(record)) continue;
      if (record.id !== firstId && !touchesBlock(record, block)) break;
      records.push(record);
    }
  }
  return records;
}

/** Whether a delivery has an event in the block, or may have had one before its batch was split. */
function touchesBlock(record: DeliveryRecord, block: number): boolean {
  const spans = record.attempts.flatMap(({ span }) => span ? [span] : []);
  return positionsOf(record).some((position) => runBlockOf(position) === block) ||
    spans.some(([first, last]) => runBlockOf(first) <= block && block <= runBlockOf(last));
}
