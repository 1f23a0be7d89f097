// In an outage, a webhook whose order is not strict sends one request at a time until one succeeds.
// Probes try different events, so that a few bad ones cannot pose as an outage.
import { afterProbing } from "../state/backoff.ts";
import { type Draft, isUnfinished } from "./draft.ts";
import { takeFromLog } from "./new_events.ts";
import { Picker } from "./ordering.ts";
import type { Planner } from "./planner.ts";
import type { Unread } from "./protocol.ts";

export function planProbe(
  draft: Draft,
  planner: Planner,
  mode: "probe" | "spare_probe",
  unread: Unread,
): void {
  const { backlog } = draft;
  if (draft.inFlight.size > 0) return;
  planner.takeOnlyOne();
  const picker = new Picker(draft, planner, mode);
  picker.takeBacklog(backlog.inOrder(), backlog.queue, ({ failures }) => failures === 0);
  takeFromLog(draft, picker, unread);
  if (mode === "probe") planLeastFailed(draft, planner);
  if (planner.sends.length > 0) draft.backoff = afterProbing(draft.backoff, mode);
}

/** With no new event to try, the failed ones take turns. */
function planLeastFailed(draft: Draft, planner: Planner): void {
  const { backlog } = draft;
  const open = backlog.inOrder();
  const failureCounts = new Set(open.map(({ failures }) => failures));
  for (const most of [...failureCounts].sort((a, b) => a - b)) {
    // The next decision may yet find a new event.
    if (!planner.hasRoom() || isUnfinished(draft)) return;
    new Picker(draft, planner, "probe")
      .takeBacklog(open, backlog.queue, ({ failures }) => failures <= most);
  }
}
