// The one row that each of a lane's commits writes, and the questions that are asked of it.
import { DAY } from "../../../platform/clock.ts";
import type { DeliveryId } from "../../../platform/ids.ts";
import type { Lease } from "../../../platform/store/lease.ts";
import type { Member } from "../../history/delivery.ts";
import { FAILURES_OF_AN_OUTAGE } from "../../retry_policy.ts";
import type { Period, Span, Status, Webhook } from "../../webhook.ts";

/** How long before its oldest waiting event expires a webhook counts as in trouble. */
export const CLOSE_TO_MISSING = 3 * DAY;

/** It stays small, because events that wait lie in rows of their own. */
export interface LaneRecord extends Progress, Commands, Backoff, Pacing, Summary, NextWake {}

/** How far the lane has come in the log. `ordering.ts` and `draft.ts` move it on. */
interface Progress {
  /** The last event that was passed over or given a number. It never goes back. */
  position: number;
  /** The last sequence number that was given out. */
  sequence: number;
  lastDeliveryId: DeliveryId;
  /** The block of the log and the minute of expiry that the latest run of deliveries shares. */
  run: [block: number, minute: number] | null;
  /** Events that expired, or were damaged, before they could be delivered. */
  missed: number;
  missedAt: number | null;
}

/** What is left to do of the owner's commands. `obey.ts` adds to it. */
interface Commands {
  /** The latest revision of the webhook whose commands are in this record. */
  revision: number;
  /** What is left to read of the replays, in the log's order, and how long they were in all. */
  replay: { spans: Span[]; total: number } | null;
  /** Replayed events up to this sequence number that are still queued are not to be sent. */
  cancelledThrough: number;
  /** The ids of deliveries that are to be skipped. */
  skips: string[];
  /** Single redeliveries that wait their turn, each with the revision that asked for it. */
  redeliveries: { revision: number; deliveryId: DeliveryId }[];
  /** Each goes through the failed deliveries whose ids follow `after`, up to `through`. */
  failedRedeliveries: { period: Period; after: DeliveryId; through: DeliveryId }[];
  /** The revision of the last resume or new URL. Failures of earlier requests are not counted. */
  freshSince: number;
  /** The revision that last asked for a retry at once. Waits that were set before it are over. */
  retriedNow: number;
}

/** How the receiver's failures have slowed the whole webhook down. `backoff.ts` keeps it. */
export interface Backoff {
  /** The failures of each delivery since the last success. Five different ones make an outage. */
  failing: [deliveryId: DeliveryId, failures: number][];
  /** The webhook's step in the retry schedule. Each delivery also counts its own failures. */
  failures: number;
  /** Unlike `failures`, this lasts through a resume and a change of URL. */
  failingSince: number | null;
  /** Deliveries given up since the last success. Ten pause the webhook. */
  givenUp: number;
  /** When the next request may go, while they go one at a time. */
  retryAt: number | null;
  /** How many new events may be tried before `retryAt`, because the last probe had none to try. */
  spareProbes: number;
  /** Fewer requests at once than the webhook allows, after a 429. */
  window: number | null;
  halt: Halt | null;
  /** A halt whose `webhook.endpoint_disabled` may not be in the log yet. */
  unannounced: Halt | null;
  /** From a halt until the first success after a resume. */
  awaitsRecovery: boolean;
}

/** What `pacing.ts` needs to say when the next request may start. */
export interface Pacing {
  lastSentAt: number;
  /** No request starts before this time, because the process itself could not send one. */
  restUntil: number;
}

/** The backlog in short, for a restart and for the API. `summary.ts` rewrites it. */
export interface Summary {
  /** Single events on their first attempt. They get a row once there is an outcome to write. */
  unfiled: [id: DeliveryId, createdAt: number, ...member: Member][];
  /** Read it through `outstandingOf`. */
  outstanding: [count: number, oldestPosition: number, replayed: number] | null;
  /** Whether any open delivery or queued event lies in a row of its own. */
  hasRows: boolean;
  /** The failed delivery that all later events wait for, in strict order. */
  blocker: DeliveryId | null;
}

/** When the lane has work, and which process does it. `next_wake.ts` rewrites it. */
interface NextWake {
  nextAttemptAt: number | null;
  /** Whether a new event could go out without waiting for a time or for the owner. */
  takesEvents: boolean;
  /** Whether it is listed under `TROUBLED_PREFIX`. */
  troubled: boolean;
  lease: Lease | null;
  /** When this lane is next due, as entered in the index of due lanes. */
  dueAt: number | null;
}

/** Why the service itself stopped a webhook. */
export interface Halt {
  status: "paused" | "disabled";
  reason: "too_many_failures" | "gone";
  /** Tells this halt from the webhook's others, so that it is announced once. */
  key: string;
}

export const NEW_RECORD: Readonly<LaneRecord> = {
  position: 0,
  sequence: 0,
  lastDeliveryId: "",
  run: null,
  missed: 0,
  missedAt: null,

  revision: 0,
  replay: null,
  cancelledThrough: 0,
  skips: [],
  redeliveries: [],
  failedRedeliveries: [],
  freshSince: 0,
  retriedNow: 0,

  failing: [],
  failures: 0,
  failingSince: null,
  givenUp: 0,
  retryAt: null,
  spareProbes: 0,
  window: null,
  halt: null,
  unannounced: null,
  awaitsRecovery: false,

  lastSentAt: 0,
  restUntil: 0,

  unfiled: [],
  outstanding: null,
  hasRows: false,
  blocker: null,

  nextAttemptAt: null,
  takesEvents: false,
  troubled: false,
  lease: null,
  dueAt: null,
};

/** The status that the owner sees. The record must have been through `obey`, which clears a halt. */
export function statusOf(webhook: Webhook, record: LaneRecord): Status {
  return webhook.status === "active" ? record.halt?.status ?? "active" : webhook.status;
}

/** Whether its receiver is the trouble, as against a pause by its owner or its plan. */
export function isFailing({ failingSince, halt }: LaneRecord): boolean {
  return failingSince !== null || halt !== null;
}

/** Whether so many different deliveries have failed that the receiver counts as down. */
export function isOutage({ failing }: LaneRecord): boolean {
  return failing.length >= FAILURES_OF_AN_OUTAGE;
}

/** Whether requests go one at a time, on the webhook's schedule and not each on its own. */
export function goesOneByOne(webhook: Webhook, record: LaneRecord): boolean {
  return webhook.order === "strict" || isOutage(record);
}

/** How many requests may be in flight. */
export function windowOf({ order, concurrency }: Webhook, { window }: LaneRecord): number {
  return order === "strict" ? 1 : Math.min(concurrency, Math.floor(window ?? Infinity));
}

/** The events that have a sequence number and are not done. With none, the position is `Infinity`. */
export function outstandingOf(
  { outstanding }: Summary,
): { count: number; oldestPosition: number; replayed: number } {
  const [count, oldestPosition, replayed] = outstanding ?? [0, Infinity, 0];
  return { count, oldestPosition, replayed };
}
