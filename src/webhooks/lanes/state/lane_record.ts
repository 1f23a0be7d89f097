// The one row that each of a lane's commits writes. It stays small, because events that wait lie in
// rows of their own.
import type { DeliveryId } from "../../../platform/ids.ts";
import type { Lease } from "../../../platform/store/lease.ts";
import type { Period, Status, Webhook } from "../../webhook.ts";
import { type Backoff, NO_BACKOFF } from "./backoff.ts";
import { type Cursor, START } from "./cursor.ts";
import { type Halts, NO_HALTS } from "./halts.ts";
import type { Totals } from "./open_delivery.ts";
import { type Pacing, UNPACED } from "./pacing.ts";
import type { LatestRun } from "../../history/runs.ts";

export interface LaneRecord {
  readonly cursor: Cursor;
  readonly backoff: Backoff;
  readonly halts: Halts;
  readonly pacing: Pacing;
  readonly commands: Commands;
  readonly backlog: BacklogSummary;
  readonly wake: Wake;
}

/** The owner's commands that name deliveries, until they are done. `obey.ts` adds them. */
export interface Commands {
  /** The latest revision of the webhook whose commands the lane has taken over. */
  readonly revision: number;
  readonly skips: readonly string[];
  /** Single redeliveries that wait their turn, each with the revision that asked for it. */
  readonly redeliveries: readonly { revision: number; deliveryId: DeliveryId }[];
  readonly failedRedeliveries: readonly FailedRange[];
}

/** The failed deliveries of a period whose ids follow `after`, up to `through`. */
export interface FailedRange {
  period: Period;
  after: DeliveryId;
  through: DeliveryId;
}

export function everyFailedIn(
  period: Period,
  { backlog }: Pick<LaneRecord, "backlog">,
): FailedRange {
  return { period, after: "", through: backlog.lastDeliveryId };
}

/** The lane's deliveries in short, for a restart and for the API. `decision/backlog.ts` writes it. */
export interface BacklogSummary {
  readonly lastDeliveryId: DeliveryId;
  readonly run: LatestRun;
  /** Events that expired, or were damaged, before they could be delivered. */
  readonly missed: number;
  readonly missedAt: number | null;
  /** Single events on their first attempt. They get a row once there is an outcome to write. */
  readonly unfiled: readonly [
    id: DeliveryId,
    createdAt: number,
    position: number,
    sequence: number,
    replayed?: true,
  ][];
  /** Whether any open delivery or queued event lies in a row of its own. */
  readonly hasRows: boolean;
  /** Read it through `outstandingOf`. */
  readonly outstanding: Totals | null;
  /** The events of deliveries that were given up and are open again. They are not `outstanding`. */
  readonly reopened: number;
  /** The position of the oldest of those. */
  readonly oldestReopened: number | null;
  /** The failed delivery that all later events wait for, in strict order. */
  readonly blocker: DeliveryId | null;
}

/** When the lane has work, and which process does it. `decision/next_wake.ts` writes it. */
export interface Wake {
  /** The earliest retry, as the API shows it. */
  readonly nextAttemptAt: number | null;
  /** Whether a new event could go out without waiting for a time or for the owner. */
  readonly takesEvents: boolean;
  /** Whether it is listed under `TROUBLED_PREFIX`. */
  readonly troubled: boolean;
  readonly lease: Lease | null;
  /** When this lane is next due, as entered in the index of due lanes. */
  readonly dueAt: number | null;
}

export const NEW_RECORD: LaneRecord = {
  cursor: START,
  backoff: NO_BACKOFF,
  halts: NO_HALTS,
  pacing: UNPACED,
  commands: { revision: 0, skips: [], redeliveries: [], failedRedeliveries: [] },
  backlog: {
    lastDeliveryId: "",
    run: null,
    missed: 0,
    missedAt: null,
    unfiled: [],
    hasRows: false,
    outstanding: null,
    reopened: 0,
    oldestReopened: null,
    blocker: null,
  },
  wake: { nextAttemptAt: null, takesEvents: false, troubled: false, lease: null, dueAt: null },
};

/** The status that the owner sees. The record must have been through `obey`, which ends a halt. */
export function statusOf(webhook: Webhook, { halts }: Pick<LaneRecord, "halts">): Status {
  return webhook.status === "active" ? halts.halt?.status ?? "active" : webhook.status;
}

/** Whether its receiver is the trouble, as against a pause by its owner or its plan. */
export function isFailing({ backoff, halts }: LaneRecord): boolean {
  return backoff.failingSince !== null || halts.halt !== null;
}

/** Whether the lane is still at what `redeliver-failed` asked for. */
export function isRedeliveringFailed({ commands, backlog }: LaneRecord): boolean {
  return commands.failedRedeliveries.length > 0 || backlog.reopened > 0;
}

/** The events that have a sequence number and are not done. With none, the position is `Infinity`. */
export function outstandingOf(
  { backlog }: Pick<LaneRecord, "backlog">,
): { count: number; oldestPosition: number; replayed: number } {
  const [count, oldestPosition, replayed] = backlog.outstanding ?? [0, Infinity, 0];
  return { count, oldestPosition, replayed };
}

/** The position of the oldest event that is open or queued, or `Infinity`. */
export function oldestHeld({ backlog }: LaneRecord): number {
  return Math.min(outstandingOf({ backlog }).oldestPosition, backlog.oldestReopened ?? Infinity);
}
