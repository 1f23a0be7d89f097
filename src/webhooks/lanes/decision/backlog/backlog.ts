import { type DeliveryId, idAfter } from "../../../../platform/ids.ts";
import {
  type Attempt,
  type Delivery,
  type DeliveryStatus,
  membersOf,
  plainDelivery,
} from "../../../history/delivery.ts";
import { joinRun } from "../../../history/runs.ts";
import type { Webhook } from "../../../webhook.ts";
import { type Backoff, goesOneByOne } from "../../state/backoff.ts";
import { isOnOwnSchedule, retryTimeOf } from "../../state/delivery_retry.ts";
import { bySequence, type NumberedEvent, totalsOf } from "../../state/event.ts";
import type { BacklogSummary, LaneRecord } from "../../state/lane_record.ts";
import type { Dormant, LaneState } from "../../state/lane_state.ts";
import { contentsOf, type OpenDelivery, UNTRIED } from "../../state/open_delivery.ts";
import type { Send, World } from "../protocol.ts";
import { isLockedBy, setAside, staysDormant } from "./dormant.ts";
import { PendingWrites } from "./writes.ts";

/** The earliest time of each kind in a backlog, or `Infinity`. */
export interface EarliestTimes {
  retry: number;
  reopenedRetry: number;
  expiry: number;
}

/**
 * A decision's working copy of the open deliveries and the queue. Each change also adds its rows to
 * `writes`. The lists leave out what has nothing due soon (see `dormant.ts`), but `find`, the
 * counts and the times cover everything.
 */
