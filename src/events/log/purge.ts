import { ulidTime } from "../../platform/ids.ts";
import type { Platform } from "../../platform/platform.ts";
import { deleteChunks } from "../../platform/store/chunks.ts";
import { Transaction } from "../../platform/store/transaction.ts";
import { expiresAt, type StoredEvent } from "../event.ts";
import {
  eventKey,
  eventsPrefix,
  floorKey,
  logExpiry,
  type Place,
  publishRecordKey,
} from "./keys.ts";

type Parts = Pick<Platform, "store" | "clock">;

const EVENTS_PER_COMMIT = 400;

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
    const range = { from: [(floor?.position ?? 0) + 1], limit: EVENTS_PER_COMMIT };
    let last: Place | undefined;
    for (const { value: event } of await store.list<StoredEvent>(eventsPrefix(orgId), range)) {
      const deletes = deletesFor(event);
      if (expiresAt(event) > clock.now() || !transaction.fits(deletes)) break;
      transaction.include(deletes);
      last = { position: event.position, ulid: event.ulid };
    }
    if (last) transaction.set(floorKey(orgId), last);
    return last !== undefined;
  });
}

function deletesFor({ orgId, position, ulid, data, publishKey }: StoredEvent): Transaction {
  const deletes = new Transaction().delete(eventKey(orgId, position));
  deleteChunks(deletes, eventKey(orgId, position), data);
  if (publishKey) deletes.delete(publishRecordKey(orgId, ulidTime(ulid), publishKey));
  return deletes;
}
