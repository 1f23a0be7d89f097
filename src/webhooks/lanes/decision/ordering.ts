// Chooses the events to send, gives new ones their sequence numbers, and makes their deliveries. One
// rule gives all three orders: an event waits while an earlier one holds its object. Strict order
// treats all events as one object, and `none` as having no object.
import type { Mode } from "../state/backoff.ts";
import { afterReading, expiredIn, isCancelled, nextSpan, readsReplay } from "../state/cursor.ts";
import {
  bySequence,
  type EventFacts,
  type OpenDelivery,
  type QueuedEvent,
  retryTimeOf,
} from "../state/open_delivery.ts";
import { Batch } from "./batch.ts";
import { isHeldByDormant } from "./dormant.ts";
import type { Draft } from "./draft.ts";
import type { Outbox } from "./outbox.ts";
import type { Unread } from "./protocol.ts";

/** With this many events waiting behind failures, a lane reads no further in the log. */
const MAX_WAITING = 10_000;

/**
 * Goes through a lane's events once, oldest first: `planBacklog`, and then `planUnread`. In strict
 * order the first request holds all that follows, so the pass ends there.
 */
export class Picker {
  /** The objects that have an earlier event undelivered. */
  readonly #held = new Set<number>();
  /** The events gathered for the next request, if the webhook takes batches. */
  #batch: Batch | null = null;
  /** How many more events may join the queue. */
  #roomToWait = 0;

  constructor(
    private readonly draft: Draft,
    private readonly outbox: Outbox,
    private readonly kind: Mode | "reopened",
  ) {
    for (const { objects } of draft.inFlight.values()) this.#hold(objects);
  }

  /** Plans requests for the open deliveries that are due, and queued events that are free. */
  planBacklog(
    open: readonly OpenDelivery[],
    queue: readonly QueuedEvent[],
    isDue = (delivery: OpenDelivery): boolean => this.#isDue(delivery),
  ): void {
    let next = 0;
    for (const delivery of open) {
      while (next < queue.length && queue[next]!.sequence < delivery.sequence) {
        this.#planQueued(queue[next++]!);
      }
      if (isDue(delivery)) this.#planRetry(delivery);
      this.#hold(delivery.objects);
    }
    while (next < queue.length) this.#planQueued(queue[next++]!);
    this.#closeBatch();
  }

