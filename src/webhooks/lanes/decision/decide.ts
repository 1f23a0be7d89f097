import { isBeyondSchedule, MAX_GIVEN_UP } from "../../retry_policy.ts";
import type { Webhook } from "../../webhook.ts";
import { Draft } from "./draft.ts";
import { haltIfAllAreRefused } from "./backoff.ts";
import { recordOutcome } from "./outcomes.ts";
import type { Decision, Input, Send, World } from "./protocol.ts";
import { planReopened, redeliverOne, reopenFailed } from "./redeliveries.ts";
import { obey } from "./obey.ts";
import { dropFromQueue, reviewOpen, skipAsAsked } from "./review.ts";
import { planNextWake } from "./next_wake.ts";
import { SendPlanner } from "./send_planner.ts";
import type { LaneState } from "./state.ts";
import { summariseBacklog } from "./summary.ts";
import { isOutage, statusOf } from "./lane_record.ts";
import { backlogOf, planParallel, planStrict } from "./ordering.ts";
import { planProbe } from "./probes.ts";

/**
 * One step of a lane: what to write down, what to send once that is on disk, and when to look again.
 * It does no I/O and changes none of its arguments, so a step whose commit fails is simply forgotten.
 */
export function decide(state: LaneState, webhook: Webhook, input: Input, world: World): Decision {
  // Take over what the owner has asked for since the last step, such as a resume or a replay.
  const draft = new Draft({ ...state, record: obey(webhook, state.record) }, webhook, world);
  if (input.announced === draft.record.unannounced?.key) draft.record.unannounced = null;
  // A retry that was set while the clock was wrongly ahead is due now.
  if (isBeyondSchedule(draft.record.retryAt ?? 0, world.now)) draft.record.retryAt = null;

  // Record the outcomes that have come. Those that do not fit this commit count as still in flight.
  const settled: Send[] = [];
  for (const [send, outcome] of input.inFlight) {
    if (outcome !== null && draft.hasRoomOrDefer()) {
      recordOutcome(draft, send, outcome);
      settled.push(send);
    } else draft.inFlight.set(send.delivery.id, send);
  }
  haltIfAllAreRefused(draft);

  // Take out what has been skipped, has expired or is no longer wanted.
  skipAsAsked(draft);
  reviewOpen(draft, input.facts);
  dropFromQueue(draft);

  // Choose the requests: first the owner's redeliveries, then the backlog and new events.
  const planner = new SendPlanner(draft, input);
  if (input.planHasWebhooks && !input.stopping) {
    reopenFailed(draft, input.failed);
    redeliverOne(draft, planner, input);
    planReopened(draft, planner);
    planBacklog(draft, planner, input.ahead);
  }

  // Say where the lane stands, and when it must run again.
  summariseBacklog(draft);
  const wakeAt = planNextWake(draft, input, planner.pacedUntil);
  const { record, open, queue, writes, sends } = draft;
  return { state: { record, open, queue }, writes, sends, settled, wakeAt };
}

function planBacklog(draft: Draft, planner: SendPlanner, ahead: Input["ahead"]): void {
  const { webhook, record } = draft;
  if (statusOf(webhook, record) !== "active" || record.givenUp >= MAX_GIVEN_UP) return;
  if (ahead === null) return draft.decideAgain();
  const backlog = backlogOf(draft, ahead);
  if (webhook.order === "strict") planStrict(draft, planner, backlog);
  else if (isOutage(record)) planProbe(draft, planner, backlog);
  else planParallel(draft, planner, backlog);
}
