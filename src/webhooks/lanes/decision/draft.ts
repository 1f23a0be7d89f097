import type { DeliveryId } from "../../../platform/ids.ts";
import type { Attempt, DeliveryStatus } from "../../history/delivery.ts";
import type { Webhook } from "../../webhook.ts";
import { afterExpiry, type Backoff, clearFailures, withinSchedule } from "../state/backoff.ts";
import type { Cursor } from "../state/cursor.ts";
import { type Halts, noteAnnounced, noteSuccess } from "../state/halts.ts";
import type { Commands } from "../state/lane_record.ts";
import type { OpenDelivery } from "../state/open_delivery.ts";
import { bringUpToDate, type Pacing, widenWindow } from "../state/pacing.ts";
import { Backlog } from "./backlog.ts";
import type { Input, LaneState, Send, World } from "./protocol.ts";

/**
 * The next state while a decision works it out. The parts of the record are values, which a step
 * replaces by calling a function in that part's file under `state/`.
 */
export interface Draft {
  readonly webhook: Webhook;
  readonly world: World;
  cursor: Cursor;
  backoff: Backoff;
  halts: Halts;
  pacing: Pacing;
  commands: Commands;
  readonly backlog: Backlog;
  /** Requests with no recorded outcome, by their delivery's id. It includes newly planned ones. */
  readonly inFlight: Map<DeliveryId, Send>;
  /** Set by a step that could go on if the next decision read more for it. */
  needsMoreInput: boolean;
}

export function startDraft(state: LaneState, webhook: Webhook, input: Input, world: World): Draft {
  const { record } = state;
  return {
    webhook,
    world,
    cursor: record.cursor,
    backoff: withinSchedule(record.backoff, world.now),
    halts: noteAnnounced(record.halts, input.announced),
    pacing: bringUpToDate(record.pacing, world.now),
    commands: record.commands,
    backlog: new Backlog(state, webhook, world),
    inFlight: new Map(),
    needsMoreInput: false,
  };
}

/** A success ends its delivery, and the webhook's failures. */
export function recordSuccess(draft: Draft, delivery: OpenDelivery, attempt: Attempt): void {
  draft.backlog.saveEnded(delivery, "delivered", attempt);
  draft.pacing = widenWindow(draft.pacing, draft.webhook);
  if (delivery.reopened) return noteSuccessOutsideOrder(draft);
  draft.backoff = clearFailures(draft.backoff);
  draft.halts = noteSuccess(draft.halts);
}

/** It shows that the receiver is up, but says nothing of a delivery that is still failing. */
export function noteSuccessOutsideOrder(draft: Draft): void {
  if (!draft.backlog.hasAnyInOrder()) draft.backoff = clearFailures(draft.backoff);
  draft.halts = noteSuccess(draft.halts);
}

/** Whether something is left that needs another decision at once. */
export function isUnfinished({ needsMoreInput, backlog }: Draft): boolean {
  return needsMoreInput || backlog.writes.isFull;
}

/** Ends a delivery that was skipped or lost, and lets what waited behind it go. */
export function endEarly(draft: Draft, delivery: OpenDelivery, status: DeliveryStatus): void {
  const { backlog, backoff, webhook } = draft;
  backlog.saveEnded(delivery, status);
  const heldOthersBack = webhook.order === "strict"
    ? !backlog.hasEarlierThan(delivery)
    : !backlog.hasAnyInOrder();
  if (delivery.reopened || !heldOthersBack) return;
  draft.backoff = status === "expired" ? afterExpiry(backoff) : clearFailures(backoff);
}
