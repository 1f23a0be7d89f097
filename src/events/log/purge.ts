import type { OrgId } from "../../platform/ids.ts";
import type { Platform } from "../../platform/platform.ts";
import { deleteChunks, deleteStrayChunks } from "../../platform/store/chunks.ts";
import type { Store } from "../../platform/store/store.ts";
import { type Key, Transaction } from "../../platform/store/transaction.ts";
import { expiresAt, type Place, storedAt, type StoredEvent } from "../event.ts";
import { type LogEntry, readSomeEntries } from "./entries.ts";
import { dataKey, floorKey, logExpiry, placeOf, publishRecordKey } from "./keys.ts";
import { recordHashesOf } from "./publish_records.ts";
import { readSegments, segmentKey } from "./segments.ts";
import { deleteSummaries } from "./summary.ts";

type Parts = Pick<Platform, "store" | "clock">;

/** Most logs have few events to lose each minute, so the first read is short. */
const FIRST_EVENTS_PER_COMMIT = 16;
const MOST_EVENTS_PER_COMMIT = 1000;

/** Deletes expired events, a commit at a time so that publishing and deliveries go on between. */
export function purgeEvents(parts: Parts, stopping: AbortSignal): Promise<void> {
  const { store, clock } = parts;
  return logExpiry.forEachOwner(store, clock.now(), stopping, ([orgId]) => orgId, async (due) => {
    const [orgId] = due[0]!.subject;
    for (let count = FIRST_EVENTS_PER_COMMIT; await purgeOldest(parts, orgId, count);) {
      if (stopping.aborted) return;
      count = Math.min(2 * count, MOST_EVENTS_PER_COMMIT);
    }
    await store.commit(due.reduce((all, { key }) => all.delete(key), new Transaction()));
  });
}

/** Whether there was anything to purge. */
function purgeOldest({ store, clock }: Parts, orgId: OrgId, count: number): Promise<boolean> {
  return store.transact(async (transaction) => {
    const floor = (await transaction.read<Place>(floorKey(orgId)))?.position ?? 0;
    let last: Place | undefined;
    const purge = (through: Place, deletes: Transaction): boolean => {
      if (expiresAt(through) > clock.now() || !transaction.fits(deletes)) return false;
      transaction.include(deletes);
      last = placeOf(through);
      return true;
    };
    let isSound = false;
    for (const segment of await readSegments(store, orgId, floor + 1, floor + count)) {
      isSound = segment.events.length === segment.last - (last?.position ?? floor) &&
        segment.events[0]!.position > floor;
      if (!isSound || !purge(segment.events.at(-1)!, deletesFor(segment.row.key, segment.events))) {
        break;
      }
    }
    // Where a segment is damaged, the purge goes on by one position at a time.
    const [entry] = last || isSound
      ? []
      : await readSomeEntries(store, orgId, floor + 1, floor + 1);
    if (entry) purge(entry, await deletesAround(store, orgId, entry));
    if (last) transaction.markAsPurge().set(floorKey(orgId), last);
    if (last) deleteSummaries(transaction, orgId, floor, last.position);
    return last !== undefined;
  });
}

function deletesFor(row: Key, events: StoredEvent[]): Transaction {
  const deletes = new Transaction().delete(row);
  for (const event of events) {
    const { orgId, position, data } = event;
    if (typeof data !== "string") deleteChunks(deletes, dataKey(orgId, position), data.chunks);
    for (const hash of recordHashesOf(event)) {
      deletes.delete(publishRecordKey(orgId, storedAt(event), hash));
    }
  }
  return deletes;
}

/** The row at a position exists only if its segment ends there. */
async function deletesAround(store: Store, orgId: OrgId, entry: LogEntry): Promise<Transaction> {
  const deletes = deletesFor(segmentKey(orgId, entry.position), entry.damaged ? [] : [entry]);
  if (entry.damaged) await deleteStrayChunks(store, deletes, dataKey(orgId, entry.position));
  return deletes;
}
