// How a lane's state lies in the store.
import { eventId, expiresAt } from "../../events/event.ts";
import type { EventLog } from "../../events/log/event_log.ts";
import { markNews } from "../../events/log/keys.ts";
import type { Entry, Store } from "../../platform/store/store.ts";
import { type Key, Transaction } from "../../platform/store/transaction.ts";
import type { Delivery } from "../history/delivery.ts";
import { appendDelivery, readOpen } from "../history/delivery_store.ts";
import { startRun } from "../history/runs.ts";
import {
  AT_ONCE,
  laneAgenda,
  laneKey,
  refOf,
  TROUBLED_PREFIX,
  type Webhook,
  webhookKey,
  type WebhookRef,
} from "../webhook.ts";
import { objectHash } from "./event_facts.ts";
import type { Decision, LaneState } from "./decision/protocol.ts";
import { type OpenDelivery, type QueuedEvent, UNTRIED } from "./state/open_delivery.ts";
import {
  type BacklogSummary,
  type Commands,
  isFailing,
  type LaneRecord,
  NEW_RECORD,
  type Wake,
} from "./state/lane_record.ts";
import type { Cursor } from "./state/cursor.ts";
import type { Backoff } from "./state/backoff.ts";
import type { Halts } from "./state/halts.ts";
import type { Pacing } from "./state/pacing.ts";

/**
 * The fields of all parts side by side, with the backoff's `step` as `failures`. A record is written
 * for every delivery, so it leaves out those that are as in a new one.
 */
export type StoredRecord = Partial<
  & Cursor
  & Omit<Backoff, "step">
  & { failures: number }
  & Halts
  & Pacing
  & Commands
  & BacklogSummary
  & Wake
>;

const DEFAULTS: Record<string, unknown> = Object.assign({}, ...Object.values(NEW_RECORD));

export function toStored(record: LaneRecord): StoredRecord {
  const stored: Record<string, unknown> = {};
  for (const part of Object.values(record)) {
    for (const name in part) {
      const value = part[name];
      const isEmpty = Array.isArray(value) && value.length === 0;
      if (!isEmpty && value !== DEFAULTS[name]) stored[name === "step" ? "failures" : name] = value;
    }
  }
  return stored;
}

export function fromStored(stored: StoredRecord): LaneRecord {
  const filled = <Part extends object>(defaults: Part): Part => {
    const part = { ...defaults };
    for (const name in part) part[name] = (stored as Part)[name] ?? part[name];
    return part;
  };
  return {
    cursor: filled(NEW_RECORD.cursor),
    backoff: { ...filled(NEW_RECORD.backoff), step: stored.failures ?? 0 },
    halts: filled(NEW_RECORD.halts),
    pacing: filled(NEW_RECORD.pacing),
    commands: filled(NEW_RECORD.commands),
    backlog: filled(NEW_RECORD.backlog),
    wake: filled(NEW_RECORD.wake),
  };
}

export const queuePrefix = (ref: WebhookRef): Key => ["lane_queue", ...ref];

/** A webhook and its lane's record, as they were at one moment. */
export interface Rows {
  webhook: Entry<Webhook>;
  record: Entry<LaneRecord>;
}

/** Null once the webhook is deleted. */
export async function readRows(store: Store, ref: WebhookRef): Promise<Rows | null> {
  const [webhook, lane] = await store
    .getPair<Webhook, StoredRecord>(webhookKey(...ref), laneKey(...ref));
  if (webhook.value === null || lane.value === null) return null;
  return { webhook: webhook as Entry<Webhook>, record: { ...lane, value: fromStored(lane.value) } };
}

export function readQueue(store: Store, ref: WebhookRef): Promise<QueuedEvent[]> {
  return Array.fromAsync(store.scan<QueuedEvent>(queuePrefix(ref)), ({ value }) => value);
}

/** The first attempts that were in flight, which only the record knows of. */
export function readUnfiled(
  log: EventLog,
  { orgId, order }: Webhook,
  record: LaneRecord,
): Promise<OpenDelivery[]> {
  return Promise.all(
    record.backlog.unfiled.map(async ([id, createdAt, position, sequence, replayed = false]) => {
      const entry = await log.entry(orgId, position);
      const event = entry?.damaged ? null : entry;
      const delivery: Delivery = {
        id,
        createdAt,
        eventId: event && eventId(event),
        eventType: event && event.type,
        position,
        sequence,
        status: "pending",
        attemptCount: 0,
        expiresAt: entry ? expiresAt(entry) : createdAt,
      };
      const objects = event ? [objectHash(event)] : [0];
      // The webhook may have changed since, so `reviewBacklog` checks it before it is sent again.
      return { ...delivery, ...UNTRIED, checked: null, order, objects, replayed };
    }),
  );
}

/** Rows that another node changes meanwhile change the record too, so the next commit fails its check. */
export async function readState(
  store: Store,
  log: EventLog,
  { webhook: { value: webhook }, record: { value: record } }: Rows,
): Promise<LaneState> {
  const { hasRows, unfiled: { length: unfiledCount } } = record.backlog;
  if (!hasRows && unfiledCount === 0) return { record, open: new Map(), queue: [] };
  const [unfiled, filed, queue] = await Promise.all([
    readUnfiled(log, webhook, record),
    readOpen<OpenDelivery>(store, refOf(webhook)),
    readQueue(store, refOf(webhook)),
  ]);
  return { record, open: new Map([...unfiled, ...filed].map((each) => [each.id, each])), queue };
}

/** The commit for a decision. It holds only if neither the webhook nor the lane has changed. */
export async function toTransaction(
  store: Store,
  { webhook, record: { value: before, ...version } }: Rows,
  { state: { record }, writes }: Decision,
  now: number,
): Promise<Transaction> {
  const ref = refOf(webhook.value);
  const transaction = new Transaction().check(webhook).check(version);
  transaction.set(version.key, toStored(record));
  updateIndexes(transaction, webhook.value, before, record);
  for (const event of writes.queued) transaction.set([...queuePrefix(ref), event.sequence], event);
  for (const sequence of writes.dequeued) transaction.delete([...queuePrefix(ref), sequence]);
  for (const run of writes.runs) startRun(transaction, ref, run);
  await Promise.all(
    [...writes.deliveries.values()].map((each) =>
      appendDelivery(store, transaction, ref, each, now)
    ),
  );
  return transaction;
}

/** Lists the lane where the dispatcher and the alerts look for it. */
function updateIndexes(
  transaction: Transaction,
  webhook: Webhook,
  before: LaneRecord,
  record: LaneRecord,
): void {
  const ref = refOf(webhook);
  const { dueAt, troubled, takesEvents } = record.wake;
  const isRevised = record.commands.revision !== before.commands.revision;
  laneAgenda.move(transaction, before.wake.dueAt, dueAt, ref);
  if (isRevised) laneAgenda.remove(transaction, AT_ONCE, ref);
  if (troubled && (!before.wake.troubled || isRevised || isFailing(record) !== isFailing(before))) {
    transaction.set([...TROUBLED_PREFIX, ...ref], webhook.status === "active" && isFailing(record));
  }
  if (before.wake.troubled && !troubled) transaction.delete([...TROUBLED_PREFIX, ...ref]);
  // The mark that says the log has new events may have been cleared while this lane was taking
  // none.
  if (takesEvents && !before.wake.takesEvents) markNews(transaction, ref[0]);
}
