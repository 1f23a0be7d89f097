// Chooses the one request that a lane makes in an outage (see `state/circuit_breaker.ts`). Probes
// try different events, so that a few bad ones cannot pose as an outage.
import type { ProbeMode } from "../../state/backoff.ts";
import { afterStartingProbe } from "../../state/circuit_breaker.ts";
import type { OpenDelivery } from "../../state/open_delivery.ts";
import { type Draft, isUnfinished } from "../draft.ts";
import type { Unread } from "../protocol.ts";
import { unblocked } from "./ordering.ts";
import { Scheduler } from "./scheduler.ts";
import type { SendPlan } from "./send_plan.ts";

export function planProbe(draft: Draft, plan: SendPlan, mode: ProbeMode, unread: Unread): void {
  if (draft.inFlight.size > 0) return;
  plan.limitToOne();
  const isEarly = mode === "early_probe";
  if (isEarly) tryOldestUntried(draft, plan, mode, unread);
  else {
    draft.backlog.includeDormant();
    if (isRefusing(draft)) tryNewestUntried(draft, plan, unread);
    else tryOldestUntried(draft, plan, mode, unread);
    // After an unfinished decision, the next one may still find an untried event.
    if (plan.sends.length === 0 && !isUnfinished(draft)) tryLeastFailed(draft, plan);
  }
  if (plan.sends.length > 0) draft.backoff = afterStartingProbe(draft.backoff, isEarly);
}

/** Whether the receiver has refused any of the deliveries that began the outage. */
function isRefusing({ backoff, backlog }: Draft): boolean {
  return backoff.failing.some(([id]) => (backlog.find(id)?.refusals ?? 0) > 0);
}

function tryOldestUntried(draft: Draft, plan: SendPlan, mode: ProbeMode, unread: Unread): void {
  const scheduler = new Scheduler(draft, plan, mode);
  scheduler.planBacklog(draft.backlog.regular(), draft.backlog.queue, { onlyUntried: true });
  scheduler.planNewEvents(unread);
}

/**
 * Refused events often come in a run, as from one bulk change, so this tries the event furthest
 * from them. Sequence numbers follow the log, so all the events before it must first join the
 * queue.
 */
function tryNewestUntried(draft: Draft, plan: SendPlan, unread: Unread): void {
  const scheduler = new Scheduler(draft, plan, "probe");
  scheduler.planNewEvents(unread, { onlyQueue: true });
  if (!isUnfinished(draft)) scheduler.planBacklog([], unblocked(draft).queue.reverse());
}

/**
 * Among those that have failed equally often, it takes the oldest, or the newest after refusals.
 */
function tryLeastFailed(draft: Draft, plan: SendPlan): void {
  const { open } = unblocked(draft);
  if (isRefusing(draft)) open.reverse();
  open.sort((a, b) => suspicionOf(a) - suspicionOf(b));
  new Scheduler(draft, plan, "probe").planBacklog(open, []);
}

/** A refusal counts twice, because it points at the event and not only at the receiver. */
function suspicionOf({ failures, refusals }: OpenDelivery): number {
  return failures + refusals;
}
