// The one row that each of a lane's commits writes. It stays small, because the events that wait
// lie in rows of their own.
import type { DeliveryId } from "../../../platform/ids.ts";
import type { Lease } from "../../../platform/store/lease.ts";
import type { LatestRun } from "../../history/runs.ts";
import type { Period, Status, Webhook } from "../../webhook.ts";
import { type Backoff, NO_BACKOFF } from "./backoff.ts";
import { type Cursor, START } from "./cursor.ts";
import { NO_EVENTS, type Totals } from "./event.ts";
import { type Halts, NO_HALTS } from "./halts.ts";
import { type Pacing, UNPACED } from "./pacing.ts";

export interface LaneRecord {
  /** How far the lane has read the log. */
  readonly cursor: Cursor;
  /** How the receiver has been failing, and when it is tried again. */
  readonly backoff: Backoff;
  /** Whether the service has paused or disabled the webhook. */
  readonly halts: Halts;
  /** How many requests may start, and how fast. */
  readonly pacing: Pacing;
  /** What the owner has asked for that is not done yet. */
  readonly commands: Commands;
  /** The open deliveries and the queue, in short. */
  readonly backlog: BacklogSummary;
  /** When the lane must run again, and on which node. */
  readonly wake: Wake;
}

/** `apply_commands.ts` adds to these lists, and a decision takes out what it has done. */
export interface Commands {
  /** The latest revision of the webhook whose commands the lane has applied. */
  readonly revision: number;
  /** The ids of deliveries to skip. */
  readonly skips: readonly string[];
  /** Single redeliveries, each with the revision that asked for it. */
  readonly redeliveries: readonly { revision: number; deliveryId: DeliveryId }[];
  readonly bulkRedeliveries: readonly BulkRedelivery[];
}

/** What is left of a `redeliver-failed`: the period's failed deliveries in a range of ids. */
export interface BulkRedelivery {
  period: Period;
  after: DeliveryId;
  through: DeliveryId;
}

/** A restart and the API read this. Each decision writes it anew, in `Backlog.summary`. */
export interface BacklogSummary {
  readonly lastDeliveryId: DeliveryId;
  /** The run of the history that the next delivery may join. */
  readonly run: LatestRun;
  /** How many events expired or were damaged before they could be delivered, and when the last. */
  readonly missed: number;
  readonly missedAt: number | null;
  /**
   * Single events on their first attempt. To save a write, they get a row only with the outcome.
   */
  readonly unfiled: readonly [
    id: DeliveryId,
    createdAt: number,
    position: number,
    sequence: number,
    replayed?: true,
  ][];
  /** Whether any open delivery or queued event lies in a row of its own. */
  readonly hasRows: boolean;
  /** The events of regular open deliveries and of the queue. Read it through `outstandingOf`. */
  readonly outstanding: [count: number, oldestPosition: number, replayed: number] | null;
  /** How many events the reopened deliveries have, and the position of the oldest. */
  readonly reopened: number;
  readonly oldestReopened: number | null;
  /** The failed delivery that all later events wait for, in strict order. */
  readonly blocker: DeliveryId | null;
}

/** The dispatcher and the alerts go by this. Each decision writes it anew, in `planNextWake`. */
export interface Wake {
  /** The earliest retry, as the API shows it. */
  readonly nextAttemptAt: number | null;
  /** Whether a new event could go out without waiting for a time or for the owner. */
  readonly takesEvents: boolean;
  /** Whether the webhook is listed for the alerts as failing, stopped or far behind. */
  readonly troubled: boolean;
  /** Only the process that holds the lease may start requests. */
  readonly lease: Lease | null;
  /** The lane's time in `laneAgenda`, through which any process finds it again. */
  readonly dueAt: number | null;
}

export const NEW_RECORD: LaneRecord = {
  cursor: START,
  backoff: NO_BACKOFF,
  halts: NO_HALTS,
  pacing: UNPACED,
  commands: { revision: 0, skips: [], redeliveries: [], bulkRedeliveries: [] },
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

/** The status that the owner sees. Call `applyCommands` first, since a resume ends a halt there. */
export function statusOf(webhook: Webhook, { halts }: Pick<LaneRecord, "halts">): Status {
  return webhook.status === "active" ? halts.halt?.status ?? "active" : webhook.status;
}

/** Whether the receiver is the trouble, and not a pause by the owner or the plan. */
export function isFailing({ backoff, halts }: LaneRecord): boolean {
  return backoff.failingSince !== null || halts.halt !== null;
}

/** Whether the lane is still doing what `redeliver-failed` asked for. */
export function isRedeliveringFailed({ commands, backlog }: LaneRecord): boolean {
  return commands.bulkRedeliveries.length > 0 || backlog.reopened > 0;
}

/** A bulk redelivery of all that has failed so far in a period. */
export function bulkRedeliveryOf(
  period: Period,
  { backlog }: Pick<LaneRecord, "backlog">,
): BulkRedelivery {
  return { period, after: "", through: backlog.lastDeliveryId };
}

/** The events that have a sequence number and are not done. */
export function outstandingOf({ backlog }: Pick<LaneRecord, "backlog">): Totals {
  if (backlog.outstanding === null) return NO_EVENTS;
  const [count, oldestPosition, replayed] = backlog.outstanding;
  return { count, oldestPosition, replayed };
}

/** The position of the oldest event that is open or queued, or `Infinity`. */
export function oldestHeld({ backlog }: LaneRecord): number {
  return Math.min(outstandingOf({ backlog }).oldestPosition, backlog.oldestReopened ?? Infinity);
}
