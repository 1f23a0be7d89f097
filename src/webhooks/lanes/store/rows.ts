// How a lane's state lies in the store: its record, a row for each queued event, and the rows of
// its open deliveries, which are part of the history.
import { eventId, expiresAt } from "../../../events/event.ts";
import type { EventLog } from "../../../events/log/event_log.ts";
import { markNews } from "../../../events/log/keys.ts";
import type { Entry, Store } from "../../../platform/store/store.ts";
import { type Key, Transaction } from "../../../platform/store/transaction.ts";
import type { Delivery } from "../../history/delivery.ts";
import { appendDelivery, readOpen } from "../../history/delivery_store.ts";
import { startRun } from "../../history/runs.ts";
import { AT_ONCE, laneAgenda, laneKey, TROUBLED_PREFIX, webhookKey } from "../../keys.ts";
import { refOf, type Webhook, type WebhookRef } from "../../webhook.ts";
import type { Decision } from "../decision/protocol.ts";
import { objectHash } from "../reading/event_facts.ts";
import type { NumberedEvent } from "../state/event.ts";
import { isFailing, type LaneRecord } from "../state/lane_record.ts";
import type { LaneState } from "../state/lane_state.ts";
import { type OpenDelivery, UNTRIED } from "../state/open_delivery.ts";
import { fromStored, type StoredRecord, toStored } from "./stored_record.ts";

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

export function readQueue(store: Store, ref: WebhookRef): Promise<NumberedEvent[]> {
  return Array.fromAsync(store.scan<NumberedEvent>(queuePrefix(ref)), ({ value }) => value);
}

/** Rebuilds the deliveries that have no row yet, from the record's list of them and the log. */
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
      // The webhook may have changed since, so the delivery is checked before it is sent again.
      return { ...delivery, ...UNTRIED, checked: null, order, objects, replayed };
    }),
  );
}

/**
 * Rebuilds a lane's state, as after a restart. These reads need not be of one moment: a node that
 * changes the rows meanwhile also changes the record, so this lane's next commit fails its check.
 */
export async function readState(
  store: Store,
  log: EventLog,
  webhook: Webhook,
  record: LaneRecord,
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
  // The dispatcher may have cleared the log's mark of new events while this lane was taking none.
  if (takesEvents && !before.wake.takesEvents) markNews(transaction, ref[0]);
}
