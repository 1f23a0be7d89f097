import { type DeliveryId, idAfter } from "../../../platform/ids.ts";
import {
  type Attempt,
  type Delivery,
  type DeliveryStatus,
  membersOf,
  plainDelivery,
} from "../../history/delivery.ts";
import { joinRun } from "../../history/runs.ts";
import type { Webhook } from "../../webhook.ts";
import type { BacklogSummary } from "../state/lane_record.ts";
import {
  bySequence,
  contentsOf,
  type OpenDelivery,
  type QueuedEvent,
  totalsOf,
  UNTRIED,
} from "../state/open_delivery.ts";
import { type Dormant, staysDormant } from "./dormant.ts";
import type { LaneState, Send, World } from "./protocol.ts";
import { PendingWrites } from "./writes.ts";

/** A working copy of a lane's open deliveries and queue. Saving one adds its rows to `writes`. */
export class Backlog {
  readonly writes = new PendingWrites();
  readonly #open: Map<DeliveryId, OpenDelivery>;
  #queue: readonly QueuedEvent[];
  /** Changes that `#queue` does not show yet, by sequence number. Null takes an event out. */
  readonly #queueChanges = new Map<number, QueuedEvent | null>();
  #dormant: Dormant | undefined;
  #lastDeliveryId: DeliveryId;
  #run: BacklogSummary["run"];
  #missed: number;
  #missedAt: number | null;

  constructor(state: LaneState, private readonly webhook: Webhook, private readonly world: World) {
    const { lastDeliveryId, run, missed, missedAt } = state.record.backlog;
    this.#open = new Map(state.open);
    this.#queue = state.queue;
    this.#lastDeliveryId = lastDeliveryId;
    this.#run = run;
    this.#missed = missed;
    this.#missedAt = missedAt;
    this.#dormant = state.dormant;
    if (state.dormant && !staysDormant(state.dormant, webhook, world.now)) this.wakeDormant();
  }

  /** The part of the backlog that `open`, `queue` and `inOrder` leave out. */
  get dormant(): Dormant | undefined {
    return this.#dormant;
  }

