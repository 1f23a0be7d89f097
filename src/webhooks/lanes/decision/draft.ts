import type { DeliveryId } from "../../../platform/ids.ts";
import type { Webhook } from "../../webhook.ts";
import { type Backoff, clampBackoff } from "../state/backoff.ts";
import type { Cursor } from "../state/cursor.ts";
import { type Halts, noteAnnounced } from "../state/halts.ts";
import type { Commands } from "../state/lane_record.ts";
import type { LaneState } from "../state/lane_state.ts";
import { clampPacing, type Pacing } from "../state/pacing.ts";
import { Backlog } from "./backlog/backlog.ts";
import type { Input, Send, World } from "./protocol.ts";

/**
 * The next state, while a decision works it out. The parts of the record are immutable values. A
 * step replaces one with the result of a function from that part's file under `state/`.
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
  /** The requests that will be in flight after this decision, by their delivery's id. */
  readonly inFlight: Map<DeliveryId, Send>;
  /** Set by a step that could do more if the lane read more for it. */
  needsMoreInput: boolean;
}

export function startDraft(state: LaneState, webhook: Webhook, input: Input, world: World): Draft {
  const { record } = state;
  return {
    webhook,
    world,
    cursor: record.cursor,
    backoff: clampBackoff(record.backoff, world.now),
    halts: noteAnnounced(record.halts, input.announced),
    pacing: clampPacing(record.pacing, world.now),
    commands: record.commands,
    backlog: new Backlog(state, webhook, world),
    inFlight: new Map(),
    needsMoreInput: false,
  };
}

/** A decision stops short when it runs out of input or fills a commit. The next follows at once. */
export function isUnfinished({ needsMoreInput, backlog }: Draft): boolean {
  return needsMoreInput || backlog.writes.isFull;
}
