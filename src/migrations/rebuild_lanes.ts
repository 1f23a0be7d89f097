import { eventId, expiresAt } from "../events/event.ts";
import { readEntries } from "../events/log/entries.ts";
import { markNews } from "../events/log/keys.ts";
import { countDaily } from "../platform/store/daily_counts.ts";
import type { MigrationStep } from "../platform/store/migration.ts";
import type { Store } from "../platform/store/store.ts";
import { Transaction } from "../platform/store/transaction.ts";
import { type DeliveryRecord, membersOf } from "../webhooks/history/delivery.ts";
import { deliveredSeries, saveRecord } from "../webhooks/history/delivery_store.ts";
import { bytesOf, objectHash } from "../webhooks/lanes/reading/event_facts.ts";
import { type OpenDelivery, UNTRIED } from "../webhooks/lanes/state/open_delivery.ts";
import type { NumberedEvent } from "../webhooks/lanes/state/event.ts";
import type { LaneRecord } from "../webhooks/lanes/state/lane_record.ts";
import { queuePrefix } from "../webhooks/lanes/store/rows.ts";
import { fromStored, toStored } from "../webhooks/lanes/store/stored_record.ts";
import {
  type Command,
  DEFAULT_SETTINGS,
  type Webhook,
  type WebhookRef,
} from "../webhooks/webhook.ts";
import { AT_ONCE, laneAgenda, laneKey } from "../webhooks/keys.ts";
import {
  type OldHalt,
  type OldLane,
  type OldWebhook,
  readLane,
  type StoredLane,
} from "./old_lanes.ts";
import { rewriteRows } from "./rewrite_rows.ts";
import { fileStreak } from "./split_streaks.ts";
import type { Halt } from "../webhooks/lanes/state/halts.ts";

/** Turns each lane into a record, a queue and an open delivery, and its webhook's counters into requests. */
export const rebuildLanes: MigrationStep = {
  name: "rebuild lanes",
  run: ({ store }) =>
    rewriteRows<OldWebhook>(store, ["webhook"], async ({ key, value }, writes) => {
      const ref = key.slice(1) as WebhookRef;
      const stored = await store.value<StoredLane>(laneKey(...ref));
      if (!Array.isArray(stored)) return;
      const lane = readLane(stored);
      // These can be too many for the commit below, and writing them again does no harm.
      await store.commit(await fileQueue(store, ref, lane));
      const { requests: _, skip: _skip, replayFrom: _from, redeliveries: _owed, ...kept } = value;
      const asked = requestsOf(value, lane);
      const requests = asked.map((request, n) => ({
        ...request,
        revision: value.revision + n + 1,
      }));
      const revision = value.revision + asked.length + 1;
      const added = { ...DEFAULT_SETTINGS, updatedAt: value.createdAt };
      writes.set(key, { ...added, ...kept, revision, requests } satisfies Webhook);
      writes.set(laneKey(...ref), toStored(recordOf(lane, value.revision)));
      laneAgenda.add(writes, AT_ONCE, ref);
      markNews(writes, ref[0]);
      if (lane.current) saveRecord(writes, ref, null, openDeliveryOf(lane.current, lane));
      // The lane's latest streak had been neither filed nor counted.
      const latest = await fileStreak(store, writes, ref, lane.streak);
      for (const record of latest) {
        countDaily(writes, deliveredSeries(ref[0]), record.attempts[0]!.at);
      }
    }),
};

async function fileQueue(store: Store, ref: WebhookRef, lane: OldLane): Promise<Transaction> {
  const writes = new Transaction();
  for (const [position, sequence] of lane.queued) {
    const [entry] = await readEntries(store, ref[0], position, position);
    const event = entry?.damaged ? undefined : entry;
    writes.set(
      [...queuePrefix(ref), sequence],
      {
        position,
        sequence,
        id: event ? eventId(event) : null,
        type: event?.type ?? null,
        object: event ? objectHash(event) : 0,
        bytes: event ? bytesOf(event, { payload: "full" }) : 0,
        expiresAt: entry ? expiresAt(entry) : 0,
        obstacle: null,
        replayed: isReplayed(lane, position),
      } satisfies NumberedEvent,
    );
  }
  return writes;
}

/** What the owner had asked for, and the lane had not yet done. */
function requestsOf(
  { requests, skip, replayFrom, redeliveries }: OldWebhook,
  lane: OldLane,
): Command[] {
  const [resumes, moves, nudges, replays, redelivered] = lane.obeyed;
  const asked: Command[] = [];
  if (requests.resumes !== resumes) asked.push({ kind: "resume" });
  if (requests.moves !== moves) asked.push({ kind: "url_changed" });
  if (requests.nudges !== nudges) asked.push({ kind: "retry_now" });
  if (requests.replays !== replays) {
    asked.push({
      kind: "replay",
      span: { after: replayFrom, through: furthestOf(lane) },
    });
  }
  if (skip !== null && skip === lane.current?.id) asked.push({ kind: "skip", deliveryId: skip });
  for (const { ticket, deliveryId } of redeliveries) {
    if (ticket > redelivered) asked.push({ kind: "redeliver", deliveryId });
  }
  return asked;
}

/**
 * Whether the replay gave the event its number. One that had its number before may never have
 * arrived, so cancelling the replay must not drop it.
 */
function isReplayed({ replay, cursor }: OldLane, position: number): boolean {
  return replay !== null && position > replay.from && position <= Math.min(cursor, replay.through);
}

/** In format 1 a replay moved the cursor back. */
function furthestOf({ cursor, replay }: OldLane): number {
  return Math.max(cursor, replay?.through ?? 0);
}

function recordOf(lane: OldLane, revision: number): LaneRecord {
  const { cursor, current, queued, replay, unchanged } = lane;
  const through = furthestOf(lane);
  const positions = [...current ? membersOf(current) : [], ...queued].map(([at]) => at);
  const replayed = positions.filter((position) => isReplayed(lane, position)).length;
  const haltOf = (old: OldHalt | null): Halt | null =>
    old && { status: old.status, reason: old.reason, key: `halted ${old.afterResumes}` };
  return fromStored({
    ...unchanged,
    revision,
    position: through,
    replay: replay && (through > cursor || replayed > 0)
      ? {
        spans: through > cursor ? [{ after: cursor, through }] : [],
        total: replay.through - replay.from,
      }
      : null,
    halt: haltOf(lane.halt),
    unannounced: haltOf(lane.unannounced),
    outstanding: positions.length > 0 ? [positions.length, Math.min(...positions), replayed] : null,
    hasRows: positions.length > 0,
    blocker: current?.status === "retrying" ? current.id : null,
    nextAttemptAt: unchanged.retryAt,
  });
}

function openDeliveryOf(current: DeliveryRecord, lane: OldLane): OpenDelivery & DeliveryRecord {
  return {
    ...UNTRIED,
    ...current,
    objects: [0],
    order: "strict",
    filed: true,
    // In format 1 a batch could reach past a replay's end, into new events.
    replayed: membersOf(current).every(([position]) => isReplayed(lane, position)),
    failures: lane.unchanged.failures,
  };
}
