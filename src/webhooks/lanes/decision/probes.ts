// In an outage, a webhook whose order is not strict sends one request at a time until one succeeds.
// Probes try different events, so that a few bad ones cannot pose as an outage.
import { afterStartingProbe } from "../state/backoff.ts";
import { type Draft, isUnfinished } from "./draft.ts";
import { Picker } from "./ordering.ts";
import type { Outbox } from "./outbox.ts";
import type { Unread } from "./protocol.ts";

type ProbeMode = "probe" | "spare_probe";

export function planProbe(draft: Draft, outbox: Outbox, mode: ProbeMode, unread: Unread): void {
  if (draft.inFlight.size > 0) return;
  outbox.takeOnlyOne();
  const isSent = probeWithUntried(draft, outbox, mode, unread) ||
    // An unfinished decision is followed by one that may yet find an untried event.
    (mode === "probe" && !isUnfinished(draft) && probeWithLeastFailed(draft, outbox));
  if (isSent) draft.backoff = afterStartingProbe(draft.backoff, mode);
}

function probeWithUntried(draft: Draft, outbox: Outbox, mode: ProbeMode, unread: Unread): boolean {
  const { backlog } = draft;
  const picker = new Picker(draft, outbox, mode);
  picker.planBacklog(backlog.inOrder(), backlog.queue, ({ failures }) => failures === 0);
  picker.planUnread(unread);
  return outbox.sends.length > 0;
}

/** The order may hold back those that have failed least, so the count is raised until one can go. */
function probeWithLeastFailed(draft: Draft, outbox: Outbox): boolean {
  draft.backlog.wakeDormant();
  const open = draft.backlog.inOrder();
  const counts = [...new Set(open.map(({ failures }) => failures))].sort((a, b) => a - b);
  for (const most of counts) {
    new Picker(draft, outbox, "probe").planBacklog(
      open,
      draft.backlog.queue,
      ({ failures }) => failures <= most,
    );
    if (outbox.sends.length > 0) return true;
  }
  return false;
}
