// A circuit breaker. When five different deliveries fail with no success between, the receiver
// counts as down. A lane that sends in parallel then sends one probe at a time, on the webhook's
// retry schedule, until one succeeds.
//
// A few bad events can trip the breaker too, since their retries fail while nothing else is sent.
// So a failed retry earns "early" probes, which try new events without waiting for the schedule.
import type { DeliveryId } from "../../../platform/ids.ts";
import { FAILURES_OF_AN_OUTAGE } from "../../retry_policy.ts";

const EARLY_PROBES_AFTER_REFUSAL = 5;

export interface Breaker {
  /** The deliveries that have failed since the last success, and how often. It lists up to five. */
  readonly failing: readonly [deliveryId: DeliveryId, failures: number][];
  readonly earlyProbes: number;
  /** The receiver has answered 429 or `Retry-After` since the last probe, so no early one goes. */
  readonly isThrottled: boolean;
}

export const CLOSED_BREAKER: Breaker = { failing: [], earlyProbes: 0, isThrottled: false };

export function isOutage({ failing }: Breaker): boolean {
  return failing.length >= FAILURES_OF_AN_OUTAGE;
}

export function hasEarlyProbe({ earlyProbes, isThrottled }: Breaker): boolean {
  return earlyProbes > 0 && !isThrottled;
}

/** How often one delivery has failed since the webhook's last success. */
export function failuresOf({ failing }: Breaker, id: DeliveryId): number {
  return failing.find(([other]) => other === id)?.[1] ?? 0;
}

export function countFailure<State extends Breaker>(breaker: State, id: DeliveryId): State {
  if (isOutage(breaker)) return breaker;
  const others = breaker.failing.filter(([other]) => other !== id);
  return { ...breaker, failing: [...others, [id, failuresOf(breaker, id) + 1]] };
}

/** The first half of a batch keeps its id. It still counts as failing, but starts its own count. */
export function restartCount<State extends Breaker>(breaker: State, id: DeliveryId): State {
  const failing = breaker.failing.map(([other, count]) => [other, other === id ? 0 : count]);
  return { ...breaker, failing };
}

/**
 * A failed retry earns one early probe, or five if it was refused, since a receiver that refuses is
 * up and may take other events. Any other failure can only lower the number.
 */
export function adjustEarlyProbes<State extends Breaker>(
  breaker: State,
  failure: { wasRetry: boolean; wasRefused: boolean; wasThrottled: boolean },
): State {
  const { wasRetry, wasRefused, wasThrottled } = failure;
  const most = wasRefused ? EARLY_PROBES_AFTER_REFUSAL : 1;
  const earlyProbes = wasRetry ? most : Math.min(breaker.earlyProbes, most);
  return { ...breaker, earlyProbes, isThrottled: breaker.isThrottled || wasThrottled };
}

/** An early probe uses up one of them, and a scheduled probe uses up all. */
export function afterStartingProbe<State extends Breaker>(breaker: State, isEarly: boolean): State {
  return { ...breaker, earlyProbes: isEarly ? breaker.earlyProbes - 1 : 0, isThrottled: false };
}
