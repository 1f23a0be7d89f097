// Picks the events to send. One rule gives all three orders: an event waits while an earlier one
// holds its object. Strict order treats all events as one object, and `none` as having no object.
import { membersOf } from "../../history/delivery.ts";
import type { Order } from "../../webhook.ts";
import { Batch } from "./batch.ts";
import type { Draft } from "./draft.ts";
import type { Ahead } from "./protocol.ts";
import type { SendPlanner } from "./send_planner.ts";
import {
  type EventFacts,
  isCancelled,
  MAX_WAITING,
  type OpenDelivery,
  type QueuedEvent,
  retryTimeOf,
} from "./state.ts";
import type { LaneRecord } from "./lane_record.ts";

/** The events that a lane has yet to deliver. Each part is in order of sequence number. */
export interface Backlog {
  open: readonly OpenDelivery[];
  queue: readonly QueuedEvent[];
  ahead: Ahead | null;
}

/** Where the lane reads the log next. A replay goes before new events. */
export function cursorOf({ replay, position }: LaneRecord): { after: number; through: number } {
  return replay?.spans[0] ?? { after: position, through: Infinity };
}

/** Reopened deliveries are outside the order, and so no part of it. */
export function backlogOf({ open, queue }: Draft, ahead: Ahead | null): Backlog {
  return { open: bySequence(open.values().filter(({ reopened }) => !reopened)), queue, ahead };
}

/** Strict order sends the oldest event alone. After a failure, that waits for the lane's `retryAt`. */
export function planStrict(draft: Draft, planner: SendPlanner, backlog: Backlog): void {
  if ((draft.record.retryAt ?? 0) > draft.world.now) return;
  planner.goOneAtATime({ advancesSchedule: true });
  planInOrder(draft, planner, backlog, () => true);
}

/** The other orders fill the window, and each failed delivery waits for its own retry time. */
export function planParallel(draft: Draft, planner: SendPlanner, backlog: Backlog): void {
  const { record, world: { now } } = draft;
  planInOrder(draft, planner, backlog, (delivery) => retryTimeOf(delivery, record, now) <= now);
}

export function bySequence(deliveries: Iterable<OpenDelivery>): OpenDelivery[] {
  return [...deliveries].sort((a, b) => a.sequence - b.sequence);
}

/**
 * Goes through the backlog from its oldest event, and plans to send what nothing earlier holds back. Open
 * deliveries and queued events come first, merged by sequence number, and then the unread log.
 */
export function planInOrder(
  draft: Draft,
  planner: SendPlanner,
  { open, queue, ahead }: Backlog,
  isDue: (delivery: OpenDelivery) => boolean,
): void {
  if (!planner.hasRoom()) return;
  const pass = new BacklogPass(draft, planner);
  let next = 0;
  for (const delivery of open) {
    while (next < queue.length && queue[next]!.sequence < delivery.sequence) {
      pass.takeQueued(queue[next++]!);
    }
    pass.takeOpen(delivery, isDue(delivery));
  }
  while (next < queue.length) pass.takeQueued(queue[next++]!);
  // A batch is not topped up from the log: during a replay it could then hold an event twice.
  pass.planBatch();
  if (ahead) {
    // A first attempt that is in flight does not count as waiting.
    const stuck = open.filter(({ id, failures }) => failures > 0 || !draft.inFlight.has(id));
    const waiting = queue.length + stuck.reduce((sum, each) => sum + membersOf(each).length, 0);
    pass.takeUnread(ahead, MAX_WAITING - waiting);
    pass.planBatch();
  }
  draft.applyQueueChanges();
}

/** The objects that have an earlier event undelivered, so that their later events must wait. */
class HeldObjects {
  readonly #objects = new Set<number>();
  #any = false;

  constructor(private readonly order: Order) {}

  add(objects: readonly number[]): void {
    this.#any = true;
    if (this.order === "object") { for (const object of objects) this.#objects.add(object); }
  }

  has(object: number): boolean {
    return this.order === "strict" ? this.#any : this.#objects.has(object);
  }
}

/** One pass over the backlog. It must be given the events in order of sequence number. */
class BacklogPass {
  readonly #held: HeldObjects;
  /** The events gathered for the next request. Without batching, that is at most one. */
  #batch: Batch;
  /** How many more events may go into the queue. */
  #queueRoom = 0;

  constructor(private readonly draft: Draft, private readonly planner: SendPlanner) {
    this.#held = new HeldObjects(draft.webhook.order);
    this.#batch = new Batch(draft.webhook);
    for (const { objects } of draft.inFlight.values()) this.#held.add(objects);
  }

