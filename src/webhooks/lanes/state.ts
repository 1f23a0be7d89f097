import type { Answer } from "../../platform/outbound/client.ts";
import type { Lease } from "../../platform/store/lease.ts";
import type { Delivery } from "../delivery.ts";
import { MAX_FAILURES, retryDelay } from "../retry_schedule.ts";
import { NO_REQUESTS, type Requests, type Status, type Webhook } from "../webhook.ts";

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
  failures: number;
  retryAt: number | null;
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
    failures: 0,
    retryAt: null,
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
export const LINE_CLEARED = { current: null, failures: 0, retryAt: null } as const;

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
  if (lane.current === null || lane.current.id !== webhook.skip) return { lane, skipped: null };
  return { lane: { ...lane, ...LINE_CLEARED }, skipped: { ...lane.current, status: "skipped" } };
}

/** Of a lane that has obeyed. */
export function statusOf(webhook: Webhook, lane: LaneState): Status {
  return webhook.status === "active" ? lane.halt?.status ?? "active" : webhook.status;
}

/** The lane after a regular attempt has failed. */
export function afterFailure(
  lane: LaneState,
  answer: Answer,
  jitter: number,
  now: number,
): LaneState {
  const failures = lane.failures + 1;
  const afterResumes = lane.obeyed.resumes;
  let halt: Halt;
  if (answer.status === 410) halt = { status: "disabled", reason: "gone", afterResumes };
  else if (failures >= MAX_FAILURES) {
    halt = { status: "paused", reason: "too_many_failures", afterResumes };
  } else return { ...lane, failures, retryAt: now + retryDelay(failures, answer, jitter, now) };
  return { ...lane, failures, retryAt: null, halt, unannounced: halt };
}
