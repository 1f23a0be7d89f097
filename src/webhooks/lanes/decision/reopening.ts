// `redeliver-failed` opens deliveries again that were given up. They are outside the order, go out
// even while the webhook is paused, and their failures do not count against it.
import { type Delivery, isToBeReopened } from "../../history/delivery.ts";
import { judge } from "../../retry_policy.ts";
import type { Webhook } from "../../webhook.ts";
import type { LaneRecord } from "../state/lane_record.ts";
import { UNTRIED, withOwnRetry } from "../state/open_delivery.ts";
import { windowOf } from "../state/pacing.ts";
import { type Draft, recordSuccess } from "./draft.ts";
import { Picker } from "./ordering.ts";
import type { Outbox } from "./outbox.ts";
import type { Answered, Input, LaneState, Send } from "./protocol.ts";

/** Each is retried by itself, so this keeps two days of outage to a few hundred requests. */
const MAX_TRIED_AT_ONCE = 32;

/** How many more failed deliveries may be opened again. */
export function roomToReopen(
  webhook: Webhook,
  { commands, pacing }: Pick<LaneRecord, "commands" | "pacing">,
  open: LaneState["open"],
): number {
  if (commands.failedRedeliveries.length === 0) return 0;
  const reopened = [...open.values()].filter(({ reopened }) => reopened);
  // Those that wait behind another of their object make no requests.
  const tried = webhook.order === "object"
    ? new Set(reopened.map(({ id, objects }) => objects[0] ?? id)).size
    : reopened.length;
  return Math.min(windowOf(webhook, pacing) - reopened.length, MAX_TRIED_AT_ONCE - tried);
}

/** Reopened deliveries keep their order among themselves, and wait for no others. */
export function planReopened(draft: Draft, outbox: Outbox, failed: Input["failed"]): void {
  const room = roomToReopen(draft.webhook, draft, draft.backlog.open);
  if (room > 0 && failed === null) draft.needsMoreInput = true;
  else if (room > 0) reopen(draft, failed!, room);
  const reopened = draft.backlog.reopened();
  if (reopened.length > 0) new Picker(draft, outbox, "reopened").planBacklog(reopened, []);
}

/** Goes through a page of failed deliveries for the first command. An empty page ends that command. */
function reopen(draft: Draft, page: Delivery[], room: number): void {
  const { backlog, commands, inFlight, webhook: { order }, world } = draft;
  const [first, ...later] = commands.failedRedeliveries;
  let { after } = first!;
  for (const delivery of page) {
    const isBusy = inFlight.has(delivery.id) || backlog.writes.deliveries.has(delivery.id);
    if (room === 0 || isBusy || backlog.writes.isFull) break;
    after = delivery.id;
    if (!isToBeReopened(delivery, first!.period, world.steadyNow)) continue;
    room--;
    // It is saved unchecked, so a review fills in its objects and size before it is sent.
    const open = { ...delivery, ...UNTRIED, objects: [], order, filed: true, reopened: true };
    backlog.saveOpen({ ...open, status: "pending" });
  }
  const failedRedeliveries = page.length === 0 ? later : [{ ...first!, after }, ...later];
  draft.commands = { ...commands, failedRedeliveries };
  if (page.length === 0 || !inFlight.has(page[0]!.id)) draft.needsMoreInput = true;
}

/** A reopened delivery is retried while the receiver is unavailable, and given up at a refusal. */
export function recordReopened(draft: Draft, send: Send, answered: Answered): void {
  const { backlog, backoff, webhook, world } = draft;
  const delivery = backlog.withAttemptCounted(send);
  if (delivery === null) return;
  const attempt = { ...answered.attempt, redelivery: true as const };
  const verdict = judge(webhook, answered.answer);
  if (verdict === "delivered") return recordSuccess(draft, delivery, attempt);
  if (send.revision < backoff.freshSince) return void backlog.saveOpen(delivery, attempt);
  if (verdict !== "unavailable") return backlog.saveEnded(delivery, "failed", attempt);
  backlog.saveOpen(withOwnRetry(delivery, { webhook, answer: answered.answer, ...world }), attempt);
}
