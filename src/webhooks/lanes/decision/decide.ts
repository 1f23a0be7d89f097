import type { Webhook } from "../../webhook.ts";
import { applyCommands } from "../state/apply_commands.ts";
import { hasGivenUpTooMany, isProbe, modeOf } from "../state/backoff.ts";
import { endReplayIfDone } from "../state/cursor.ts";
import { outstandingOf, statusOf } from "../state/lane_record.ts";
import type { LaneState } from "../state/lane_state.ts";
import { type Draft, startDraft } from "./draft.ts";
import { planNextWake } from "./next_wake.ts";
import { recordOutcomes } from "./outcomes.ts";
import { planProbe } from "./plan/probes.ts";
import { Scheduler } from "./plan/scheduler.ts";
import { SendPlan } from "./plan/send_plan.ts";
import type { Decision, Input, Unread, World } from "./protocol.ts";
import { recheckBacklog } from "./recheck.ts";
import { planBulkRedelivery } from "./redelivery/bulk.ts";
import { planSingleRedelivery } from "./redelivery/single.ts";

/**
 * One step of a lane: what to write down, what to send once that is on disk, and when to look
 * again. It does no I/O and changes none of its arguments, so a step whose commit fails is simply
 * forgotten.
 */
export function decide(state: LaneState, webhook: Webhook, input: Input, world: World): Decision {
  // 1. Apply what the owner has asked for since the last step, such as a resume or a replay.
  const before = applyCommands(webhook, state.record);
  const draft = startDraft({ ...state, record: before }, webhook, input, world);

  // 2. Record the outcomes that have come, and take out what was skipped or can no longer go.
  const settled = recordOutcomes(draft, input.unrecorded);
  recheckBacklog(draft, input.facts);

  // 3. Choose the requests: first the owner's redeliveries, then the backlog and new events.
  const plan = new SendPlan(draft, input.quota);
  if (input.planHasWebhooks && !input.stopping) {
    planSingleRedelivery(draft, plan, input);
    planBulkRedelivery(draft, plan, input.failed);
    if (input.unread) planEvents(draft, plan, input.unread);
  }

  // 4. Say where the lane stands, and when it must run again.
  const { backoff, halts, pacing, commands } = draft;
  const backlog = draft.backlog.summary();
  const cursor = endReplayIfDone(draft.cursor, outstandingOf({ backlog }).replayed);
  const { wake, wakeAt } = planNextWake(draft, plan, input, before.wake);
  const record = { cursor, backoff, halts, pacing, commands, backlog, wake };
  const next = draft.backlog.toState(record, draft.inFlight);
  return { state: next, writes: draft.backlog.writes, sends: plan.sends, settled, wakeAt };
}

function planEvents(draft: Draft, plan: SendPlan, unread: Unread): void {
  const { webhook, backoff, world } = draft;
  if (statusOf(webhook, draft) !== "active" || hasGivenUpTooMany(backoff)) return;
  const mode = modeOf(webhook, backoff, world.now);
  if (mode === null || !plan.hasRoom()) return;
  if (isProbe(mode)) return planProbe(draft, plan, mode, unread);
  const scheduler = new Scheduler(draft, plan, mode);
  scheduler.planBacklog(draft.backlog.regular(), draft.backlog.queue);
  scheduler.planNewEvents(unread);
}
