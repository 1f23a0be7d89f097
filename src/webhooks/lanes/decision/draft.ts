import { nextMinute } from "../../../platform/clock.ts";
import { type DeliveryId, idAfter } from "../../../platform/ids.ts";
import { needsIndexRow } from "../../history/attempt_index.ts";
import {
  type Delivery,
  type DeliveryStatus,
  MAX_ATTEMPTS_KEPT,
  type Member,
  membersOf,
  plainDelivery,
  runBlockOf,
} from "../../history/delivery.ts";
import type { Webhook } from "../../webhook.ts";
import type { Send, World, Writes } from "./protocol.ts";
import type { DeliveryChange } from "../../history/delivery_store.ts";
import { type LaneState, type OpenDelivery, type QueuedEvent, UNTRIED } from "./state.ts";
import type { LaneRecord } from "./lane_record.ts";

/**
 * What one decision may write, in units of one row or about a kilobyte. The change that crosses it
 * is still made, so it leaves room for a whole batch within the store's limits on a commit.
 */
const BUDGET = 300;
const MEMBERS_PER_UNIT = 20;

export type AttemptMade = Pick<DeliveryChange, "attempt" | "delivered">;

/** The fields of a delivery that follow from its events and the webhook as it is now. */
type Contents = Pick<
  OpenDelivery,
  | "eventId"
  | "eventType"
  | "position"
  | "sequence"
  | "members"
  | "expiresAt"
  | "objects"
  | "bytes"
  | "order"
  | "checked"
>;

/** The next state while a decision works it out, with the rows that each change writes. */
export class Draft {
  record: LaneRecord;
  readonly open: Map<DeliveryId, OpenDelivery>;
  queue: readonly QueuedEvent[];
  readonly writes: Writes = { deliveries: new Map(), runs: [], queued: [], dequeued: [] };
  /** Requests with no recorded outcome, by their delivery's id. It includes the new `sends`. */
  readonly inFlight = new Map<DeliveryId, Send>();
  readonly sends: Send[] = [];
  /** Whether something looks expired, by a clock that has jumped and may yet come back. */
  awaitsClock = false;
  #spent = 0;
  #unfinished = false;

  constructor(state: LaneState, readonly webhook: Webhook, readonly world: World) {
    this.record = { ...state.record };
    this.open = new Map(state.open);
    this.queue = state.queue;
  }

  /** Whether something is left that needs another decision at once. */
  get unfinished(): boolean {
    return this.#unfinished;
  }

  decideAgain(): void {
    this.#unfinished = true;
  }

  /** False once the commit is full. The rest is then left to the next decision. */
  hasRoomOrDefer(): boolean {
    if (this.#spent >= BUDGET) this.decideAgain();
    return this.#spent < BUDGET;
  }

  /** Whether no open delivery comes earlier. After a change to strict order, several may be open. */
  isOldestOpen({ sequence }: Delivery): boolean {
    return [...this.open.values()].every((other) => other.reopened || other.sequence >= sequence);
  }

  /** A batch gets its row at once, and a single event with its first outcome. */
  openDelivery(events: readonly QueuedEvent[], isBatch: boolean): OpenDelivery {
    const { record, world } = this;
    // A node with a faster clock may have held this lane, and the purge needs its ids in order.
    const id = record.lastDeliveryId = idAfter(record.lastDeliveryId, world.newId("dlv"));
    const delivery: OpenDelivery = {
      id,
      createdAt: world.now,
      ...UNTRIED,
      ...this.contentsOf(events, isBatch),
      status: "pending",
      attemptCount: 0,
      replayed: events[0]!.replayed,
    };
    this.#joinRun(delivery);
    this.#spent++;
    if (isBatch) return this.keepOpen(delivery);
    this.open.set(id, delivery);
    return delivery;
  }

  contentsOf(events: readonly QueuedEvent[], isBatch: boolean): Contents {
    const { id, type, position, sequence, expiresAt } = events[0]!;
    return {
      eventId: id,
      eventType: type,
      position,
      sequence,
      members: isBatch
        ? events.map((event): Member => [event.position, event.sequence])
        : undefined,
      expiresAt,
      objects: isBatch ? [...new Set(events.map(({ object }) => object))] : [events[0]!.object],
      bytes: events.reduce((sum, { bytes }) => sum + bytes, 0),
      order: this.webhook.order,
      checked: this.webhook.revision,
    };
  }

  /** Keeps a delivery open, in a row of its own. */
  keepOpen(delivery: OpenDelivery, made?: AttemptMade): OpenDelivery {
    const filed = { ...delivery, filed: true };
    this.writeDelivery({ delivery: filed, wasFiled: delivery.filed, ...made });
    this.open.set(filed.id, filed);
    return filed;
  }

  endDelivery(delivery: OpenDelivery, status: DeliveryStatus, made?: AttemptMade): void {
    this.writeDelivery({
      delivery: plainDelivery(delivery, status),
      wasFiled: delivery.filed,
      ...made,
    });
    this.open.delete(delivery.id);
    if ((status === "expired" || status === "damaged") && !delivery.reopened) {
      this.record.missed += membersOf(delivery).length;
      this.record.missedAt = this.world.steadyNow;
    }
  }

  /** Adds a change to the commit. Several changes to one delivery become one write. */
  writeDelivery(change: DeliveryChange): void {
    const { id, status, attemptCount, members = [] } = change.delivery;
    const earlier = this.writes.deliveries.get(id);
    const wasFiled = (earlier ?? change).wasFiled;
    this.writes.deliveries.set(id, { ...earlier, ...change, wasFiled });
    const indexRows = wasFiled || status !== "delivered" ? 3 : 0;
    const attemptsKept = Math.max(1, Math.min(attemptCount, MAX_ATTEMPTS_KEPT));
    const attemptRows = change.attempt && needsIndexRow(id, change.attempt, attemptCount) ? 1 : 0;
    this.#spent += attemptsKept + indexRows + attemptRows + members.length / MEMBERS_PER_UNIT;
  }

  /** This and `dequeue` leave `queue` as it is until `applyQueueChanges`, so callers can loop over it. */
  enqueue(event: QueuedEvent): void {
    this.writes.queued.push(event);
    this.#spent++;
  }

  dequeue({ sequence }: QueuedEvent): void {
    this.writes.dequeued.push(sequence);
    this.#spent++;
  }

  applyQueueChanges(): void {
    const { queued, dequeued } = this.writes;
    if (queued.length === 0 && dequeued.length === 0) return;
    const gone = new Set(dequeued);
    const known = new Set(this.queue);
    this.queue = [...this.queue, ...queued.filter((event) => !known.has(event))]
      .filter(({ sequence }) => !gone.has(sequence))
      .sort((a, b) => a.sequence - b.sequence);
  }

  /**
   * A run's deliveries share their entries in the purge's index and in the index by event. This
   * starts a run for each block of the delivery that the latest run does not cover.
   */
  #joinRun(delivery: OpenDelivery): void {
    const { record } = this;
    const { id: firstId, expiresAt } = delivery;
    const minute = nextMinute(expiresAt);
    const blocks = new Set(membersOf(delivery).map(([position]) => runBlockOf(position)));
    const block = runBlockOf(delivery.position);
    if (record.run?.[0] === block && record.run[1] === minute) blocks.delete(block);
    // No later delivery continues the run of a batch that reaches into further blocks.
    const spansBlocks = blocks.size > Number(blocks.has(block));
    record.run = spansBlocks ? null : [block, minute];
    for (const block of blocks) this.writes.runs.push({ firstId, block, expiresAt });
    this.#spent += 2 * blocks.size;
  }
}
