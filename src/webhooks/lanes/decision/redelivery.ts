// One more attempt at a single delivery, at its owner's command. Like a test, it goes out even while
// the webhook is paused, and its failure counts towards no limit.
import {
  type Delivery,
  isOpen,
  type Member,
  membersOf,
  plainDelivery,
} from "../../history/delivery.ts";
import { judge } from "../../retry_policy.ts";
import { eventsOf } from "../state/open_delivery.ts";
import { Batch } from "./batch.ts";
import { type Draft, noteSuccessOutsideOrder, recordSuccess } from "./draft.ts";
import type { Outbox } from "./outbox.ts";
import type { Answered, Input, Send } from "./protocol.ts";

/** Redeliveries go one after the other. */
export function planRedelivery(draft: Draft, outbox: Outbox, input: Input): void {
  const { backlog, commands, inFlight } = draft;
  if (commands.redeliveries.length === 0 || !outbox.hasRoom()) return;
  const { deliveryId: id, revision: askedAt } = commands.redeliveries[0]!;
  if (inFlight.has(id)) return;
  const open = backlog.open.get(id);
  if (open) {
    if (outbox.isSendable(open)) outbox.add("redelivery", open, { askedAt });
  } else if (input.toRedeliver?.id !== id || backlog.writes.deliveries.has(id)) {
    // What was read before this decision is for an earlier command, or overtaken by an outcome.
    draft.needsMoreInput = true;
  } else planEnded(draft, outbox, input.toRedeliver.delivery, input.facts, askedAt);
}

/** Sends those of an ended delivery's events that may still go. */
function planEnded(
  draft: Draft,
  outbox: Outbox,
  delivery: Delivery | null,
  facts: Input["facts"],
  askedAt: number,
): void {
  const batch = new Batch(draft.webhook);
  for (const event of (delivery && eventsOf(delivery, facts)) ?? []) {
    if (event.obstacle === null) batch.add(event);
  }
  const { events, bytes } = batch;
  if (delivery === null || events.length === 0) {
    endCommand(draft);
    draft.needsMoreInput = true;
    return;
  }
  // An event that looks expired only by a clock that has jumped keeps the command waiting.
  if (events.some(({ expiresAt }) => expiresAt <= draft.world.now)) return;
  const members = events.map(({ position, sequence }): Member => [position, sequence]);
  const objects = events.map(({ object }) => object);
  outbox.add("redelivery", { ...delivery, objects, bytes }, { askedAt, members, isRepeat: true });
}

export function recordRedelivery(draft: Draft, send: Send, answered: Answered): void {
  const { backlog, commands, webhook } = draft;
  // Its outcome is on disk already, or another node has sent it too.
  if (commands.redeliveries[0]?.revision !== send.askedAt) return;
  endCommand(draft);
  const attempt = { ...answered.attempt, redelivery: true as const };
  const isDelivered = judge(webhook, answered.answer) === "delivered";
  if (isOpen(send.delivery)) {
    const open = backlog.withAttemptCounted(send);
    if (open && isDelivered) recordSuccess(draft, open, attempt);
    else if (open) backlog.saveOpen(open, attempt);
    return;
  }
  if (isDelivered) noteSuccessOutsideOrder(draft);
  // Part of a batch does not make all of it delivered.
  const { status, attemptCount } = send.delivery;
  const delivered = isDelivered ? send.members.length : 0;
  const isWhole = delivered === membersOf(send.delivery).length;
  const ended = plainDelivery(send.delivery, isWhole ? "delivered" : status);
  const delivery = { ...ended, attemptCount: attemptCount + 1 };
  backlog.writes.addChange({ delivery, wasFiled: true, attempt, delivered });
}

function endCommand(draft: Draft): void {
  draft.commands = { ...draft.commands, redeliveries: draft.commands.redeliveries.slice(1) };
}