  wakeDormant(): void {
    for (const delivery of this.#dormant?.deliveries ?? []) this.holdInMemory(delivery);
    for (const event of this.#dormant?.queue ?? []) this.#queueChanges.set(event.sequence, event);
    this.#dormant = undefined;
  }

  get open(): ReadonlyMap<DeliveryId, OpenDelivery> {
    return this.#open;
  }

  /** Lowest sequence number first. Later changes leave the list that this returns as it is. */
  get queue(): readonly QueuedEvent[] {
    const changes = this.#queueChanges;
    if (changes.size === 0) return this.#queue;
    const kept = this.#queue.filter(({ sequence }) => !changes.has(sequence));
    const added = changes.values().filter((event) => event !== null);
    this.#queue = [...kept, ...added].sort(bySequence);
    changes.clear();
    return this.#queue;
  }

  /** The open deliveries that the order applies to, oldest first. */
  inOrder(): OpenDelivery[] {
    return [...this.#open.values()].filter(({ reopened }) => !reopened).sort(bySequence);
  }

  reopened(): OpenDelivery[] {
    return [...this.#open.values()].filter(({ reopened }) => reopened).sort(bySequence);
  }

  /** Whether an open delivery comes earlier. After a change to strict order, several may be open. */
  hasEarlierThan({ sequence }: Pick<Delivery, "sequence">): boolean {
    return (this.#dormant?.firstSequence ?? Infinity) < sequence ||
      this.#open.values().some((other) => !other.reopened && other.sequence < sequence);
  }

  hasAnyInOrder(): boolean {
    return this.hasEarlierThan({ sequence: Infinity });
  }

  /** The events that wait behind failures. A first attempt that is in flight does not count. */
  countWaiting(inFlight: ReadonlyMap<DeliveryId, Send>): number {
    let count = this.queue.length + (this.#dormant?.totals[0] ?? 0);
    for (const delivery of this.#open.values()) {
      const isFirstAttempt = delivery.attemptCount === 0 && inFlight.has(delivery.id);
      if (!isFirstAttempt && !delivery.reopened) count += membersOf(delivery).length;
    }
    return count;
  }

  /** Makes a delivery of some events. A batch gets its row now, and one event with its outcome. */
  newDelivery(events: readonly QueuedEvent[], isBatch: boolean): OpenDelivery {
    // A node with a faster clock may have held this lane, and the purge needs its ids in order.
    const id = this.#lastDeliveryId = idAfter(this.#lastDeliveryId, this.world.newId("dlv"));
    const delivery: OpenDelivery = {
      id,
      createdAt: this.world.now,
      ...UNTRIED,
      ...contentsOf(events, isBatch, this.webhook),
      status: "pending",
      attemptCount: 0,
      replayed: events[0]!.replayed,
    };
    const { latest, started } = joinRun(this.#run, delivery);
    this.#run = latest;
    this.writes.addNewDelivery(started);
    if (isBatch) return this.saveOpen(delivery);
    this.holdInMemory(delivery);
    return delivery;
  }

  /**
   * A request's delivery as it is to be saved if it stays open. Null if the attempt is on disk already, or if
   * another node has meanwhile ended, tried or split the delivery.
   */
  withAttemptCounted({ delivery: sent, members }: Send): OpenDelivery | null {
    const open = this.#open.get(sent.id);
    if (open?.attemptCount !== sent.attemptCount) return null;
    if (membersOf(open).length !== members.length) return null;
    return { ...open, status: "retrying", attemptCount: open.attemptCount + 1 };
  }

  /** Keeps a delivery open, in a row of its own. */
  saveOpen(delivery: OpenDelivery, attempt?: Attempt): OpenDelivery {
    const filed = { ...delivery, filed: true };
    this.writes.addChange({ delivery: filed, wasFiled: delivery.filed, ...attempt && { attempt } });
    this.holdInMemory(filed);
    return filed;
  }

  /** It is then reviewed against its events before it is sent again. */
  markForReview(id: DeliveryId): void {
    const open = this.#open.get(id);
    if (open) this.holdInMemory({ ...open, checked: null });
  }

  /** For what a restart can work out again. */
  holdInMemory(delivery: OpenDelivery): void {
    this.#open.set(delivery.id, delivery);
  }

  saveEnded(open: OpenDelivery, status: DeliveryStatus, attempt?: Attempt): void {
    const events = membersOf(open).length;
    this.#open.delete(open.id);
    this.writes.addChange({
      delivery: plainDelivery(open, status),
      wasFiled: open.filed,
      ...attempt && { attempt, delivered: status === "delivered" ? events : 0 },
    });
    if ((status === "expired" || status === "damaged") && !open.reopened) this.countMissed(events);
  }

  /** An event that has a number and is not sent gets a record, which explains the receiver's gap. */
  saveUnsent(event: QueuedEvent, status: DeliveryStatus): void {
    this.saveEnded(this.newDelivery([event], false), status);
  }

  countMissed(events: number): void {
    this.#missed += events;
    this.#missedAt = this.world.steadyNow;
  }

  enqueue(event: QueuedEvent): void {
    this.#queueChanges.set(event.sequence, event);
    this.writes.queued.push(event);
  }

  dequeue({ sequence }: QueuedEvent): void {
    this.#queueChanges.set(sequence, null);
    this.writes.dequeued.push(sequence);
  }

  summary(): BacklogSummary {
    const { queue } = this;
    const inOrder = this.inOrder();
    const unfiled = inOrder.filter(({ filed }) => !filed);
    const outstanding = totalsOf([...inOrder, ...queue], this.#dormant?.totals);
    const [reopened, oldestReopened] = totalsOf(this.reopened());
    const [first] = inOrder;
    const isBlocker = this.webhook.order === "strict" && first?.status === "retrying" &&
      first.sequence < (queue[0]?.sequence ?? Infinity);
    return {
      lastDeliveryId: this.#lastDeliveryId,
      run: this.#run,
      missed: this.#missed,
      missedAt: this.#missedAt,
      unfiled: unfiled.map(({ id, createdAt, position, sequence, replayed }) =>
        replayed ? [id, createdAt, position, sequence, true] : [id, createdAt, position, sequence]
      ),
      hasRows: outstanding[0] + reopened > unfiled.length,
      outstanding: outstanding[0] > 0 ? outstanding : null,
      reopened,
      oldestReopened: reopened > 0 ? oldestReopened : null,
      blocker: isBlocker ? first.id : null,
    };
  }
}
