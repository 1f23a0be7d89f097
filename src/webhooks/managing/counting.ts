// How many events a webhook will really get: those that it has chosen and may see, unless erased.
import type { EventTypes } from "../../events/catalog/event_type.ts";
import type { KindQuery } from "../../events/log/log_index.ts";
import { blockAt } from "../../events/log/summary.ts";
import type { WebhookId } from "../../platform/ids.ts";
import { type Delivery, isToBeReopened, membersOf } from "../history/delivery.ts";
import { readFailed } from "../history/delivery_store.ts";
import { isCancelled } from "../lanes/state/cursor.ts";
import { readQueue } from "../lanes/store/rows.ts";
import type { WebhookParts } from "./parts.ts";
import type { WebhookWithLane } from "./registry.ts";
import { matchedTypes, selects } from "../selection.ts";
import { refOf, type Span, type Webhook } from "../webhook.ts";
import { type BulkRedelivery, outstandingOf } from "../lanes/state/lane_record.ts";

type Parts = Pick<WebhookParts, "store" | "clock" | "eventLog" | "catalog">;

const MAX_COUNTED = 10_000;
/**
 * Bounds one count, in the log index's units of work. That covers a million events with 50 kinds in
 * each block, or 12,000 in blocks with too many kinds for a summary.
 */
const MAX_WORK = 50_000;
const FAILED_PER_READ = 200;
const MAX_REMEMBERED = 10_000;

export interface Count {
  count: number;
  /** False when there may be more. */
  isExact: boolean;
}

/** How many of the events in a span the webhook wants, up to the position `through`. */
interface Tally {
  count: number;
  through: number;
}

/** The log's summaries keep channels apart from kinds, so a webhook's channels must be named here. */
function queryOf(webhook: Webhook, types: EventTypes): KindQuery {
  return { isWanted: (kind) => selects(webhook, kind, types), channels: webhook.channels };
}

/** Counts the events of a span that the webhook wants. Given `most`, it may stop before the end. */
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

/** What the last count of a webhook's waiting events found. It holds until its settings change. */
interface Memo {
  settings: string;
  /** Whether the webhook wanted all of its queue. It then wants all that joins the queue, too. */
  isQueueWanted: boolean;
  /** By the position after which each span starts, so that a standing backlog is counted once. */
  tallies: Map<number, Tally>;
}

const memos = new Map<WebhookId, Memo>();

async function memoOf({ catalog }: Parts, { webhook, seen }: WebhookWithLane): Promise<Memo> {
  const { hidden } = matchedTypes(webhook, await catalog.of(webhook.orgId));
  const settings = `${seen} ${webhook.revision} ${hidden}`;
  let memo = memos.get(webhook.id);
  if (memo?.settings !== settings) {
    if (memos.size >= MAX_REMEMBERED) memos.clear();
    memos.set(webhook.id, memo = { settings, isQueueWanted: false, tallies: new Map() });
  }
  return memo;
}

/** The events that are in flight, held or to be sent again, and those of `unread` that it wants. */
export async function countWaiting(
  parts: Parts,
  found: WebhookWithLane,
  unread: Span[],
): Promise<Count> {
  const { webhook, lane } = found;
  const memo = await memoOf(parts, found);
  const unwanted = lane.backlog.hasRows && !memo.isQueueWanted
    ? await countUnwanted(parts, found)
    : 0;
  if (unwanted === 0) memo.isQueueWanted = true;
  const failed = await countFailed(
    parts,
    webhook,
    lane.commands.bulkRedeliveries,
    MAX_COUNTED + 1,
  );
  let total = Math.max(0, outstandingOf(lane).count - unwanted) + lane.backlog.reopened +
    failed.events;
  let isWhole = true;
  const tallies = new Map<number, Tally>();
  for (const { after, through } of unread) {
    const earlier = memo.tallies.get(after);
    const known = earlier && earlier.through <= through ? earlier : { count: 0, through: after };
    total += known.count;
    const rest = { after: known.through, through };
    const added = await countSelected(parts, webhook, rest, MAX_COUNTED - total);
    total += added.count;
    tallies.set(after, { count: known.count + added.count, through: added.through });
    isWhole = added.through >= through;
    if (!isWhole) break;
  }
  memo.tallies = tallies;
  return { count: Math.min(total, MAX_COUNTED), isExact: isWhole && total <= MAX_COUNTED };
}

/** Queued events that a change, an erasure or a cancelled replay has since ruled out. */
async function countUnwanted(parts: Parts, { webhook, lane }: WebhookWithLane): Promise<number> {
  const types = await parts.catalog.of(webhook.orgId);
  const queue = await readQueue(parts.store, refOf(webhook));
  const wanted = await selectedAmong(parts, webhook, types, queue.map(({ position }) => position));
  return queue.filter((event) => !wanted.has(event.position) || isCancelled(event, lane.cursor))
    .length;
}

/**
 * The failed deliveries in any of the ranges that can be sent again, and the events that they will
 * carry. It may stop once it has found `most` events.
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
  const isAsked = (delivery: Delivery): boolean =>
    ranges.some(({ period, after, through }) =>
      delivery.id > after && delivery.id <= through && isToBeReopened(delivery, period, clock.now())
    );
  for (let after = bounds[0]!; total.events < most;) {
    const page = await readFailed(store, refOf(webhook), after, bounds.at(-1)!, FAILED_PER_READ);
    if (page.length === 0) return total;
    after = page.at(-1)!.id;
    const due = page.filter(isAsked)
      .map((delivery) => membersOf(delivery).map(([position]) => position));
    const wanted = await selectedAmong(parts, webhook, types, due.flat());
    for (const positions of due) {
      const { length } = positions.filter((position) => wanted.has(position));
      total.events += length;
      total.deliveries += Number(length > 0);
    }
  }
  return total;
}

/** Those of `positions` that the webhook wants, and perhaps others that lie between them. */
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