  /** The part of the backlog that no earlier event holds back, oldest first. It plans nothing. */
  findFree(): { open: OpenDelivery[]; queue: QueuedEvent[] } {
    const { backlog } = this.draft;
    const free = [...backlog.inOrder(), ...backlog.queue].sort(bySequence).filter((each) => {
      const objects = "objects" in each ? each.objects : [each.object];
      const isFree = !objects.some((object) => this.#isHeld(object, each.sequence));
      this.#hold(objects);
      return isFree;
    });
    return {
      open: free.filter((each) => "objects" in each),
      queue: free.filter((each) => "object" in each),
    };
  }

  /** Like `planUnread`, but every event joins the queue. */
  queueUnread(unread: Unread): void {
    this.planUnread(unread, (event) => this.#enqueue(event));
  }

  /** Numbers the log's next events until one has to wait there, and moves the cursor past them. */
  planUnread(unread: Unread, place = (event: QueuedEvent): boolean => this.#place(event)): void {
    const { draft } = this;
    const { backlog, cursor, inFlight, world } = draft;
    const replayed = readsReplay(cursor);
    // Events that expired unread are missed. Those of a replay are not, since they had their turn.
    const span = nextSpan(cursor);
    const missed = replayed ? 0 : expiredIn(span, unread.after);
    if (missed > 0) backlog.countMissed(missed);
    this.#roomToWait = MAX_WAITING - backlog.countWaiting(inFlight);

    let { sequence } = cursor;
    let reached = unread.after;
    for (const facts of unread.events) {
      // It may only look expired, by a clock that has jumped. `unread.after` will settle that.
      if (facts.expiresAt <= world.now) break;
      if (isOwed(facts, replayed)) {
        if (!this.#take({ ...facts, sequence: sequence + 1, replayed }, place)) break;
        sequence++;
      }
      reached = facts.position;
    }
    this.#closeBatch();
    draft.cursor = afterReading(cursor, reached, sequence);

    const tookAll = reached === unread.after + unread.events.length;
    const goesOn = unread.hasMore || span.through !== Infinity;
    if (tookAll && goesOn && this.#hasRoom()) draft.needsMoreInput = true;
  }

  /** False if the event must stay in the log. */
  #take(event: QueuedEvent, place: (event: QueuedEvent) => boolean): boolean {
    if (event.obstacle !== null) return this.#recordAsLost(event);
    return this.#roomToWait > 0 && place(event);
  }

  /** Only in order by object can a later event pass this one, so only there is it worth a row. */
  #place(event: QueuedEvent): boolean {
    return this.#planEvent(event) ||
      (this.draft.webhook.order === "object" && this.#enqueue(event));
  }

  /** Makes the event's delivery and adds its request to the outbox. False if the event must wait. */
  #planEvent(event: QueuedEvent): boolean {
    const { backlog, webhook } = this.draft;
    if (this.#isHeld(event.object, event.sequence)) return false;
    if (webhook.batchSize > 1) return this.#addToBatch(event);
    if (!this.#hasRoom()) return false;
    this.#planDelivery(backlog.newDelivery([event], false));
    return true;
  }

  #planDelivery(delivery: OpenDelivery): void {
    this.outbox.add(this.kind, delivery);
    this.#hold(delivery.objects);
  }

  #planRetry(delivery: OpenDelivery): void {
    if (!this.outbox.isSendable(delivery)) return;
    this.#closeBatch();
    const isHeld = delivery.objects.some((object) => this.#isHeld(object, delivery.sequence));
    if (!isHeld && this.outbox.hasRoomFor(delivery)) this.#planDelivery(delivery);
  }

  #isDue(delivery: OpenDelivery): boolean {
    const { webhook, backoff, world: { now } } = this.draft;
    return retryTimeOf(delivery, webhook, backoff, now) <= now;
  }

  #hold(objects: readonly number[]): void {
    if (this.draft.webhook.order === "none") return;
    for (const object of objects) this.#held.add(object);
  }

  #isHeld(object: number, sequence: number): boolean {
    const { webhook, backlog: { dormant } } = this.draft;
    if (webhook.order === "strict") return this.#held.size > 0;
    if (this.#held.has(object)) return true;
    return dormant !== undefined && this.kind !== "reopened" &&
      isHeldByDormant(dormant, object, sequence);
  }

  /** Whether one more delivery may start, and fits the commit. */
  #hasRoom(): boolean {
    return this.outbox.hasRoom() && !this.draft.backlog.writes.isFull;
  }

  #recordAsLost(event: QueuedEvent): boolean {
    this.#closeBatch();
    if (!this.#hasRoom()) return false;
    this.draft.backlog.saveUnsent(event, event.obstacle!);
    return true;
  }

  // The queue

  #enqueue(event: QueuedEvent): boolean {
    if (!this.#hasRoom()) return false;
    this.draft.backlog.enqueue(event);
    this.#roomToWait--;
    return true;
  }

  /** An event that has expired or was cancelled stays in the queue until a review ends it. */
  #planQueued(event: QueuedEvent): void {
    const { backlog, cursor, world } = this.draft;
    const isWanted = event.expiresAt > world.now && !isCancelled(event, cursor);
    if (isWanted && this.#planEvent(event)) backlog.dequeue(event);
    else this.#hold([event.object]);
  }

  // Batches

  #addToBatch(event: QueuedEvent): boolean {
    const last = this.#batch?.events.at(-1);
    if (last && mayFollow(last, event) && this.#batch!.add(event)) return true;
    this.#closeBatch();
    // The batch that has just gone may hold this event's object.
    if (this.#isHeld(event.object, event.sequence) || !this.#hasRoom()) return false;
    // The more events a probe carries, the likelier it is that a bad one fails it.
    const isProbe = this.kind === "probe" || this.kind === "spare_probe";
    this.#batch = new Batch(isProbe ? { batchSize: 1 } : this.draft.webhook);
    return this.#batch.add(event);
  }

  #closeBatch(): void {
    const events = this.#batch?.events ?? [];
    this.#batch = null;
    if (events.length > 0) this.#planDelivery(this.draft.backlog.newDelivery(events, true));
  }
}

/** A batch is replayed or new as a whole, and its first event is its oldest. */
function mayFollow(last: QueuedEvent, next: QueuedEvent): boolean {
  return next.replayed === last.replayed && next.position > last.position;
}

/** An event that was erased before its first turn was owed, so a record says what became of it. */
function isOwed({ obstacle, erased }: EventFacts, replayed: boolean): boolean {
  return obstacle !== "withheld" || (erased === true && !replayed);
}
