// A decision reads nothing, so all that it may need is read here first. If that turns out to be too
// little, the decision sets `needsMoreInput`, and the lane reads and decides again.
import type { Store } from "../../../platform/store/store.ts";
import { type Delivery, plainDelivery, positionsOf } from "../../history/delivery.ts";
import { readDelivery, readFailed } from "../../history/delivery_store.ts";
import { refOf, type Webhook } from "../../webhook.ts";
import type { Input } from "../decision/protocol.ts";
import { needsRecheck } from "../decision/recheck.ts";
import { roomToReopen } from "../decision/redelivery/bulk.ts";
import { applyCommands } from "../state/apply_commands.ts";
import { nextSpan } from "../state/cursor.ts";
import { bySequence } from "../state/event.ts";
import { type BulkRedelivery, type LaneRecord, statusOf } from "../state/lane_record.ts";
import type { LaneState } from "../state/lane_state.ts";
import { windowOf } from "../state/pacing.ts";
import type { SelectionContext } from "./event_facts.ts";
import type { LogReader } from "./log_reader.ts";

/** More than these are spread over several decisions. */
const MAX_NEW_EVENTS = 1000;
const MAX_RECHECKED_EVENTS = 200;
const MAX_FAILED_DELIVERIES = 100;

const NO_FACTS: Input["facts"] = new Map();

export async function readInputs(
  store: Store,
  reader: LogReader,
  selection: SelectionContext,
  { record: stored, open }: LaneState,
  unrecorded: Input["unrecorded"],
): Promise<Pick<Input, "unread" | "facts" | "toRedeliver" | "failed">> {
  const { webhook } = selection;
  const record = applyCommands(webhook, stored);
  const { redeliveries: [single], bulkRedeliveries: [bulk] } = record.commands;

  const positions = positionsToRecheck(open, unrecorded, selection);
  const toRedeliver = single && !open.has(single.deliveryId)
    ? await readToRedeliver(store, webhook, single)
    : null;
  if (toRedeliver?.delivery) positions.push(...positionsOf(toRedeliver.delivery));
  const failed = bulk && roomToReopen(webhook, record, open.values()) > 0
    ? await readNextFailed(store, webhook, bulk)
    : null;
  const facts = positions.length > 0 ? await readFacts(reader, selection, positions) : NO_FACTS;
  const unread = statusOf(webhook, record) === "active"
    ? await reader.read(selection, nextSpan(record.cursor), eventsThatFit(webhook, record))
    : null;
  return { unread, facts, toRedeliver, failed };
}

/** How many new events one decision could send. */
function eventsThatFit(webhook: Webhook, { pacing }: LaneRecord): number {
  return Math.min(webhook.batchSize * windowOf(webhook, pacing), MAX_NEW_EVENTS);
}

/** The events of the oldest deliveries that need a recheck and are not in flight. */
function positionsToRecheck(
  open: LaneState["open"],
  unrecorded: Input["unrecorded"],
  selection: SelectionContext,
): number[] {
  const due = [...open.values()].filter((each) => needsRecheck(each, selection.webhook, selection));
  if (due.length === 0) return [];
  const busy = new Set(unrecorded.keys().map(({ delivery }) => delivery.id));
  const positions: number[] = [];
  for (const delivery of due.sort(bySequence)) {
    if (positions.length >= MAX_RECHECKED_EVENTS) break;
    if (!busy.has(delivery.id)) positions.push(...positionsOf(delivery));
  }
  return positions;
}

async function readFacts(
  reader: LogReader,
  selection: SelectionContext,
  positions: number[],
): Promise<Input["facts"]> {
  const facts = await Promise.all(positions.map((at) => reader.factsAt(selection, at)));
  return new Map(facts.map((each) => [each.position, each]));
}

async function readToRedeliver(
  store: Store,
  webhook: Webhook,
  { deliveryId: id }: LaneRecord["commands"]["redeliveries"][number],
): Promise<Input["toRedeliver"]> {
  const found = await readDelivery(store, refOf(webhook), id);
  return { id, delivery: found && plainDelivery(found) };
}

async function readNextFailed(
  store: Store,
  webhook: Webhook,
  { after, through }: BulkRedelivery,
): Promise<Delivery[]> {
  const page = await readFailed(store, refOf(webhook), after, through, MAX_FAILED_DELIVERIES);
  return page.map((each) => plainDelivery(each));
}
