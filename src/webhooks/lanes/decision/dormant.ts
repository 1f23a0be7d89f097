// A decision goes through every open delivery and queued event, and a lane may have 10,000. So those
// that have nothing due in the next second lie dormant for that second, and count only by their
// totals. This saves time and changes no decision. Nothing of it is stored.
import { SECOND } from "../../../platform/clock.ts";
import type { DeliveryId } from "../../../platform/ids.ts";
import type { Webhook } from "../../webhook.ts";
import { isCancelled } from "../state/cursor.ts";
import {
  type OpenDelivery,
  ownRetryTimeOf,
  type QueuedEvent,
  type Totals,
  totalsOf,
} from "../state/open_delivery.ts";
import type { LaneState } from "./protocol.ts";

export interface Dormant {
  /** When they were set aside, and the webhook's revision then. */
  since: number;
  revision: number;
  deliveries: readonly OpenDelivery[];
  /** The queued events that wait behind those deliveries. */
  queue: readonly QueuedEvent[];
  /** For each object that the deliveries hold, the lowest sequence number that holds it. */
  holds: ReadonlyMap<number, number>;
  totals: Totals;
  firstSequence: number;
  firstRetry: number;
  firstExpiry: number;
}

/** Each command raises the revision, so whatever the owner does wakes them. */
export function staysDormant({ since, revision }: Dormant, webhook: Webhook, now: number): boolean {
  return revision === webhook.revision && since <= now && now < since + SECOND;
}

export function isHeldByDormant(
  dormant: Pick<Dormant, "holds">,
  object: number,
  sequence: number,
): boolean {
  return (dormant.holds.get(object) ?? Infinity) < sequence;
}

/**
 * Moves what can lie dormant out of the state's `open` and `queue`. Skips, redeliveries, reviews and
 * spare probes look only in `open`, so what they may need stays there. Strict order has no times of
 * its own.
 */
export function setAside(
  state: LaneState,
  { order, revision }: Webhook,
  inFlight: ReadonlyMap<DeliveryId, unknown>,
  now: number,
): LaneState {
  const { backoff, commands, cursor } = state.record;
  const namesDeliveries = commands.skips.length + commands.redeliveries.length > 0;
  if (state.dormant || order === "strict" || namesDeliveries) return state;

  const retryOf = (delivery: OpenDelivery): number => ownRetryTimeOf(delivery, backoff, now);
  const deliveries = [...state.open.values()].filter((each) =>
    Math.min(retryOf(each), each.expiresAt) > now + SECOND && each.checked === revision &&
    each.failures > 0 && !each.reopened && !inFlight.has(each.id)
  );
  if (deliveries.length === 0) return state;

  const open = new Map(state.open);
  const holds = new Map<number, number>();
  for (const { id, objects, sequence } of deliveries) {
    open.delete(id);
    if (order === "none") continue;
    for (const object of objects) {
      holds.set(object, Math.min(sequence, holds.get(object) ?? Infinity));
    }
  }
  const { behind = [], others = [] } = Object.groupBy(state.queue, (event) => {
    const staysQueued = event.expiresAt > now + SECOND && !isCancelled(event, cursor);
    return staysQueued && isHeldByDormant({ holds }, event.object, event.sequence)
      ? "behind"
      : "others";
  });
  const all = [...deliveries, ...behind];
  const dormant = {
    since: now,
    revision,
    deliveries,
    queue: behind,
    holds,
    totals: totalsOf(all),
    firstSequence: lowest(deliveries, ({ sequence }) => sequence),
    firstRetry: lowest(deliveries, retryOf),
    firstExpiry: lowest(all, ({ expiresAt }) => expiresAt),
  };
  return { record: state.record, open, queue: others, dormant };
}

function lowest<Item>(items: readonly Item[], valueOf: (item: Item) => number): number {
  return items.reduce((least, item) => Math.min(least, valueOf(item)), Infinity);
}
