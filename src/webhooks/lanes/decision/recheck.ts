// While a delivery waits, it may be skipped, its events may expire or be erased, and the webhook
// may change. This takes out what is no longer to be sent, and fits the rest to the webhook as it
// is now. It runs for a paused webhook too, because a stored answer may quote an event and must go
// with it.
import type { Webhook } from "../../webhook.ts";
import { isCancelled } from "../state/cursor.ts";
import { contentsOf, eventsOf, type OpenDelivery } from "../state/open_delivery.ts";
import type { Draft } from "./draft.ts";
import { endUndelivered } from "./endings.ts";
import { hasExpired } from "./expiry.ts";
import type { Input, World } from "./protocol.ts";
import { canGoAsItIs, repack } from "./repacking.ts";

export function recheckBacklog(draft: Draft, facts: Input["facts"]): void {
  applySkips(draft);
  recheckDeliveries(draft, facts);
  recheckQueue(draft);
}

export function needsRecheck(
  delivery: OpenDelivery,
  { revision }: Webhook,
  world: Pick<World, "steadyNow">,
): boolean {
  return delivery.checked !== revision || hasExpired(delivery, world);
}

/** A request that is in flight may yet succeed, so its skip waits for the outcome. */
function applySkips(draft: Draft): void {
  const { backlog, commands, inFlight } = draft;
  if (commands.skips.length === 0) return;
  for (const id of commands.skips) {
    const delivery = backlog.find(id);
    if (delivery && !inFlight.has(id) && !backlog.writes.isFull) {
      endUndelivered(draft, delivery, "skipped");
    }
  }
  draft.commands = { ...commands, skips: commands.skips.filter((id) => backlog.find(id)) };
}

function recheckDeliveries(draft: Draft, facts: Input["facts"]): void {
  const { backlog, inFlight, webhook, world } = draft;
  for (const delivery of backlog.deliveries()) {
    if (inFlight.has(delivery.id) || !needsRecheck(delivery, webhook, world)) continue;
    const events = eventsOf(delivery, facts);
    if (events === null) draft.needsMoreInput = true;
    else if (backlog.writes.isFull) return;
    else if (canGoAsItIs(webhook, delivery, events)) {
      backlog.updateInMemory({
        ...delivery,
        ...contentsOf(events, webhook.batchSize > 1, webhook),
      });
    } else repack(draft, delivery, events);
  }
}

/** Whether the webhook still wants a queued event is checked later, when it is about to be sent. */
function recheckQueue({ backlog, cursor, world }: Draft): void {
  for (const event of backlog.queue) {
    const isSkipped = isCancelled(event, cursor);
    if (!isSkipped && !hasExpired(event, world)) continue;
    if (backlog.writes.isFull) return;
    backlog.dequeue(event);
    backlog.saveUnsent(event, isSkipped ? "skipped" : "expired");
  }
}
