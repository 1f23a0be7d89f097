// Chooses the events to send, gives new ones their sequence numbers, and makes their deliveries.
import { isProbe, type Mode } from "../../state/backoff.ts";
import { afterReading, isCancelled, nextSpan, readsReplay } from "../../state/cursor.ts";
import { isOnOwnSchedule, retryTimeOf } from "../../state/delivery_retry.ts";
import type { EventFacts, NumberedEvent } from "../../state/event.ts";
import type { OpenDelivery } from "../../state/open_delivery.ts";
import { positionsThrough } from "../../state/spans.ts";
import type { Draft } from "../draft.ts";
import { mayHaveExpired } from "../expiry.ts";
import type { Unread } from "../protocol.ts";
import { Batch } from "./batch.ts";
import { ObjectLocks } from "./ordering.ts";
import type { SendPlan } from "./send_plan.ts";

/** With this many events waiting behind failures, a lane reads no further in the log. */
const MAX_WAITING = 10_000;

/**
 * One pass over a lane's events: `planBacklog`, and then `planNewEvents`. Each event that is sent
 * or left waiting locks its object for the rest of the pass.
 */
export class Scheduler {
  readonly #locks: ObjectLocks;
  /** The events gathered for the next request, if the webhook takes batches. */
  #batch: Batch | null = null;
  /** How many more events may join the queue. */
  #roomInQueue = 0;

  constructor(
    private readonly draft: Draft,
    private readonly plan: SendPlan,
    private readonly kind: Mode | "bulk_redelivery",
  ) {
    this.#locks = new ObjectLocks(draft, kind === "bulk_redelivery");
  }

  /**
   * Goes through both lists side by side, and sends what is due and not blocked. They must be
   * oldest first, unless no item of theirs blocks another. With `onlyUntried`, it sends no retry.
   */
  planBacklog(
    open: readonly OpenDelivery[],
    queue: readonly NumberedEvent[],
    { onlyUntried = false } = {},
  ): void {
    let next = 0;
    for (const delivery of open) {
      while (next < queue.length && queue[next]!.sequence < delivery.sequence) {
        this.#planQueued(queue[next++]!);
      }
      if (onlyUntried ? !isOnOwnSchedule(delivery) : this.#isDue(delivery)) {
        this.#planOpen(delivery);
      }
      this.#locks.lock(delivery);
    }
    while (next < queue.length) this.#planQueued(queue[next++]!);
    this.#closeBatch();
  }

