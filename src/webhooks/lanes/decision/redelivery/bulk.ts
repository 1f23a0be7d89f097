// `redeliver-failed` sends again all that was given up in a period. It "reopens" those deliveries a
// few at a time. They do not wait for regular deliveries, go out even while the webhook is paused,
// and their failures do not count against it.
import { type Delivery, isToBeReopened } from "../../../history/delivery.ts";
import type { Webhook } from "../../../webhook.ts";
import { withOwnRetry } from "../../state/delivery_retry.ts";
import type { LaneRecord } from "../../state/lane_record.ts";
import { type OpenDelivery, UNTRIED } from "../../state/open_delivery.ts";
import { windowOf } from "../../state/pacing.ts";
import type { Draft } from "../draft.ts";
import { endAsDelivered } from "../endings.ts";
import { Scheduler } from "../plan/scheduler.ts";
import type { SendPlan } from "../plan/send_plan.ts";
import type { Input, Judged, Send } from "../protocol.ts";

/**
 * Each reopened delivery is retried by itself. This keeps a long outage to a few hundred requests.
 */
const MAX_TRIED_AT_ONCE = 32;

/** How many more failed deliveries may be reopened now. */
export function roomToReopen(
  webhook: Webhook,
  { pacing }: Pick<LaneRecord, "pacing">,
  open: Iterable<OpenDelivery>,
): number {
  const reopened = [...open].filter(({ reopened }) => reopened);
  // In order by object, only the first of each object makes requests.
  const tried = webhook.order === "object"
    ? new Set(reopened.map(({ id, objects }) => objects[0] ?? id)).size
    : reopened.length;
  return Math.min(windowOf(webhook, pacing) - reopened.length, MAX_TRIED_AT_ONCE - tried);
}

/** Reopens as many as there is room for, and sends those that are due, in the webhook's order. */
export function planBulkRedelivery(draft: Draft, plan: SendPlan, failed: Input["failed"]): void {
  const isAsked = draft.commands.bulkRedeliveries.length > 0;
  const room = isAsked ? roomToReopen(draft.webhook, draft, draft.backlog.deliveries()) : 0;
  if (room > 0 && failed === null) draft.needsMoreInput = true;
  else if (room > 0) reopen(draft, failed!, room);
  const reopened = draft.backlog.reopened();
  if (reopened.length > 0) new Scheduler(draft, plan, "bulk_redelivery").planBacklog(reopened, []);
}

/** Takes the first command further by a page of failed deliveries. An empty page ends it. */
function reopen(draft: Draft, page: Delivery[], room: number): void {
  const { backlog, commands, inFlight, webhook: { order }, world } = draft;
  const [first, ...later] = commands.bulkRedeliveries;
  let { after } = first!;
  for (const delivery of page) {
    const isBusy = inFlight.has(delivery.id) || backlog.writes.deliveries.has(delivery.id);
    if (room === 0 || isBusy || backlog.writes.isFull) break;
    after = delivery.id;
    if (!isToBeReopened(delivery, first!.period, world.steadyNow)) continue;
    room--;
    // It is saved unchecked, so a recheck fills in its objects and size before it is sent.
    const open = { ...delivery, ...UNTRIED, objects: [], order, filed: true, reopened: true };
    backlog.saveOpen({ ...open, status: "pending" });
  }
  const bulkRedeliveries = page.length === 0 ? later : [{ ...first!, after }, ...later];
  draft.commands = { ...commands, bulkRedeliveries };
  // A delivery that is in flight for a single redelivery stops the page, until its outcome comes.
  const isStuck = page.length > 0 && inFlight.has(page[0]!.id);
  if (!isStuck) draft.needsMoreInput = true;
}

/** A reopened delivery is retried while the receiver is unavailable, and given up at a refusal. */
export function recordReopened(draft: Draft, send: Send, judged: Judged): void {
  const { backlog, backoff, webhook, world } = draft;
  const delivery = backlog.withAttemptCounted(send);
  if (delivery === null) return;
  const attempt = { ...judged.attempt, redelivery: true as const };
  const { answer, verdict } = judged;
  if (verdict === "delivered") return endAsDelivered(draft, delivery, attempt);
  if (send.revision < backoff.resetRevision) return void backlog.saveOpen(delivery, attempt);
  if (verdict !== "unavailable") return backlog.saveEnded(delivery, "failed", attempt);
  backlog.saveOpen(withOwnRetry(delivery, { webhook, answer, ...world }), attempt);
}
