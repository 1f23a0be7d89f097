// Takes events from the log, new or replayed, and gives each its sequence number.
import { membersOf } from "../../history/delivery.ts";
import { afterReading, readsReplay } from "../state/cursor.ts";
import type { EventFacts, QueuedEvent } from "../state/open_delivery.ts";
import type { Draft } from "./draft.ts";
import type { Picker } from "./ordering.ts";
import type { Unread } from "./protocol.ts";

/** With this many events waiting behind failures, a lane reads no further in the log. */
const MAX_WAITING = 10_000;

/** Goes on until an event has to wait in the log, and moves the cursor past those before it. */
export function takeFromLog(draft: Draft, picker: Picker, unread: Unread): void {
  const { backlog, cursor, world } = draft;
  const replayed = readsReplay(cursor);
  // Events that expired unread are missed. Those of a replay are not, since they had their turn.
  if (!replayed && unread.after > cursor.position) {
    backlog.countMissed(unread.after - cursor.position);
  }
  let { sequence } = cursor;
  let reached = unread.after;
  let roomToWait = MAX_WAITING - countWaiting(draft);
  for (const facts of unread.events) {
    // It may only look expired, by a clock that has jumped. `unread.after` will settle that.
    if (facts.expiresAt <= world.now) break;
    if (isOwed(facts, replayed)) {
      const event = { ...facts, sequence: sequence + 1, replayed };
      const placed = place(draft, picker, event, roomToWait);
      if (placed === null) break;
      if (placed === "queued") roomToWait--;
      sequence++;
    }
    reached = facts.position;
  }
  picker.flush();
  draft.cursor = afterReading(cursor, reached, sequence);
  const tookAll = reached === unread.after + unread.events.length;
  if (tookAll && (unread.hasMore || replayed) && picker.hasRoom()) draft.needsMoreInput = true;
}

/** An event that was erased before its first turn was owed, so a record says what became of it. */
function isOwed({ obstacle, erased }: EventFacts, replayed: boolean): boolean {
  return obstacle !== "withheld" || (erased === true && !replayed);
}

/** Where the event has gone. Null if it must stay in the log. */
function place(
  { backlog, webhook }: Draft,
  picker: Picker,
  event: QueuedEvent,
  roomToWait: number,
): "request" | "queued" | "ended" | null {
  if (event.obstacle !== null) {
    picker.flush();
    if (!picker.hasRoom()) return null;
    backlog.endUnsent(event, event.obstacle);
    return "ended";
  }
  if (roomToWait <= 0) return null;
  if (picker.take(event)) return "request";
  // Only in order by object can a later event pass this one, so only there is it worth a row.
  if (webhook.order !== "object" || !picker.hasRoom()) return null;
  backlog.enqueue(event);
  return "queued";
}

/** A first attempt that is in flight does not count as waiting. */
function countWaiting({ backlog, inFlight }: Draft): number {
  let count = backlog.queue.length;
  for (const delivery of backlog.open.values()) {
    const isFirstAttempt = delivery.failures === 0 && inFlight.has(delivery.id);
    if (!isFirstAttempt && !delivery.reopened) count += membersOf(delivery).length;
  }
  return count;
}