export class Backlog {
  readonly writes = new PendingWrites();
  readonly #open: Map<DeliveryId, OpenDelivery>;
  #queue: readonly NumberedEvent[];
  /** Changes that `#queue` does not show yet, by sequence number. Null takes an event out. */
  readonly #queueChanges = new Map<number, NumberedEvent | null>();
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
    if (state.dormant && !staysDormant(state.dormant, webhook, world.now)) this.includeDormant();
  }

  // Reading

  find(id: DeliveryId): OpenDelivery | undefined {
    if (!this.#open.has(id)) this.includeDormant();
    return this.#open.get(id);
  }

  /** The open deliveries, both regular and reopened, in no order. */
  deliveries(): OpenDelivery[] {
    return [...this.#open.values()];
  }

  /** Lowest sequence number first. Later changes leave the list that this returns as it is. */
  get queue(): readonly NumberedEvent[] {
    const changes = this.#queueChanges;
    if (changes.size === 0) return this.#queue;
    const kept = this.#queue.filter(({ sequence }) => !changes.has(sequence));
    const added = changes.values().filter((event) => event !== null);
    this.#queue = [...kept, ...added].sort(bySequence);
    changes.clear();
    return this.#queue;
  }

  /** The open deliveries that are not reopened ones, oldest first. */
  regular(): OpenDelivery[] {
    return this.deliveries().filter(({ reopened }) => !reopened).sort(bySequence);
  }

  reopened(): OpenDelivery[] {
    return this.deliveries().filter(({ reopened }) => reopened).sort(bySequence);
  }

  /**
   * Even in strict order there may be an earlier one, if the order was changed while it was open.
   */
  hasRegularBefore({ sequence }: Pick<Delivery, "sequence">): boolean {
    return (this.#dormant?.firstSequence ?? Infinity) < sequence ||
      this.#open.values().some((other) => !other.reopened && other.sequence < sequence);
  }

  hasRegular(): boolean {
    return this.hasRegularBefore({ sequence: Infinity });
  }

  /** How many regular deliveries are on retry schedules of their own. */
  countFailing(): number {
    const failing = this.deliveries().filter((each) => !each.reopened && isOnOwnSchedule(each));
    return failing.length + (this.#dormant?.deliveries.length ?? 0);
  }

  /** How many events have failed or wait in the queue. A first attempt in flight does not count. */
  countWaiting(inFlight: ReadonlyMap<DeliveryId, Send>): number {
    let count = this.queue.length + (this.#dormant?.totals.count ?? 0);
    for (const delivery of this.#open.values()) {
      const isFirstAttempt = delivery.attemptCount === 0 && inFlight.has(delivery.id);
      if (!isFirstAttempt && !delivery.reopened) count += membersOf(delivery).length;
    }
    return count;
  }

  /** Whether an earlier event of this object is dormant. */
  isLockedByDormant(object: number, sequence: number): boolean {
    return this.#dormant !== undefined && isLockedBy(this.#dormant.locks, object, sequence);
  }

  // Changing

  /** Brings what is dormant back into the lists. */
  includeDormant(): void {
    for (const delivery of this.#dormant?.deliveries ?? []) this.updateInMemory(delivery);
    for (const event of this.#dormant?.queue ?? []) this.#queueChanges.set(event.sequence, event);
    this.#dormant = undefined;
  }

  /** Makes a delivery of some events. A batch gets its row now, and one event with its outcome. */
  newDelivery(events: readonly NumberedEvent[], isBatch: boolean): OpenDelivery {
    // The purge needs a lane's ids to rise, even if a node with a faster clock made the last one.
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
    this.updateInMemory(delivery);
    return delivery;
  }

  /**
   * The delivery that a request was for, with one more attempt. Null if that attempt is on disk
   * already, or if another node has meanwhile ended, tried or split the delivery.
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
    this.updateInMemory(filed);
    return filed;
  }

  /** The delivery's events are then checked before it is sent again. */
  markForRecheck(id: DeliveryId): void {
    const open = this.#open.get(id);
    if (open) this.updateInMemory({ ...open, checked: null });
  }

  /** Writes no row, so use it only for a change that a restart can work out again. */
  updateInMemory(delivery: OpenDelivery): void {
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
    if (status === "expired" || status === "damaged") this.countMissed(events);
  }

  /** A numbered event that is never sent gets a record, which explains the gap in `sequence`. */
  saveUnsent(event: NumberedEvent, status: DeliveryStatus): void {
    this.saveEnded(this.newDelivery([event], false), status);
  }

  countMissed(events: number): void {
    this.#missed += events;
    this.#missedAt = this.world.steadyNow;
  }

  enqueue(event: NumberedEvent): void {
    this.#queueChanges.set(event.sequence, event);
    this.writes.queued.push(event);
  }

  dequeue({ sequence }: NumberedEvent): void {
    this.#queueChanges.set(sequence, null);
    this.writes.dequeued.push(sequence);
  }

  // Finishing the decision

  earliestTimes(backoff: Backoff): EarliestTimes {
    const { webhook, world: { now } } = this;
    const { firstRetry = Infinity, firstExpiry = Infinity } = this.#dormant ?? {};
    const times = { retry: firstRetry, reopenedRetry: Infinity, expiry: firstExpiry };
    for (const delivery of this.#open.values()) {
      times.expiry = Math.min(times.expiry, delivery.expiresAt);
      const retryAt = retryTimeOf(delivery, webhook, backoff, now);
      const kind = delivery.reopened ? "reopenedRetry" : "retry";
      if (retryAt > now) times[kind] = Math.min(times[kind], retryAt);
    }
    for (const { expiresAt } of this.queue) times.expiry = Math.min(times.expiry, expiresAt);
    // The webhook waits for this time even when the delivery that failed has been given up.
    if (goesOneByOne(webhook, backoff)) times.retry = backoff.retryAt ?? Infinity;
    return times;
  }

  summary(): BacklogSummary {
    const { queue } = this;
    const regular = this.regular();
    const unfiled = regular.filter(({ filed }) => !filed);
    const { count, oldestPosition, replayed } = totalsOf(
      [...regular, ...queue],
      this.#dormant?.totals,
    );
    const reopened = totalsOf(this.reopened());
    const [first] = regular;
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
      // An unfiled delivery is always one event, so any further event lies in a row.
      hasRows: count + reopened.count > unfiled.length,
      outstanding: count > 0 ? [count, oldestPosition, replayed] : null,
      reopened: reopened.count,
      oldestReopened: reopened.count > 0 ? reopened.oldestPosition : null,
      blocker: isBlocker ? first.id : null,
    };
  }

  toState(record: LaneRecord, inFlight: ReadonlyMap<DeliveryId, Send>): LaneState {
    const state = { record, open: this.#open, queue: this.queue, dormant: this.#dormant };
    return setAside(state, this.webhook, inFlight, this.world.now);
  }
}
