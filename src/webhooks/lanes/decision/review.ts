// Takes out of a lane what is no longer to be sent, and fits the rest to the webhook as it is now. A
// paused webhook does this too, because a stored answer may quote an event and so must go with it.
import { isCancelled } from "../state/cursor.ts";
import { contentsOf, eventsOf, type OpenDelivery } from "../state/open_delivery.ts";
import { type Draft, endEarly } from "./draft.ts";
import type { Input } from "./protocol.ts";
import { canGoAsItIs, repack } from "./repacking.ts";

export function reviewBacklog(draft: Draft, facts: Input["facts"]): void {
  skipAsAsked(draft);
  reviewOpen(draft, facts);
  reviewQueue(draft);
}

/** Whether the webhook has changed since the delivery was last checked, or its time is up. */
export function needsReview(
  { checked, expiresAt }: OpenDelivery,
  revision: number,
  steadyNow: number,
): boolean {
  return checked !== revision || expiresAt <= steadyNow;
}

/** A request that is in flight may yet succeed, so its skip waits for the outcome. */
function skipAsAsked(draft: Draft): void {
  const { backlog, commands, inFlight } = draft;
  if (commands.skips.length === 0) return;
  for (const id of commands.skips) {
    const delivery = backlog.open.get(id);
    if (delivery && !inFlight.has(id) && !backlog.writes.isFull) {
      endEarly(draft, delivery, "skipped");
    }
  }
  draft.commands = { ...commands, skips: commands.skips.filter((id) => backlog.open.has(id)) };
}

function reviewOpen(draft: Draft, facts: Input["facts"]): void {
  const { backlog, inFlight, webhook, world } = draft;
  for (const delivery of [...backlog.open.values()]) {
    if (inFlight.has(delivery.id)) continue;
    if (!needsReview(delivery, webhook.revision, world.steadyNow)) continue;
    const events = eventsOf(delivery, facts);
    if (events === null) draft.needsMoreInput = true;
    else if (backlog.writes.isFull) return;
    else if (canGoAsItIs(webhook, delivery, events)) {
      backlog.holdInMemory({ ...delivery, ...contentsOf(events, webhook.batchSize > 1, webhook) });
    } else repack(draft, delivery, events);
  }
}

function reviewQueue({ backlog, cursor, world }: Draft): void {
  for (const event of backlog.queue) {
    const isSkipped = isCancelled(event, cursor);
    if (!isSkipped && event.expiresAt > world.steadyNow) continue;
    if (backlog.writes.isFull) return;
    backlog.dequeue(event);
    backlog.saveUnsent(event, isSkipped ? "skipped" : "expired");
  }
}
