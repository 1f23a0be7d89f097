// An optimisation that changes no decision. A decision goes through every open delivery and queued
// event, and a lane may have 10,000 of them. So those that have nothing due in the next second lie
// dormant for that second, and count only by their totals.
import { SECOND } from "../../../../platform/clock.ts";
import type { DeliveryId } from "../../../../platform/ids.ts";
import type { Webhook } from "../../../webhook.ts";
import { isCancelled } from "../../state/cursor.ts";
import { isOnOwnSchedule, ownRetryTimeOf } from "../../state/delivery_retry.ts";
import { totalsOf } from "../../state/event.ts";
import type { Dormant, LaneState } from "../../state/lane_state.ts";
import type { OpenDelivery } from "../../state/open_delivery.ts";

/** Each command raises the revision, so whatever the owner does wakes them. */
export function staysDormant({ since, revision }: Dormant, webhook: Webhook, now: number): boolean {
  return revision === webhook.revision && since <= now && now < since + SECOND;
}

export function isLockedBy(locks: Dormant["locks"], object: number, sequence: number): boolean {
  return (locks.get(object) ?? Infinity) < sequence;
}

/**
 * Sets aside the failed deliveries that need no retry or recheck in the next second, and the queued
 * events behind them. In strict order deliveries have no retry times of their own, so none is.
 */
export function setAside(
  state: LaneState,
  { order, revision }: Webhook,
  inFlight: ReadonlyMap<DeliveryId, unknown>,
  now: number,
): LaneState {
  const { backoff, cursor } = state.record;
  if (state.dormant || order === "strict") return state;

  const retryOf = (delivery: OpenDelivery): number => ownRetryTimeOf(delivery, backoff, now);
  const deliveries = [...state.open.values()].filter((each) =>
    Math.min(retryOf(each), each.expiresAt) > now + SECOND && each.checked === revision &&
    isOnOwnSchedule(each) && !each.reopened && !inFlight.has(each.id)
  );
  if (deliveries.length === 0) return state;

  const open = new Map(state.open);
  const locks = new Map<number, number>();
  for (const { id, objects, sequence } of deliveries) {
    open.delete(id);
    if (order === "none") continue;
    for (const object of objects) {
      locks.set(object, Math.min(sequence, locks.get(object) ?? Infinity));
    }
  }
  const { behind = [], others = [] } = Object.groupBy(state.queue, (event) => {
    const staysQueued = event.expiresAt > now + SECOND && !isCancelled(event, cursor);
    return staysQueued && isLockedBy(locks, event.object, event.sequence) ? "behind" : "others";
  });
  const all = [...deliveries, ...behind];
  const dormant = {
    since: now,
    revision,
    deliveries,
    queue: behind,
    locks,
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
