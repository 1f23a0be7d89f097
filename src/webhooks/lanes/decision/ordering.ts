// One rule gives all three orders: an event waits while an earlier one holds its object. Strict
// order treats all events as one object, and `none` as having no object.
import type { Mode } from "../state/backoff.ts";
import { isCancelled } from "../state/cursor.ts";
import { type OpenDelivery, type QueuedEvent, retryTimeOf } from "../state/open_delivery.ts";
import { Batch } from "./batch.ts";
import type { Draft } from "./draft.ts";
import type { Planner } from "./planner.ts";

/** Is offered events by rising sequence number, and plans to send those that nothing holds back. */
export class Picker {
  /** The objects that have an earlier event undelivered. */
  readonly #held = new Set<number>();
  /** The events gathered for the next request. Without batching, that is at most one. */
  #batch: Batch;

  constructor(
    private readonly draft: Draft,
    private readonly planner: Planner,
    private readonly kind: Mode | "reopened",
  ) {
    this.#batch = new Batch(draft.webhook);
    for (const { objects } of draft.inFlight.values()) this.#hold(objects);
  }

  /** Whether one more delivery may start, and fits the commit. */
  hasRoom(): boolean {
    return this.planner.hasRoom() && !this.draft.backlog.writes.isFull;
  }

  /** Goes through open deliveries and queued events, merged by sequence number. */
  takeBacklog(
    open: readonly OpenDelivery[],
    queue: readonly QueuedEvent[],
    isDue = (delivery: OpenDelivery): boolean => this.#isDue(delivery),
  ): void {
    let next = 0;
    for (const delivery of open) {
      while (next < queue.length && queue[next]!.sequence < delivery.sequence) {
        this.#takeQueued(queue[next++]!);
      }
      if (isDue(delivery)) this.#sendAgain(delivery);
      this.#hold(delivery.objects);
    }
    while (next < queue.length) this.#takeQueued(queue[next++]!);
    // A batch is not topped up from the log: during a replay it could then hold an event twice.
    this.flush();
  }

  /** Puts an event into the request that is being gathered, or a new one. False if it must wait. */
  take(event: QueuedEvent): boolean {
    if (this.#isHeld(event.object)) return false;
    if (this.#batch.events.length > 0 && this.#batch.add(event)) return true;
    this.flush();
    // The request that has just been planned may hold this event's object.
    return !this.#isHeld(event.object) && this.hasRoom() && this.#batch.add(event);
  }

  /** Makes a delivery of the gathered events, if there are any, and plans its request. */
  flush(): void {
    const { backlog, webhook } = this.draft;
    if (this.#batch.events.length === 0) return;
    const delivery = backlog.start(this.#batch.events, webhook.batchSize > 1);
    this.#batch = new Batch(webhook);
    this.#hold(delivery.objects);
    this.planner.plan(this.kind, delivery);
  }

  /** In strict order the webhook's `retryAt` has come, and a delivery's own time does not count. */
  #isDue(delivery: OpenDelivery): boolean {
    const { backoff, world: { now } } = this.draft;
    return this.kind === "strict" || retryTimeOf(delivery, backoff, now) <= now;
  }

  #sendAgain(delivery: OpenDelivery): void {
    const { planner } = this;
    if (!planner.isSendable(delivery)) return;
    this.flush();
    const isHeld = delivery.objects.some((object) => this.#isHeld(object));
    if (!isHeld && planner.hasRoom()) planner.plan(this.kind, delivery);
  }

  /** An event that has expired or was cancelled stays in the queue until a review ends it. */
  #takeQueued(event: QueuedEvent): void {
    const { backlog, cursor, world } = this.draft;
    const isWanted = event.expiresAt > world.now && !isCancelled(event, cursor);
    if (isWanted && this.take(event)) backlog.dequeue(event);
    else this.#hold([event.object]);
  }

  #hold(objects: readonly number[]): void {
    for (const object of objects) this.#held.add(object);
  }

  #isHeld(object: number): boolean {
    const { order } = this.draft.webhook;
    return order === "strict" ? this.#held.size > 0 : order === "object" && this.#held.has(object);
  }
}
