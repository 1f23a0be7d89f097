// The last part of a decision: it works out when the lane must run again, and takes or gives back
// the lease.
import { nextMinute, SECOND } from "../../../platform/clock.ts";
import type { Lease } from "../../../platform/store/lease.ts";
import { CLOSE_TO_MISSING, MAX_TIMEOUT_SECONDS } from "../../webhook.ts";
import { goesOneByOne, modeOf } from "../state/backoff.ts";
import { statusOf, type Wake } from "../state/lane_record.ts";
import { retryTimeOf } from "../state/open_delivery.ts";
import { type Draft, isUnfinished } from "./draft.ts";
import type { Outbox } from "./outbox.ts";
import type { Input } from "./protocol.ts";

/** A lease outlasts the webhook's timeout by this much, and is renewed when half of that is left. */
const LEASE_MARGIN = 20 * SECOND;

export const LONGEST_LEASE = MAX_TIMEOUT_SECONDS * SECOND + LEASE_MARGIN;

/** The earliest of each kind, or `Infinity`. */
interface Times {
  nextAttempt: number;
  reopenedRetry: number;
  expiry: number;
}

/**
 * `wakeAt` is for this process's timer, and is null if only something new can give the lane work.
 * `wake` is stored, so that the lane is found again by any process.
 */
export function planNextWake(
  draft: Draft,
  { sends, pacedUntil }: Outbox,
  input: Input,
  before: Wake,
): { wake: Wake; wakeAt: number | null } {
  const { backoff, webhook, inFlight, world: { now } } = draft;
  const times = earliestTimes(draft);
  const workAt = nextWorkAt(draft, input, times, pacedUntil);
  const lease = nextLease(draft, before.lease, sends.length > 0, input.stopping);
  const isSending = statusOf(webhook, draft) === "active" && input.planHasWebhooks;
  const wake = {
    nextAttemptAt: finite(times.nextAttempt),
    takesEvents: isSending && modeOf(webhook, backoff, now) !== null,
    // A lane that is catching up stays in trouble for as long as its pace holds it back.
    troubled: !isSending || backoff.failingSince !== null ||
      times.expiry - now <= CLOSE_TO_MISSING || (before.troubled && pacedUntil !== null),
    lease,
    // If this process dies with the lease, the lane is found again when the lease ends.
    dueAt: lease?.until ?? finite(workAt),
  };
  if (input.stopping && !isUnfinished(draft)) return { wake, wakeAt: null };
  // A lease that is kept at rest is given back when it ends.
  const leaseEnd = lease && inFlight.size === 0 ? lease.until : Infinity;
  return { wake, wakeAt: finite(Math.min(workAt, leaseEnd)) };
}

/** When time alone next gives the lane something to do, or `Infinity`. */
function nextWorkAt(draft: Draft, input: Input, times: Times, pacedUntil: number | null): number {
  const { halts, webhook, world: { now } } = draft;
  if (isUnfinished(draft) || halts.unannounced !== null || input.stopping) return now;
  const isActive = statusOf(webhook, draft) === "active";
  const reasons = [
    isActive ? times.nextAttempt : null,
    times.reopenedRetry,
    times.expiry,
    pacedUntil,
    // A change of plan wakes lanes only on the node that made it.
    !input.planHasWebhooks ? nextMinute(now + 1) : null,
    awaitsClock(draft, input, times) ? nextMinute(now + 1) : null,
  ];
  return Math.min(...reasons.map((time) => time !== null && time > now ? time : Infinity));
}

/** Whether something is held back because it looks expired, by a clock that may yet come back. */
function awaitsClock(draft: Draft, { unread }: Input, { expiry }: Times): boolean {
  const { commands, inFlight, world: { now } } = draft;
  const isRedeliveryHeld = commands.redeliveries.length > 0 && inFlight.size === 0;
  return expiry <= now || (unread?.events[0]?.expiresAt ?? Infinity) <= now || isRedeliveryHeld;
}

function earliestTimes({ backlog, backoff, webhook, world: { now } }: Draft): Times {
  const { firstRetry = Infinity, firstExpiry = Infinity } = backlog.dormant ?? {};
  const times = { nextAttempt: firstRetry, reopenedRetry: Infinity, expiry: firstExpiry };
  for (const delivery of backlog.open.values()) {
    times.expiry = Math.min(times.expiry, delivery.expiresAt);
    const retryAt = retryTimeOf(delivery, webhook, backoff, now);
    const kind = delivery.reopened ? "reopenedRetry" : "nextAttempt";
    if (retryAt > now) times[kind] = Math.min(times[kind], retryAt);
  }
  for (const { expiresAt } of backlog.queue) times.expiry = Math.min(times.expiry, expiresAt);
  // The webhook waits for this even when the delivery that failed has been given up.
  if (goesOneByOne(webhook, backoff)) times.nextAttempt = backoff.retryAt ?? Infinity;
  return times;
}

/** Each new lease moves the lane's entry in the agenda, so one is kept for as long as it will do. */
function nextLease(
  { webhook, inFlight, world: { now, holder, alone } }: Draft,
  before: Lease | null,
  startsRequests: boolean,
  isStopping: boolean,
): Lease | null {
  const left = before?.holder === holder ? before.until - now : 0;
  const held = left > 0 && left <= LONGEST_LEASE ? before : null;
  const timeout = webhook.timeoutSeconds * SECOND;
  const renewed = { holder, until: now + timeout + LEASE_MARGIN };
  if (startsRequests && left <= timeout + LEASE_MARGIN / 2) return renewed;
  if (inFlight.size > 0) return held ?? renewed;
  // A server that is alone keeps its lease at rest, which spares two writes for each event.
  return alone && !isStopping ? held : null;
}

function finite(time: number): number | null {
  return time === Infinity ? null : time;
}