  /** Whether or not it is sent now, an open delivery holds back the later events of its objects. */
  takeOpen(delivery: OpenDelivery, isDue: boolean): void {
    const { planner } = this;
    if (isDue && planner.isSendable(delivery)) {
      this.planBatch();
      const isHeld = delivery.objects.some((object) => this.#held.has(object));
      if (!isHeld && planner.hasRoom()) planner.plan(delivery);
    }
    this.#held.add(delivery.objects);
  }

  /** An event that has expired or was cancelled stays in the queue until `dropFromQueue` ends it. */
  takeQueued(event: QueuedEvent): void {
    const { draft } = this;
    const isWanted = event.expiresAt > draft.world.now && !isCancelled(event, draft.record);
    if (isWanted && this.#addToBatch(event)) draft.dequeue(event);
    else this.#held.add([event.object]);
  }

  /** Takes events from the log until one has to wait there, and moves the cursor past them. */
  takeUnread(ahead: Ahead, queueRoom: number): void {
    const { draft, planner } = this;
    const { record, world } = draft;
    const { after, through } = cursorOf(record);
    if (ahead.after !== after) {
      // The cursor has moved since the log was read, so the next decision must read it again.
      draft.decideAgain();
      return;
    }
    const replayed = through !== Infinity;
    let reached = Math.min(Math.max(after, ahead.goneThrough), through);
    // Events that expired unread are missed. Those of a replay are not, since they had their turn.
    if (!replayed && reached > after) {
      record.missed += reached - after;
      record.missedAt = world.steadyNow;
    }
    this.#queueRoom = queueRoom;
    let isStopped = false;
    for (const facts of ahead.events) {
      if (facts.position > through) break;
      isStopped = !this.#takeFromLog(facts, replayed);
      if (isStopped) break;
      reached = facts.position;
    }
    this.planBatch();
    advanceCursor(record, reached);
    const hasMore = !isStopped && (ahead.hasMore || reached === through);
    if (hasMore && planner.hasRoom()) draft.decideAgain();
  }

  /** Makes a delivery of the gathered events, if there are any, and plans its request. */
  planBatch(): void {
    const { draft } = this;
    if (this.#batch.events.length === 0) return;
    const delivery = draft.openDelivery(this.#batch.events, draft.webhook.batchSize > 1);
    this.#batch = new Batch(draft.webhook);
    this.#held.add(delivery.objects);
    this.planner.plan(delivery);
  }

  /** Gives an event its sequence number, or passes it over. False if it must stay in the log. */
  #takeFromLog(facts: EventFacts, replayed: boolean): boolean {
    const { record, world } = this.draft;
    // It may only look expired, by a clock that has jumped. `Ahead.goneThrough` will settle that.
    if (facts.expiresAt <= world.now) return false;
    // An erased event was owed, so it gets a record that says what became of it.
    if (facts.obstacle === "withheld" && (replayed || !facts.erased)) return true;
    const event = { ...facts, sequence: record.sequence + 1, replayed };
    const isTaken = event.obstacle === null ? this.#planOrQueue(event) : this.#recordAsLost(event);
    if (isTaken) record.sequence++;
    return isTaken;
  }

  /** Only order by object queues an event from the log, because only there can a later one pass it. */
  #planOrQueue(event: QueuedEvent): boolean {
    const { draft, planner } = this;
    if (this.#queueRoom <= 0) return false;
    if (this.#addToBatch(event)) return true;
    if (draft.webhook.order !== "object" || !planner.hasRoom() || !draft.hasRoomOrDefer()) {
      return false;
    }
    draft.enqueue(event);
    this.#queueRoom--;
    return true;
  }

  /** Puts an event into the request that is being gathered, or a new one. False if it must wait. */
  #addToBatch(event: QueuedEvent): boolean {
    if (this.#held.has(event.object)) return false;
    if (this.#batch.events.length > 0 && this.#batch.add(event)) return true;
    this.planBatch();
    // The batch that has just gone may hold this event's object.
    return !this.#held.has(event.object) && this.planner.hasRoom() && this.draft.hasRoomOrDefer() &&
      this.#batch.add(event);
  }

  /** A lost event takes a number, so that the receiver sees the gap and the list explains it. */
  #recordAsLost(event: QueuedEvent): boolean {
    const { draft } = this;
    this.planBatch();
    if (!this.planner.hasRoom() || !draft.hasRoomOrDefer()) return false;
    draft.endDelivery(draft.openDelivery([event], false), event.obstacle!);
    return true;
  }
}

/** Moves the first span of a replay on if there is one, and otherwise the lane's own position. */
function advanceCursor(record: LaneRecord, reached: number): void {
  const [span, ...later] = record.replay?.spans ?? [];
  if (span === undefined) return void (record.position = reached);
  const spans = reached < span.through ? [{ ...span, after: reached }, ...later] : later;
  record.replay = { ...record.replay!, spans };
}
