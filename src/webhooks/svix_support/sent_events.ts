// Lists the events that a webhook has been sent, each once, in the order of their deliveries.
import type { Actor } from "../../access/actor.ts";
import type { StoredEvent } from "../../events/event.ts";
import { canSee } from "../../events/visibility.ts";
import { ulidOf } from "../../platform/ids.ts";
import type { Store } from "../../platform/store/store.ts";
import { timePrefix } from "../history/attempt_index.ts";
import {
  type DeliveryRecord,
  type DeliveryStatus,
  isTest,
  positionsOf,
} from "../history/delivery.ts";
import { deliveriesPrefix, readIndexedRecords, statusPrefix } from "../history/delivery_store.ts";
import { readBlock, runBlockOf } from "../history/runs.ts";
import type { WebhookParts } from "../managing/parts.ts";
import { unfiledOf } from "../tracing/delivery_list.ts";
import { nextAttemptOf } from "../tracing/delivery_view.ts";
import { mainDelivery } from "../tracing/event_deliveries.ts";
import { refOf, type WebhookRef } from "../webhook.ts";
import {
  assertCursor,
  boundsFrom,
  type Candidate,
  cursorAt,
  endOf,
  type HistoryPage,
  type HistoryQuery,
  inOrder,
  matchesEvent,
  mayHaveType,
  mergeIntoPage,
  positionsInOrder,
  rowsWithin,
} from "./history_walk.ts";

const ULID_LENGTH = 32;

/** `after` and `before` apply to the time at which the delivery began. */
export interface SentEventQuery extends HistoryQuery {
  statuses?: readonly DeliveryStatus[];
  withData: boolean;
}

export interface SentEvent {
  cursor: string;
  event: StoredEvent;
  /** The event's data. Null without `withData`, or if it cannot be read. */
  data: string | null;
  delivery: DeliveryRecord;
  nextAttemptAt: number | null;
}

export async function eventsSentTo(
  parts: WebhookParts,
  actor: Actor,
  name: string,
  query: SentEventQuery,
): Promise<HistoryPage<SentEvent>> {
  const { store, registry, eventLog, catalog } = parts;
  const current = await registry.find(actor, name);
  assertCursor(query, ULID_LENGTH);
  const { order, cursor, after, before, statuses } = query;
  const ref = refOf(current.webhook);
  const [types, unfiled] = await Promise.all([catalog.of(actor.orgId), unfiledOf(parts, current)]);
  const period = {
    from: after === undefined ? "" : timePrefix(after + 1),
    through: before === undefined ? "" : timePrefix(before - 1),
  };
  const bounds = boundsFrom(period, order, cursor?.slice(0, ULID_LENGTH));

  const readCachedBlock = lastBlockCache(store, ref);

  /** After a replay an event has several deliveries, and is listed only under the main one. */
  async function isMainDelivery(delivery: DeliveryRecord, position: number): Promise<boolean> {
    const others = [...await readCachedBlock(runBlockOf(position)), ...unfiled]
      .filter((each) => each.id !== delivery.id && positionsOf(each).includes(position));
    return mainDelivery([...others, delivery].sort(byId)) === delivery;
  }

  async function read(
    cursor: string,
    delivery: DeliveryRecord,
    position: number,
  ): Promise<SentEvent | null> {
    const event = await eventLog.at(actor.orgId, position);
    if (!event || !matchesEvent(query, event) || !canSee(actor, event, types)) return null;
    if (!await isMainDelivery(delivery, position)) return null;
    const data = query.withData ? await eventLog.data(event) : null;
    const nextAttemptAt = nextAttemptOf(current, delivery, parts.clock.now());
    return { cursor, event, data, delivery, nextAttemptAt };
  }

  async function* candidatesOf(
    pages: AsyncIterable<DeliveryRecord[]> | DeliveryRecord[][],
  ): AsyncGenerator<Candidate<SentEvent>> {
    for await (const page of pages) {
      for (const delivery of page) {
        const mayMatch = !isTest(delivery) && mayHaveType(query, delivery) &&
          (statuses?.includes(delivery.status) ?? true);
        for (const position of positionsInOrder(delivery, query)) {
          const cursor = cursorAt(ulidOf(delivery.id), position);
          yield { cursor, read: () => mayMatch ? read(cursor, delivery, position) : null };
        }
      }
    }
  }

  async function* filed(status?: DeliveryStatus): AsyncIterable<DeliveryRecord[]> {
    const prefix = status ? [...statusPrefix(ref), status] : deliveriesPrefix(ref);
    for await (const rows of rowsWithin<DeliveryRecord>(store, prefix, "dlv_", bounds, order)) {
      yield status ? await readIndexedRecords(store, ref, rows) : rows.map(({ value }) => value);
    }
  }

  const inFlight = unfiled
    .filter(({ id }) => ulidOf(id) >= bounds.from && ulidOf(id) < endOf(bounds))
    .sort(byId);
  // The index by status leaves out `delivered`, so a query for that status reads every record.
  const sources = statuses && !statuses.includes("delivered")
    ? statuses.map((status) => filed(status))
    : [filed()];
  // The first stream wins a tie, so a delivery that has just got its row is shown from that row.
  const streams = [...sources, [inOrder(inFlight, query)]].map(candidatesOf);
  return mergeIntoPage(query, streams, ({ data }) => data?.length ?? 0);
}

/** `readBlock` with a cache of one block, since neighbours in the list mostly share theirs. */
function lastBlockCache(
  store: Store,
  ref: WebhookRef,
): (block: number) => Promise<DeliveryRecord[]> {
  let last: { block: number; records: DeliveryRecord[] } | undefined;
  return async (block) => {
    if (last?.block !== block) last = { block, records: await readBlock(store, ref, block) };
    return last.records;
  };
}

function byId(a: DeliveryRecord, b: DeliveryRecord): number {
  return a.id < b.id ? -1 : 1;
}
