// Counts the events that a webhook will really get: those that it selects and that are not erased.
import type { EventTypes } from "../../events/catalog/event_type.ts";
import type { KindQuery } from "../../events/log/log_index.ts";
import { blockAt } from "../../events/log/summary.ts";
import type { WebhookId } from "../../platform/ids.ts";
import { type Delivery, isToBeReopened, membersOf, positionsOf } from "../history/delivery.ts";
import { readFailed } from "../history/delivery_store.ts";
import { isCancelled } from "../lanes/state/cursor.ts";
import { type BulkRedelivery, type LaneRecord, outstandingOf } from "../lanes/state/lane_record.ts";
import { readRows, readState } from "../lanes/store/rows.ts";
import { matchedTypes, selects } from "../selection.ts";
import { refOf, type Span, type Webhook } from "../webhook.ts";
import type { WebhookParts } from "./parts.ts";
import type { WebhookWithLane } from "./registry.ts";

type Parts = Pick<WebhookParts, "store" | "clock" | "eventLog" | "catalog">;

const MAX_COUNTED = 10_000;
/**
 * Bounds one count, in the log index's units of work. That covers a million events with 50 kinds in
 * each block, or 12,000 in blocks with too many kinds for a summary.
 */
const MAX_WORK = 50_000;
const FAILED_PER_READ = 200;
const MAX_MEMOS = 10_000;

export interface Count {
  count: number;
  /** False when there may be more. */
  isExact: boolean;
}

/** How many events of a span the webhook selects, counted as far as the position `through`. */
interface Tally {
  count: number;
  through: number;
}

/** The log's index matches channels separately from `isWanted`, so the query must name them. */
function queryOf(webhook: Webhook, types: EventTypes): KindQuery {
  return { isWanted: (kind) => selects(webhook, kind, types), channels: webhook.channels };
}

/**
 * Counts the events of a span that the webhook selects. With a finite `most`, it stops once the
 * count passes that or the work passes `MAX_WORK`, and `through` says how far it got.
 */
export async function countSelected(
  { eventLog, catalog }: Parts,
  webhook: Webhook,
  { after, through }: Span,
  most = Infinity,
): Promise<Tally> {
  if (most < 0) return { count: 0, through: after };
  const { orgId } = webhook;
  const types = await catalog.of(orgId);
  const stretch = { orgId, first: after + 1, last: through };
  let [count, work] = [0, 0];
  for await (const block of eventLog.index.selectUnerased(stretch, queryOf(webhook, types))) {
    count += block.positions.length;
    work += block.work;
    if (count > most || (most !== Infinity && work > MAX_WORK)) {
      return { count, through: block.last };
    }
  }
  return { count, through: Math.max(after, through) };
}

/** The last count of a webhook's waiting events, which is reused until `version` changes. */
interface Memo {
  /** Changes with the webhook's revision, the lane's view of it, and the types hidden from it. */
  version: string;
  /** True once the whole backlog was selected. Events that join it later are selected too. */
  isBacklogWanted: boolean;
  /** Each unread span's tally, by the span's `after`, so that a stalled backlog is counted once. */
  tallies: Map<number, Tally>;
}

const memos = new Map<WebhookId, Memo>();

async function memoOf({ catalog }: Parts, { webhook, seen }: WebhookWithLane): Promise<Memo> {
  const { hidden } = matchedTypes(webhook, await catalog.of(webhook.orgId));
  const version = `${seen} ${webhook.revision} ${hidden}`;
  let memo = memos.get(webhook.id);
  if (memo?.version !== version) {
    if (memos.size >= MAX_MEMOS) memos.clear();
    memos.set(webhook.id, memo = { version, isBacklogWanted: false, tallies: new Map() });
  }
  return memo;
}

/**
 * Counts the events that are open, queued or due for a bulk redelivery, and those in `unread` that
 * the webhook selects.
 */
