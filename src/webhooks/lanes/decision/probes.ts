// In an outage, a webhook whose order is not strict sends one request at a time until one succeeds.
// Probes try different events, so that a few bad ones cannot pose as an outage.
import { afterStartingProbe } from "../state/backoff.ts";
import type { OpenDelivery } from "../state/open_delivery.ts";
import { type Draft, isUnfinished } from "./draft.ts";
import { Picker } from "./ordering.ts";
import type { Outbox } from "./outbox.ts";
import type { Unread } from "./protocol.ts";

type ProbeMode = "probe" | "spare_probe";

export function planProbe(draft: Draft, outbox: Outbox, mode: ProbeMode, unread: Unread): void {
  if (draft.inFlight.size > 0) return;
  outbox.takeOnlyOne();
  if (mode === "spare_probe") probeWithOldest(draft, outbox, mode, unread);
  else {
    draft.backlog.wakeDormant();
    if (isRefusing(draft)) probeWithNewest(draft, outbox, unread);
    else probeWithOldest(draft, outbox, mode, unread);
    // An unfinished decision is followed by one that may yet find an untried event.
    if (outbox.sends.length === 0 && !isUnfinished(draft)) probeWithLeastFailed(draft, outbox);
  }
  if (outbox.sends.length > 0) draft.backoff = afterStartingProbe(draft.backoff, mode);
}

function isRefusing({ backoff, backlog }: Draft): boolean {
  return backoff.failing.some(([id]) => (backlog.open.get(id)?.refusals ?? 0) > 0);
}

/** Tries the oldest event that is untried. */
function probeWithOldest(draft: Draft, outbox: Outbox, mode: ProbeMode, unread: Unread): void {
  const { backlog } = draft;
  const picker = new Picker(draft, outbox, mode);
  picker.planBacklog(backlog.inOrder(), backlog.queue, ({ failures }) => failures === 0);
  picker.planUnread(unread);
}

/**
 * Refused events often come in a run, as from one bulk change, so this tries the event furthest from
 * them. Numbers follow the log, so all before it must first join the queue.
 */
function probeWithNewest(draft: Draft, outbox: Outbox, unread: Unread): void {
  const picker = new Picker(draft, outbox, "probe");
  picker.queueUnread(unread);
  if (isUnfinished(draft)) return;
  const { queue } = new Picker(draft, outbox, "probe").findFree();
  picker.planBacklog([], queue.reverse());
}

/** Of those that have failed equally, it too takes the oldest, or the newest after refusals. */
function probeWithLeastFailed(draft: Draft, outbox: Outbox): void {
  const { open } = new Picker(draft, outbox, "probe").findFree();
  if (isRefusing(draft)) open.reverse();
  open.sort((a, b) => suspicionOf(a) - suspicionOf(b));
  new Picker(draft, outbox, "probe").planBacklog(open, []);
}

/** A refusal counts twice, because it points at the event and not only at the receiver. */
function suspicionOf({ failures, refusals }: OpenDelivery): number {
  return failures + refusals;
}
