import type { Webhook } from "../../webhook.ts";
import { hasGivenUpTooMany, modeOf } from "../state/backoff.ts";
import { endReplayIfDone } from "../state/cursor.ts";
import { outstandingOf, statusOf } from "../state/lane_record.ts";
import { setAside } from "./dormant.ts";
import { type Draft, startDraft } from "./draft.ts";
import { planNextWake } from "./next_wake.ts";
import { Picker } from "./ordering.ts";
import { recordOutcomes } from "./outcomes.ts";
import { Outbox } from "./outbox.ts";
import { planProbe } from "./probes.ts";
import type { Decision, Input, LaneState, Unread, World } from "./protocol.ts";
import { planRedelivery } from "./redelivery.ts";
import { planReopened } from "./reopening.ts";
import { reviewBacklog } from "./review.ts";
import { obey } from "../state/obey.ts";

/**
 * One step of a lane: what to write down, what to send once that is on disk, and when to look again.
 * It does no I/O and changes none of its arguments, so a step whose commit fails is simply forgotten.
 */
export function decide(state: LaneState, webhook: Webhook, input: Input, world: World): Decision {
  // Take over what the owner has asked for since the last step, such as a resume or a replay.
  const before = obey(webhook, state.record);
  const draft = startDraft({ ...state, record: before }, webhook, input, world);

  // Record the outcomes that have come, and take out what was skipped or can no longer go.
  const settled = recordOutcomes(draft, input.inFlight);
  reviewBacklog(draft, input.facts);

  // Choose the requests: first the owner's redeliveries, then the backlog and new events.
  const outbox = new Outbox(draft, input.allowance);
  if (input.planHasWebhooks && !input.stopping) {
    planRedelivery(draft, outbox, input);
    planReopened(draft, outbox, input.failed);
    if (input.unread) planEvents(draft, outbox, input.unread);
  }

  // Say where the lane stands, and when it must run again.
  const { backoff, halts, pacing, commands, backlog: { open, queue, dormant, writes } } = draft;
  const backlog = draft.backlog.summary();
  const cursor = endReplayIfDone(draft.cursor, outstandingOf({ backlog }).replayed);
  const { wake, wakeAt } = planNextWake(draft, outbox, input, before.wake);
  const record = { cursor, backoff, halts, pacing, commands, backlog, wake };
  const next = setAside({ record, open, queue, dormant }, webhook, draft.inFlight, world.now);
  return { state: next, writes, sends: outbox.sends, settled, wakeAt };
}

function planEvents(draft: Draft, outbox: Outbox, unread: Unread): void {
  const { webhook, backoff, backlog, world } = draft;
  if (statusOf(webhook, draft) !== "active" || hasGivenUpTooMany(backoff)) return;
  const mode = modeOf(webhook, backoff, world.now);
  if (mode === null || !outbox.hasRoom()) return;
  if (mode === "probe" || mode === "spare_probe") return planProbe(draft, outbox, mode, unread);
  const picker = new Picker(draft, outbox, mode);
  picker.planBacklog(backlog.inOrder(), backlog.queue);
  picker.planUnread(unread);
}