export async function countWaiting(
  parts: Parts,
  current: WebhookWithLane,
  unread: Span[],
): Promise<Count> {
  const { webhook, lane } = current;
  const memo = await memoOf(parts, current);
  const held = await countBacklog(parts, current, memo);
  const failed = await countFailed(
    parts,
    webhook,
    lane.commands.bulkRedeliveries,
    MAX_COUNTED + 1,
  );
  let total = held + failed.events;
  let isComplete = true;
  const tallies = new Map<number, Tally>();
  for (const { after, through } of unread) {
    const earlier = memo.tallies.get(after);
    const known = earlier && earlier.through <= through ? earlier : { count: 0, through: after };
    total += known.count;
    const rest = { after: known.through, through };
    const added = await countSelected(parts, webhook, rest, MAX_COUNTED - total);
    total += added.count;
    tallies.set(after, { count: known.count + added.count, through: added.through });
    isComplete = added.through >= through;
    if (!isComplete) break;
  }
  memo.tallies = tallies;
  const count = Math.max(0, Math.min(total, MAX_COUNTED));
  return { count, isExact: isComplete && total <= MAX_COUNTED };
}

/**
 * Counts the open and queued events that no change, erasure or cancelled replay has ruled out. The
 * lane may be taking those out meanwhile, so they cannot be subtracted from its record's total.
 */
async function countBacklog(
  parts: Parts,
  { webhook, lane }: WebhookWithLane,
  memo: Memo,
): Promise<number> {
  if (!lane.backlog.hasRows) memo.isBacklogWanted = true;
  if (memo.isBacklogWanted) return heldBy(lane);
  const { open, queue } = await readState(parts.store, parts.eventLog, webhook, lane);
  const queued = queue.filter((event) => !isCancelled(event, lane.cursor));
  // An event that is on the move may be read twice, and one that is newer is counted as unread.
  const bySequence = new Map(queued.map(({ sequence, position }) => [sequence, position]));
  for (const [position, sequence] of open.values().flatMap(membersOf)) {
    bySequence.set(sequence, position);
  }
  const positions = [...bySequence].flatMap(([sequence, position]) =>
    sequence <= lane.cursor.sequence ? [position] : []
  );
  const types = await parts.catalog.of(webhook.orgId);
  const selected = await selectedAmong(parts, webhook, types, positions);
  const count = positions.filter((position) => selected.has(position)).length;
  if (count < positions.length || queued.length < queue.length) return count;

  // None is left to take out, so the record's total is right by now. It misses no event on the move.
  memo.isBacklogWanted = true;
  const latest = (await readRows(parts.store, refOf(webhook)))?.record.value ?? lane;
  return heldBy(latest) - (latest.cursor.sequence - lane.cursor.sequence);
}

function heldBy(lane: LaneRecord): number {
  return outstandingOf(lane).count + lane.backlog.reopened;
}

/**
 * Counts the failed deliveries that these bulk redeliveries will send, and the events in them. It
 * may stop once it has counted `most` events.
 */
export async function countFailed(
  parts: Parts,
  webhook: Webhook,
  ranges: readonly BulkRedelivery[],
  most = Infinity,
): Promise<{ deliveries: number; events: number }> {
  const { store, clock, catalog } = parts;
  const total = { deliveries: 0, events: 0 };
  if (ranges.length === 0) return total;
  const types = await catalog.of(webhook.orgId);
  const bounds = ranges.flatMap(({ after, through }) => [after, through]).sort();
  const isInRange = (delivery: Delivery): boolean =>
    ranges.some(({ period, after, through }) =>
      delivery.id > after && delivery.id <= through && isToBeReopened(delivery, period, clock.now())
    );
  let after = bounds[0]!;
  while (total.events < most) {
    const page = await readFailed(store, refOf(webhook), after, bounds.at(-1)!, FAILED_PER_READ);
    if (page.length === 0) return total;
    after = page.at(-1)!.id;
    const due = page.filter(isInRange).map(positionsOf);
    const wanted = await selectedAmong(parts, webhook, types, due.flat());
    for (const positions of due) {
      const events = positions.filter((position) => wanted.has(position)).length;
      total.events += events;
      if (events > 0) total.deliveries++;
    }
  }
  return total;
}

/** Finds which of `positions` the webhook selects. The result may include others between them. */
async function selectedAmong(
  { eventLog }: Parts,
  webhook: Webhook,
  types: EventTypes,
  positions: number[],
): Promise<Set<number>> {
  const selected = new Set<number>();
  for (const group of Map.groupBy(positions, blockAt).values()) {
    const stretch = { orgId: webhook.orgId, first: Math.min(...group), last: Math.max(...group) };
    const blocks = eventLog.index.selectUnerased(stretch, queryOf(webhook, types));
    for await (const block of blocks) block.positions.forEach((each) => selected.add(each));
  }
  return selected;
}
