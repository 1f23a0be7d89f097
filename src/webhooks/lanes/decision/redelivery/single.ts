// One more attempt at a single delivery, at its owner's command. Like a test, it goes out even
// while the webhook is paused, and its failure counts towards no limit.
import {
  type Delivery,
  isOpen,
  type Member,
  membersOf,
  plainDelivery,
} from "../../../history/delivery.ts";
import { eventsOf } from "../../state/open_delivery.ts";
import type { Draft } from "../draft.ts";
import { endAsDelivered, noteRedeliverySuccess } from "../endings.ts";
import { mayHaveExpired } from "../expiry.ts";
import { Batch } from "../plan/batch.ts";
import type { SendPlan } from "../plan/send_plan.ts";
import type { Input, Judged, Send } from "../protocol.ts";

/** Only the first command is looked at, so single redeliveries go one after the other. */
export function planSingleRedelivery(draft: Draft, plan: SendPlan, input: Input): void {
  const { backlog, commands, inFlight } = draft;
  if (commands.redeliveries.length === 0 || !plan.hasRoom()) return;
  const { deliveryId: id, revision: commandRevision } = commands.redeliveries[0]!;
  if (inFlight.has(id)) return;
  const open = backlog.find(id);
  if (open) {
    if (plan.isSendable(open)) plan.add("single_redelivery", open, { commandRevision });
  } else if (input.toRedeliver?.id !== id || backlog.writes.deliveries.has(id)) {
    // The delivery that was read is that of an earlier command, or this decision has changed it.
    draft.needsMoreInput = true;
  } else planEnded(draft, plan, input.toRedeliver.delivery, input.facts, commandRevision);
}

/** Sends those of an ended delivery's events that may still go. */
function planEnded(
  draft: Draft,
  plan: SendPlan,
  delivery: Delivery | null,
  facts: Input["facts"],
  commandRevision: number,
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
  if (events.some((event) => mayHaveExpired(event, draft.world))) return;
  const members = events.map(({ position, sequence }): Member => [position, sequence]);
  const objects = events.map(({ object }) => object);
  plan.add("single_redelivery", { ...delivery, objects, bytes }, {
    commandRevision,
    members,
    isRepeat: true,
  });
}

export function recordSingleRedelivery(draft: Draft, send: Send, judged: Judged): void {
  const { backlog, commands } = draft;
  // The command is gone if this outcome is on disk already, or another node has carried it out.
  if (commands.redeliveries[0]?.revision !== send.commandRevision) return;
  endCommand(draft);
  const attempt = { ...judged.attempt, redelivery: true as const };
  const isDelivered = judged.verdict === "delivered";
  if (isOpen(send.delivery)) {
    const open = backlog.withAttemptCounted(send);
    if (open && isDelivered) endAsDelivered(draft, open, attempt);
    else if (open) backlog.saveOpen(open, attempt);
    return;
  }
  if (isDelivered) noteRedeliverySuccess(draft);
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