  /**
   * Numbers the log's next events and sends them, until one has to stay in the log. The cursor then
   * moves past those that were taken. With `onlyQueue`, all join the queue and none is sent.
   */
  planNewEvents(unread: Unread, { onlyQueue = false } = {}): void {
    const { draft } = this;
    const { backlog, cursor, inFlight, world } = draft;
    const span = nextSpan(cursor);
    const replayed = readsReplay(cursor);
    // Events that expired unread are missed. Those of a replay are not, since they had their turn.
    const missed = replayed ? 0 : positionsThrough(span, unread.after);
    if (missed > 0) backlog.countMissed(missed);
    this.#roomInQueue = MAX_WAITING - backlog.countWaiting(inFlight);

    let { sequence } = cursor;
    let reached = unread.after;
    for (const facts of unread.events) {
      if (mayHaveExpired(facts, world)) break;
      if (getsSequenceNumber(facts, replayed)) {
        if (!this.#takeNew({ ...facts, sequence: sequence + 1, replayed }, onlyQueue)) break;
        sequence++;
      }
      reached = facts.position;
    }
    this.#closeBatch();
    draft.cursor = afterReading(cursor, reached, sequence);

    const tookAll = reached === unread.after + unread.events.length;
    const isMoreToRead = unread.hasMore || span.through !== Infinity;
    if (tookAll && isMoreToRead && this.#hasRoom()) draft.needsMoreInput = true;
  }

  /** False if the event must stay in the log. */
  #takeNew(event: NumberedEvent, onlyQueue: boolean): boolean {
    if (event.obstacle !== null) return this.#recordAsUnsent(event);
    if (this.#roomInQueue <= 0) return false;
    if (onlyQueue) return this.#enqueue(event);
    // Only in order by object can a later event pass this one, so only there is it worth queueing.
    return this.#trySend(event) || (this.draft.webhook.order === "object" && this.#enqueue(event));
  }

  /** An event that has expired or was cancelled stays in the queue, until `recheck.ts` ends it. */
  #planQueued(event: NumberedEvent): void {
    const { backlog, cursor, world } = this.draft;
    const isWanted = !mayHaveExpired(event, world) && !isCancelled(event, cursor);
    if (isWanted && this.#trySend(event)) backlog.dequeue(event);
    else this.#locks.lock(event);
  }

  #planOpen(delivery: OpenDelivery): void {
    if (!this.plan.isSendable(delivery)) return;
    this.#closeBatch();
    if (this.#locks.isBlocked(delivery) || !this.plan.hasRoomFor(delivery)) return;
    this.plan.add(this.kind, delivery);
  }

  #isDue(delivery: OpenDelivery): boolean {
    const { webhook, backoff, world: { now } } = this.draft;
    return retryTimeOf(delivery, webhook, backoff, now) <= now;
  }

  /** Sends the event, alone or in a batch. False if it must wait. */
  #trySend(event: NumberedEvent): boolean {
    if (this.#locks.isBlocked(event)) return false;
    if (this.draft.webhook.batchSize > 1) return this.#addToBatch(event);
    if (!this.#hasRoom()) return false;
    this.#sendNewDelivery([event], false);
    return true;
  }

  #sendNewDelivery(events: NumberedEvent[], isBatch: boolean): void {
    const delivery = this.draft.backlog.newDelivery(events, isBatch);
    this.plan.add(this.kind, delivery);
    this.#locks.lock(delivery);
  }

  #enqueue(event: NumberedEvent): boolean {
    if (!this.#hasRoom()) return false;
    this.draft.backlog.enqueue(event);
    this.#roomInQueue--;
    return true;
  }

  #recordAsUnsent(event: NumberedEvent): boolean {
    this.#closeBatch();
    if (!this.#hasRoom()) return false;
    this.draft.backlog.saveUnsent(event, event.obstacle!);
    return true;
  }

  /** Whether one more request may start, and its delivery fits the commit. */
  #hasRoom(): boolean {
    return this.plan.hasRoom() && !this.draft.backlog.writes.isFull;
  }

  #addToBatch(event: NumberedEvent): boolean {
    const last = this.#batch?.events.at(-1);
    if (last && mayShareBatch(last, event) && this.#batch!.add(event)) return true;
    this.#closeBatch();
    // The batch that has just gone may have locked this event's object.
    if (this.#locks.isBlocked(event) || !this.#hasRoom()) return false;
    // A probe carries one event. With more, it is likelier that a bad one makes it fail.
    this.#batch = new Batch(isProbe(this.kind) ? { batchSize: 1 } : this.draft.webhook);
    return this.#batch.add(event);
  }

  #closeBatch(): void {
    const events = this.#batch?.events ?? [];
    this.#batch = null;
    if (events.length > 0) this.#sendNewDelivery(events, true);
  }
}

/** A batch is either all replayed or all new, and its first event is its oldest. */
function mayShareBatch(last: NumberedEvent, next: NumberedEvent): boolean {
  return next.replayed === last.replayed && next.position > last.position;
}

/**
 * Events that the webhook does not select get no number. An erased one does, outside a replay, so
 * that a `withheld` record tells the owner why it never arrived.
 */
function getsSequenceNumber({ obstacle, erased }: EventFacts, replayed: boolean): boolean {
  return obstacle !== "withheld" || (erased === true && !replayed);
}
