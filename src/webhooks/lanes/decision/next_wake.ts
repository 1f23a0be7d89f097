// The last part of a decision: when the lane must run again.
import { nextMinute } from "../../../platform/clock.ts";
import { CLOSE_TO_MISSING } from "../../webhook.ts";
import { modeOf } from "../state/backoff.ts";
import { statusOf, type Wake } from "../state/lane_record.ts";
import type { EarliestTimes } from "./backlog/backlog.ts";
import { type Draft, isUnfinished } from "./draft.ts";
import { mayHaveExpired } from "./expiry.ts";
import { nextLease } from "./lease.ts";
import type { SendPlan } from "./plan/send_plan.ts";
import type { Input } from "./protocol.ts";

/**
 * `wakeAt` is for this process's timer, and is null if only something new can give the lane work.
 * `wake` is stored, so that any process finds the lane again.
 */
export function planNextWake(
  draft: Draft,
  { sends, pacedUntil }: SendPlan,
  input: Input,
  before: Wake,
): { wake: Wake; wakeAt: number | null } {
  const { backlog, backoff, webhook, inFlight, world: { now } } = draft;
  const { stopping } = input;
  const earliest = backlog.earliestTimes(backoff);
  const workAt = nextWorkAt(draft, input, earliest, pacedUntil);
  const lease = nextLease(draft, before.lease, { startsRequests: sends.length > 0, stopping });
  const isSending = statusOf(webhook, draft) === "active" && input.planHasWebhooks;
  const isFarBehind = earliest.expiry - now <= CLOSE_TO_MISSING;
  // After trouble, a lane with a slow pace stays listed until it has worked its backlog off.
  const isCatchingUp = before.troubled && pacedUntil !== null;
  const wake = {
    nextAttemptAt: finite(earliest.retry),
    takesEvents: isSending && modeOf(webhook, backoff, now) !== null,
    troubled: !isSending || backoff.failingSince !== null || isFarBehind || isCatchingUp,
    lease,
    // If this process dies with the lease, the lane is found again when the lease ends.
    dueAt: lease?.until ?? finite(workAt),
  };
  if (stopping && !isUnfinished(draft)) return { wake, wakeAt: null };
  // An idle lane that has kept its lease wakes to give it back.
  const leaseEnd = lease && inFlight.size === 0 ? lease.until : Infinity;
  return { wake, wakeAt: finite(Math.min(workAt, leaseEnd)) };
}

/** When time alone next gives the lane something to do, or `Infinity`. */
function nextWorkAt(
  draft: Draft,
  input: Input,
  earliest: EarliestTimes,
  pacedUntil: number | null,
): number {
  const { halts, webhook, world: { now } } = draft;
  // A lane that is stopping is stored as due now, so that the next process looks at it at once.
  if (isUnfinished(draft) || halts.unannounced !== null || input.stopping) return now;
  const isActive = statusOf(webhook, draft) === "active";
  // Nothing tells this node when the plan changes on another one, or when the clock has settled.
  const mustPoll = !input.planHasWebhooks || isHeldByClock(draft, input, earliest);
  const times = [
    isActive ? earliest.retry : null,
    earliest.reopenedRetry,
    earliest.expiry,
    pacedUntil,
    mustPoll ? nextMinute(now + 1) : null,
  ];
  return Math.min(...times.map((time) => time !== null && time > now ? time : Infinity));
}

/** Whether something is held back because it may have expired. See `expiry.ts`. */
function isHeldByClock(draft: Draft, { unread }: Input, { expiry }: EarliestTimes): boolean {
  const { commands, inFlight, world } = draft;
  const oldest = Math.min(expiry, unread?.events[0]?.expiresAt ?? Infinity);
  // A redelivery that could not start, with nothing in flight, may be held for the same reason.
  const isRedeliveryHeld = commands.redeliveries.length > 0 && inFlight.size === 0;
  return mayHaveExpired({ expiresAt: oldest }, world) || isRedeliveryHeld;
}

function finite(time: number): number | null {
  return time === Infinity ? null : time;
}
