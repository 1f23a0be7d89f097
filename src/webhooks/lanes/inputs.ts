import type { Store } from "../../platform/store/store.ts";
import { type Delivery, membersOf, plainDelivery } from "../history/delivery.ts";
import { readDelivery, readFailed } from "../history/delivery_store.ts";
import { refOf } from "../webhook.ts";
import type { LogReader } from "./log_reader.ts";
import type { SelectionContext } from "./event_facts.ts";
import { nextSpan } from "./state/cursor.ts";
import type { Input, LaneState } from "./decision/protocol.ts";
import { roomToReopen } from "./decision/reopening.ts";
import { obey } from "./state/obey.ts";
import { needsReview } from "./decision/review.ts";
import { statusOf } from "./state/lane_record.ts";
import { bySequence } from "./state/open_delivery.ts";
import { windowOf } from "./state/pacing.ts";

/** A larger review is spread over several decisions. */
const EVENTS_PER_REVIEW = 200;
const FAILED_PER_READ = 100;
const MAX_WANTED = 1000;
const NO_FACTS: Input["facts"] = new Map();

type StoredInputs = Pick<Input, "unread" | "facts" | "toRedeliver" | "failed">;

/** Reads all that the next decision may need, so that the decision itself reads nothing. */
export async function readInputs(
  store: Store,
  reader: LogReader,
  selection: SelectionContext,
  { record: stored, open }: LaneState,
  inFlight: Input["inFlight"],
): Promise<StoredInputs> {
  const { webhook } = selection;
  const record = obey(webhook, stored);
  const { commands } = record;
  const inputs: StoredInputs = { unread: null, facts: NO_FACTS, toRedeliver: null, failed: null };
  const positions = positionsToReview(open, inFlight, selection);

  const id = commands.redeliveries[0]?.deliveryId;
  if (id !== undefined && !open.has(id)) {
    const found = await readDelivery(store, refOf(webhook), id);
    inputs.toRedeliver = { id, delivery: found && plainDelivery(found) };
    if (found) positions.push(...positionsOf(found));
  }
  if (roomToReopen(webhook, record, open) > 0) {
    const { after, through } = commands.failedRedeliveries[0]!;
    const failed = await readFailed(store, refOf(webhook), after, through, FAILED_PER_READ);
    inputs.failed = failed.map((each) => plainDelivery(each));
  }
  if (positions.length > 0) {
    const facts = await Promise.all(positions.map((at) => reader.factsAt(selection, at)));
    inputs.facts = new Map(facts.map((each) => [each.position, each]));
  }
  if (statusOf(webhook, record) === "active") {
    const wanted = Math.min(webhook.batchSize * windowOf(webhook, record.pacing), MAX_WANTED);
    inputs.unread = await reader.read(selection, nextSpan(record.cursor), wanted);
  }
  return inputs;
}

/** The events of the oldest deliveries that need a review and are not in flight. */
function positionsToReview(
  open: LaneState["open"],
  inFlight: Input["inFlight"],
  { webhook, steadyNow }: SelectionContext,
): number[] {
  const inDoubt = [...open.values()].filter((each) =>
    needsReview(each, webhook.revision, steadyNow)
  );
  if (inDoubt.length === 0) return [];
  const busy = new Set(inFlight.keys().map(({ delivery }) => delivery.id));
  const positions: number[] = [];
  for (const delivery of inDoubt.sort(bySequence)) {
    if (positions.length >= EVENTS_PER_REVIEW) break;
    if (!busy.has(delivery.id)) positions.push(...positionsOf(delivery));
  }
  return positions;
}

function positionsOf(delivery: Delivery): number[] {
  return membersOf(delivery).map(([position]) => position);
}
