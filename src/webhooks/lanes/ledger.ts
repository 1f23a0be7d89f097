import { eventId, expiresAt, type StoredEvent } from "../../events/event.ts";
import { MINUTE, nextMinute } from "../../platform/clock.ts";
import { nextUlid, ulidOf } from "../../platform/ids.ts";
import type { Platform } from "../../platform/platform.ts";
import { countDaily } from "../../platform/store/daily_counts.ts";
import { Transaction } from "../../platform/store/transaction.ts";
import {
  asExpired,
  deliveredSeries,
  type Delivery,
  deliveryKey,
  saveDelivery,
} from "../delivery.ts";
import type { WebhookRef } from "../webhook.ts";
import { recentDeliveries, withRecent } from "./recent.ts";
import { type LaneState, LINE_CLEARED } from "./state.ts";

/** The lane's next state, and the delivery records that go into the same commit. */
export class Ledger {
  readonly transaction = new Transaction();
  /** Written in this turn, so not in the store yet. */
  readonly #saved = new Map<string, Delivery>();

  constructor(
    private readonly parts: Pick<Platform, "store" | "clock" | "newId">,
    readonly ref: WebhookRef,
    public lane: LaneState,
  ) {}

  update(change: Partial<LaneState>): void {
    this.lane = { ...this.lane, ...change };
  }

  async find(id: string): Promise<Delivery | null> {
    if (this.lane.current?.id === id) return this.lane.current;
    this.fileRecent();
    return this.#saved.get(id) ?? await this.parts.store.value<Delivery>(deliveryKey(this.ref, id));
  }

  /** A delivery with no attempts, named after its first event. Null stands for one that has expired. */
  open(first: StoredEvent | null): Omit<Delivery, "position" | "sequence"> {
    const { lastDeliveryId } = this.lane;
    const fresh = this.parts.newId("dlv");
    // The purge needs a lane's ids in order, also after a node with a faster clock held it.
    const id = fresh > lastDeliveryId ? fresh : `dlv_${nextUlid(ulidOf(lastDeliveryId), 0)}`;
    this.update({ lastDeliveryId: id });
    return {
      id,
      eventId: first && eventId(first),
      eventType: first && first.type,
      status: "pending",
      attempts: [],
      attemptCount: 0,
      expiresAt: first ? expiresAt(first) : this.parts.clock.now(),
    };
  }

  /** Ends the delivery at the front of the line, which was delivered or skipped. */
  finish(delivery: Delivery): void {
    this.fileRecent();
    this.#file(delivery);
    this.update(LINE_CLEARED);
  }

  /** Like `finish`, for a plain success. It is filed and counted with the next `fileRecent`. */
  finishPlainly(delivery: Delivery): void {
    this.update({ ...LINE_CLEARED, recent: withRecent(this.lane.recent, delivery) });
  }

  fileRecent(): void {
    if (this.lane.recent === "") return;
    for (const delivery of recentDeliveries(this.lane.recent)) {
      this.#file(delivery);
      countDaily(this.transaction, deliveredSeries(this.ref[0]), delivery.attempts[0]!.at);
    }
    this.update({ recent: "" });
  }

  /** The failures stand, or a dead endpoint whose backlog keeps expiring would never be paused. */
  expire(delivery: Delivery): void {
    this.save(asExpired(delivery));
    this.update({ retryAt: null, missed: this.lane.missed + (delivery.members?.length ?? 1) });
  }

  save(delivery: Delivery, startsRun = true): void {
    saveDelivery(this.transaction, this.ref, delivery, startsRun);
    this.#saved.set(delivery.id, delivery);
  }

  #file(delivery: Delivery): void {
    const runExpiresAt = nextMinute(delivery.expiresAt);
    const continuesRun = runExpiresAt === this.lane.runExpiresAt;
    // A run that is about to be purged may be gone before this record is written.
    this.save(delivery, !continuesRun || runExpiresAt <= this.parts.clock.now() + MINUTE);
    if (!continuesRun) this.update({ runExpiresAt });
  }
}
