import { ulidTime } from "../../platform/ids.ts";
import type { Platform } from "../../platform/platform.ts";
import { deleteChunks } from "../../platform/store/chunks.ts";
import { Transaction } from "../../platform/store/transaction.ts";
import { expiresAt, type StoredEvent } from "../event.ts";
import { dataKey, floorKey, logExpiry, type Place, publishRecordKey } from "./keys.ts";
import { readSegments, segmentKey } from "./segments.ts";

type Parts = Pick<Platform, "store" | "clock">;

const EVENTS_PER_COMMIT = 1000;

/** Deletes expired events, a commit at a time so that publishing and deliveries go on between. */
export async function purgeEvents(parts: Parts, stopping: AbortSignal): Promise<void> {
  const { store, clock } = parts;
  for await (const due of logExpiry.dueBy(store, clock.now())) {
    while (await purgeOldest(parts, due.subject[0])) if (stopping.aborted) return;
    await store.commit(new Transaction().delete(due.key));
  }
}

/** Whether there was anything to purge. */
function purgeOldest({ store, clock }: Parts, orgId: number): Promise<boolean> {
  return store.transact(async (transaction) => {
    const floor = await transaction.read<Place>(floorKey(orgId));
    const first = (floor?.position ?? 0) + 1;
    let last: Place | undefined;
    for (const segment of await readSegments(store, orgId, first, first + EVENTS_PER_COMMIT - 1)) {
      const newest = segment.at(-1)!;
      const deletes = deletesFor(segment);
      if (expiresAt(newest) > clock.now() || !transaction.fits(deletes)) break;
      transaction.include(deletes);
      last = { position: newest.position, ulid: newest.ulid };
    }
    if (last) transaction.set(floorKey(orgId), last);
    return last !== undefined;
  });
}

function deletesFor(segment: StoredEvent[]): Transaction {
  const deletes = new Transaction().delete(segmentKey(segment.at(-1)!));
  for (const { orgId, position, ulid, data, publishKey } of segment) {
    if (typeof data === "number") deleteChunks(deletes, dataKey(orgId, position), data);
    if (publishKey) deletes.delete(publishRecordKey(orgId, ulidTime(ulid), publishKey));
  }
  return deletes;
}
