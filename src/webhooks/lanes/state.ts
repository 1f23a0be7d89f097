import { DAY } from "../../platform/clock.ts";
import type { Answer } from "../../platform/outbound/client.ts";
import type { Lease } from "../../platform/store/lease.ts";
import { type Delivery, type Member, membersOf } from "../delivery.ts";
import { MAX_FAILURES, retryDelay } from "../retry_schedule.ts";
import type { Streak } from "../streak.ts";
import { NO_REQUESTS, type Requests, type Status, type Webhook } from "../webhook.ts";

/** How long before its oldest waiting event expires a webhook counts as in trouble. */
export const CLOSE_TO_MISSING = 3 * DAY;

/** Why the service itself stopped a webhook. */
export interface Halt {
  status: "paused" | "disabled";
  reason: "too_many_failures" | "gone";
  /** Tells this halt from the webhook's others: each needs a resume before the next. */
  afterResumes: number;
}

/** How far a webhook has come: a cursor into its organisation's log. */
export interface LaneState {
  /** Of the last event that was passed over or given a sequence number. */
  position: number;
  sequence: number;
  lastDeliveryId: string;
  /** On disk before it is first sent, so that its number can never go to another event. */
  current: Delivery | null;
  /** Events that have their numbers and wait behind `current`, left over from a batch that shrank. */
  queued: Member[];
  /** Its latest successes, until there are enough to file. Empty whenever the lane is at rest. */
  recent: Streak;
  /** The stretch of the log that the latest replay goes over again. */
  replay: { from: number; through: number } | null;
  failures: number;
  /** Unlike `failures`, this lasts through a resume and a change of URL. */
  failingSince: number | null;
  retryAt: number | null;
  lastSentAt: number;
  /** Whether it is listed under `TROUBLED_PREFIX`. */
  troubled: boolean;
  halt: Halt | null;
  /** A halt whose `webhook.endpoint_disabled` may not be in the log yet. */
  unannounced: Halt | null;
  missed: number;
  /** The webhook's revision and requests, as far as they have been acted on. */
  revision: number;
  obeyed: Requests;
  lease: Lease | null;
  /** This lane's entry in the agenda. */
  dueAt: number | null;
  /** The minute in which the latest run of delivery records expires. */
  runExpiresAt: number;
}

export function newLane(position: number): LaneState {
  return {
    position,
    sequence: 0,
    lastDeliveryId: "",
    current: null,
    queued: [],
    recent: "",
    replay: null,
    failures: 0,
    failingSince: null,
    retryAt: null,
    lastSentAt: 0,
    troubled: false,
    halt: null,
    unannounced: null,
    missed: 0,
    revision: 0,
    obeyed: NO_REQUESTS,
    lease: null,
    dueAt: null,
    runExpiresAt: 0,
  };
}

/** The next event starts with a clean schedule. */
export const LINE_CLEARED = {
  current: null,
  failures: 0,
  failingSince: null,
  retryAt: null,
} as const;

/**
 * The lane once its owner's requests have taken effect, with the delivery that they skip. The API
 * shows this, so a request is visible before the lane has run.
 */
export function obey(
  webhook: Webhook,
  before: LaneState,
): { lane: LaneState; skipped: Delivery | null } {
  if (before.revision === webhook.revision) return { lane: before, skipped: null };
  const asked = (request: keyof Requests): boolean =>
    webhook.requests[request] !== before.obeyed[request];
  const obeyed = { ...webhook.requests, redeliveries: before.obeyed.redeliveries };
  const lane = { ...before, revision: webhook.revision, obeyed };
  if (asked("resumes")) lane.halt = null;
  if (asked("resumes") || asked("moves")) lane.failures = 0;
  if (asked("resumes") || asked("moves") || asked("nudges")) lane.retryAt = null;
  if (asked("replays") && webhook.replayFrom < lane.position) {
    lane.replay = {
      from: webhook.replayFrom,
      through: Math.max(lane.position, lane.replay?.through ?? 0),
    };
    lane.position = webhook.replayFrom;
  }
  if (lane.current === null || lane.current.id !== webhook.skip) return { lane, skipped: null };
  return { lane: { ...lane, ...LINE_CLEARED }, skipped: { ...lane.current, status: "skipped" } };
}

/** The positions of the events that have a number and are not done with. */
export function outstanding({ current, queued }: LaneState): number[] {
  return [...current ? membersOf(current) : [], ...queued].map(([position]) => position);
}

/** Of a lane that has obeyed. */
export function statusOf(webhook: Webhook, lane: LaneState): Status {
  return webhook.status === "active" ? lane.halt?.status ?? "active" : webhook.status;
}

/** The lane after a regular attempt has failed. */
export function afterFailure(
  before: LaneState,
  answer: Answer,
  jitter: number,
  now: number,
): LaneState {
  const lane = { ...before, failingSince: before.failingSince ?? now };
  const failures = lane.failures + 1;
  const afterResumes = lane.obeyed.resumes;
  let halt: Halt;
  if (answer.status === 410) halt = { status: "disabled", reason: "gone", afterResumes };
  else if (failures >= MAX_FAILURES) {
    halt = { status: "paused", reason: "too_many_failures", afterResumes };
  } else return { ...lane, failures, retryAt: now + retryDelay(failures, answer, jitter, now) };
  return { ...lane, failures, retryAt: null, halt, unannounced: halt };
}
