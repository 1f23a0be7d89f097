// The events that a webhook has been sent, each once, in the order in which their deliveries began.
import type { Actor } from "../../access/actor.ts";
import type { StoredEvent } from "../../events/event.ts";
import { canSee } from "../../events/visibility.ts";
import { ulidOf } from "../../platform/ids.ts";
import type { WebhookParts } from "../managing/parts.ts";
import { refOf } from "../webhook.ts";
import { timePrefix } from "../history/attempt_index.ts";
import {
  type DeliveryRecord,
  type DeliveryStatus,
  isTest,
  membersOf,
} from "../history/delivery.ts";
import { readBlock, runBlockOf } from "../history/runs.ts";
import { unfiledOf } from "../tracing/delivery_list.ts";
import { nextAttemptOf } from "../tracing/delivery_view.ts";
import { decisive } from "../tracing/event_deliveries.ts";
import { deliveriesPrefix, readListed, statusPrefix } from "../history/delivery_store.ts";
import {
  assertCursor,
  boundsFrom,
  cursorAt,
  type HistoryPage,
  type HistoryQuery,
  inOrder,
  isWanted,
  mayHaveType,
  pageOfWalks,
  rowsWithin,
  type Step,
} from "./history_walk.ts";

const ULID_LENGTH = 32;

/** `after` and `before` are about the time at which the delivery began. */
export interface SentEventQuery extends HistoryQuery {
  statuses?: readonly DeliveryStatus[];
  withData: boolean;
}

export interface SentEvent {
  cursor: string;
  event: StoredEvent;
  /** Null when it was not asked for, or cannot be read. */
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
  const found = await registry.find(actor, name);
  assertCursor(query, ULID_LENGTH);
  const { order, cursor, after, before, statuses } = query;
  const ref = refOf(found.webhook);
  const [types, unfiled] = await Promise.all([catalog.of(actor.orgId), unfiledOf(parts, found)]);
  const period = {
    from: after === undefined ? "" : timePrefix(after + 1),
    through: before === undefined ? "" : timePrefix(before - 1),
  };
  const bounds = boundsFrom(period, order, cursor?.slice(0, ULID_LENGTH));

  // Neighbours in the list mostly lie in one block of the log.
  let block: { number: number; records: DeliveryRecord[] } | undefined;

  /** After a replay an event has several deliveries, and is listed at the one that decides. */
  async function decides(delivery: DeliveryRecord, position: number): Promise<boolean> {
    const number = runBlockOf(position);
    if (block?.number !== number) block = { number, records: await readBlock(store, ref, number) };
    const others = [...block.records, ...unfiled].filter((each) =>
      each.id !== delivery.id && membersOf(each).some(([member]) => member === position)
    );
    return decisive([...others, delivery].sort((a, b) => a.id < b.id ? -1 : 1)) === delivery;
  }

  async function read(
    cursor: string,
    delivery: DeliveryRecord,
    position: number,
  ): Promise<SentEvent | null> {
    const event = await eventLog.at(actor.orgId, position);
    if (!event || !isWanted(query, event) || !canSee(actor, event, types)) return null;
    if (!await decides(delivery, position)) return null;
    const data = query.withData ? await eventLog.data(event) : null;
    const nextAttemptAt = nextAttemptOf(found, delivery, parts.clock.now());
    return { cursor, event, data, delivery, nextAttemptAt };
  }

  async function* stepsOf(
    pages: AsyncIterable<DeliveryRecord[]> | DeliveryRecord[][],
  ): AsyncGenerator<Step<SentEvent>> {
    for await (const page of pages) {
      for (const delivery of page) {
        const mayMatch = !isTest(delivery) && mayHaveType(query, delivery) &&
          (statuses?.includes(delivery.status) ?? true);
        const positions = membersOf(delivery).map(([position]) => position).sort((a, b) => a - b);
        for (const position of inOrder(positions, query)) {
          const cursor = cursorAt(ulidOf(delivery.id), position);
          yield { cursor, read: () => mayMatch ? read(cursor, delivery, position) : null };
        }
      }
    }
  }

  async function* filed(status?: DeliveryStatus): AsyncIterable<DeliveryRecord[]> {
    const prefix = status ? [...statusPrefix(ref), status] : deliveriesPrefix(ref);
    for await (const rows of rowsWithin<DeliveryRecord>(store, prefix, "dlv_", bounds, order)) {
      yield status ? await readListed(store, ref, rows) : rows.map(({ value }) => value);
    }
  }

  const inFlight = unfiled
    .filter(({ id }) => ulidOf(id) >= bounds.from && ulidOf(id) < `${bounds.through}~`)
    .sort((a, b) => a.id < b.id ? -1 : 1);
  const sources = statuses && !statuses.includes("delivered")
    ? statuses.map((status) => filed(status))
    : [filed()];
  // Those in flight come last, so that one that has been filed meanwhile is shown as it is now.
  const walks = [...sources, [inOrder(inFlight, query)]].map(stepsOf);
  return pageOfWalks(query, walks, ({ data }) => data?.length ?? 0);
}
