import { membersOf } from "../../history/delivery.ts";
import type { Draft } from "./draft.ts";

/**
 * Notes in the record what is open and queued. A restart rebuilds the lane from `unfiled` and
 * `hasRows`, and the API shows the rest.
 */
export function summariseBacklog({ record, webhook, open, queue }: Draft): void {
  let [count, oldestPosition, replayed] = [0, Infinity, 0];
  const note = (events: number, first: { position: number; replayed: boolean }): void => {
    count += events;
    oldestPosition = Math.min(oldestPosition, first.position);
    if (first.replayed) replayed += events;
  };
  for (const event of queue) note(1, event);

  let firstSequence = queue[0]?.sequence ?? Infinity;
  record.unfiled = [];
  record.blocker = null;
  for (const delivery of open.values()) {
    const { id, position, sequence, status } = delivery;
    if (!delivery.filed) record.unfiled.push([id, delivery.createdAt, position, sequence]);
    if (delivery.reopened) continue;
    note(membersOf(delivery).length, delivery);
    if (webhook.order === "strict" && sequence < firstSequence) {
      firstSequence = sequence;
      record.blocker = status === "retrying" ? id : null;
    }
  }
  record.outstanding = count > 0 ? [count, oldestPosition, replayed] : null;
  record.hasRows = queue.length > 0 || open.size > record.unfiled.length;
  // A replay ends when it has been read to its end and its last event is done.
  if (record.replay?.spans.length === 0 && replayed === 0) record.replay = null;
}
