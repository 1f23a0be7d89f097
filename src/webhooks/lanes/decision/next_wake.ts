// The last part of a decision: it works out when the lane must run again, and takes or gives back
// the lease.
import { nextMinute, SECOND } from "../../../platform/clock.ts";
import type { Lease } from "../../../platform/store/lease.ts";
import { MAX_TIMEOUT_SECONDS } from "../../webhook.ts";
import type { Draft } from "./draft.ts";
import type { Input } from "./protocol.ts";
import { retryTimeOf } from "./state.ts";
import { CLOSE_TO_MISSING, goesOneByOne, statusOf } from "./lane_record.ts";

/** A lease outlasts the webhook's timeout by this much, and is renewed when half of that is left. */
const LEASE_MARGIN = 20 * SECOND;

export const LONGEST_LEASE = MAX_TIMEOUT_SECONDS * SECOND + LEASE_MARGIN;

/** The earliest of each kind among the open deliveries and queued events, or `Infinity`. */
interface EarliestTimes {
  firstExpiry: number;
  ownRetry: number;
  reopenedRetry: number;
}

/** Answers with when to decide again, or null if only something new can give the lane work. */
export function planNextWake(draft: Draft, input: Input, pacedUntil: number | null): number | null {
  const { record, webhook, world: { now } } = draft;
  const times = earliestTimes(draft);
  const oneByOne = goesOneByOne(webhook, record);
  record.nextAttemptAt = oneByOne ? record.retryAt : finite(times.ownRetry);
  const awaitsProbe = oneByOne && (record.retryAt ?? 0) > now && record.spareProbes === 0;
  const isSending = statusOf(webhook, record) === "active" && input.planHasWebhooks;
  record.takesEvents = isSending && !awaitsProbe;
  // A lane that is catching up stays in trouble for as long as its pace holds it back.
  record.troubled = !isSending || record.failingSince !== null ||
    times.firstExpiry - now <= CLOSE_TO_MISSING || (record.troubled && pacedUntil !== null);

  const workAt = nextWorkAt(draft, input, times, pacedUntil);
  const lease = record.lease = nextLease(draft, input);
  // If this process dies with the lease, the lane is found again when the lease ends.
  record.dueAt = lease?.until ?? finite(workAt);
  if (input.stopping && !draft.unfinished) return null;
  // A lease that is kept at rest is given back when it ends.
  return finite(lease && draft.inFlight.size === 0 ? Math.min(workAt, lease.until) : workAt);
}

/** When time alone next gives the lane something to do, or `Infinity`. */
function nextWorkAt(
  draft: Draft,
  input: Input,
  { firstExpiry, reopenedRetry }: EarliestTimes,
  pacedUntil: number | null,
): number {
  const { record, webhook, world: { now } } = draft;
  if (draft.unfinished || record.unannounced !== null || input.stopping) return now;
  const isActive = statusOf(webhook, record) === "active";
  const nextEventExpiry = isActive ? input.ahead?.events[0]?.expiresAt ?? Infinity : Infinity;
  // What looks expired by a clock that has jumped is looked at again each minute. So is a plan
  // without webhooks, because a change of plan wakes lanes only on the node that made it.
  const looksEachMinute = draft.awaitsClock || Math.min(firstExpiry, nextEventExpiry) <= now ||
    !input.planHasWebhooks;
  const ifAhead = (time: number | null): number => time !== null && time > now ? time : Infinity;
  return Math.min(
    isActive ? ifAhead(record.nextAttemptAt) : Infinity,
    ifAhead(reopenedRetry),
    ifAhead(pacedUntil),
    ifAhead(firstExpiry),
    looksEachMinute ? nextMinute(now + 1) : Infinity,
  );
}

function finite(time: number): number | null {
  return time === Infinity ? null : time;
}

function earliestTimes({ record, open, queue, world: { now } }: Draft): EarliestTimes {
  const times = { firstExpiry: Infinity, ownRetry: Infinity, reopenedRetry: Infinity };
  for (const delivery of open.values()) {
    times.firstExpiry = Math.min(times.firstExpiry, delivery.expiresAt);
    const retryAt = retryTimeOf(delivery, record, now);
    const kind = delivery.reopened ? "reopenedRetry" : "ownRetry";
    if (retryAt > now) times[kind] = Math.min(times[kind], retryAt);
  }
  for (const { expiresAt } of queue) times.firstExpiry = Math.min(times.firstExpiry, expiresAt);
  return times;
}

/** Each new lease moves the lane's entry in the agenda, so one is kept for as long as it will do. */
function nextLease({ record, webhook, world, sends, inFlight }: Draft, input: Input): Lease | null {
  const { now, holder, alone } = world;
  const left = record.lease?.holder === holder ? record.lease.until - now : 0;
  const held = left > 0 && left <= LONGEST_LEASE ? record.lease : null;
  const timeout = webhook.timeoutSeconds * SECOND;
  if (sends.length > 0 && (held === null || left <= timeout + LEASE_MARGIN / 2)) {
    return { holder, until: now + timeout + LEASE_MARGIN };
  }
  if (inFlight.size > 0) return held ?? { holder, until: now + timeout + LEASE_MARGIN };
  // A server that is alone keeps its lease at rest, which spares two writes for each event.
  return alone && !input.stopping ? held : null;
}
