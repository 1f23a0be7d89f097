// In an outage, a webhook whose order is not strict sends one request at a time until one succeeds.
import type { Draft } from "./draft.ts";
import { type Backlog, planInOrder } from "./ordering.ts";
import type { SendPlanner } from "./send_planner.ts";

/** A probe goes at the lane's `retryAt`. A spare one may try a new event before that. */
export function planProbe(draft: Draft, planner: SendPlanner, backlog: Backlog): void {
  const { record, world } = draft;
  const isDue = (record.retryAt ?? 0) <= world.now;
  if (draft.inFlight.size > 0 || (!isDue && record.spareProbes === 0)) return;
  planner.goOneAtATime({ advancesSchedule: isDue });
  planInOrder(draft, planner, backlog, ({ failures }) => failures === 0);
  if (isDue) planLeastFailed(draft, planner, backlog);
  if (draft.sends.length > 0) record.spareProbes = isDue ? 0 : record.spareProbes - 1;
}

/** With no new event to try, the failed ones take turns, so a few bad ones cannot pose as an outage. */
function planLeastFailed(draft: Draft, planner: SendPlanner, { open }: Backlog): void {
  const failureCounts = new Set(open.map(({ failures }) => failures));
  for (const most of [...failureCounts].sort((a, b) => a - b)) {
    if (draft.sends.length > 0 || draft.unfinished) return;
    const numbered = { open, queue: draft.queue, ahead: null };
    planInOrder(draft, planner, numbered, ({ failures }) => failures <= most);
  }
}
