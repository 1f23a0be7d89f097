import { eventId, expiresAt, type StoredEvent } from "../../events/event.ts";
import { DAY, MINUTE, nextMinute } from "../../platform/clock.ts";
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
  startRun,
} from "../delivery.ts";
import { findFiled } from "../history.ts";
import {
  deliveriesIn,
  extendStreak,
  firstIn,
  lengthOf,
  type Streak,
  streaksPrefix,
} from "../streak.ts";
import type { WebhookRef } from "../webhook.ts";
import { type LaneState, LINE_CLEARED } from "./state.ts";

/** The lane's next state, and the delivery records that go into the same commit. */
export class Ledger {
  readonly transaction = new Transaction();
  // Written in this turn, so not in the store yet.
  readonly #saved: Delivery[] = [];
  #filed: Streak = "";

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
    const written = [...deliveriesIn(this.#filed), ...this.#saved];
    return written.findLast((delivery) => delivery.id === id) ??
      await findFiled(this.parts.store, this.ref, id);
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
    this.transaction.set(deliveryKey(this.ref, delivery.id), delivery);
    this.#saved.push(delivery);
    this.#joinRun(delivery);
    this.update(LINE_CLEARED);
  }

  /** Like `finish`, for a plain success. It is filed and counted with the next `fileRecent`. */
  finishPlainly(delivery: Delivery): void {
    if (this.lane.recent !== "" && !fileTogether(firstIn(this.lane.recent), delivery)) {
      this.fileRecent();
    }
    this.update({ ...LINE_CLEARED, recent: extendStreak(this.lane.recent, delivery) });
  }

  fileRecent(): void {
    const { transaction, ref, lane: { recent } } = this;
    if (recent === "") return;
    const first = firstIn(recent);
    transaction.set([...streaksPrefix(ref), first.id], recent);
    countDaily(transaction, deliveredSeries(ref[0]), first.attempts[0]!.at, lengthOf(recent));
    this.#filed += recent;
    this.#joinRun(first);
    this.update({ recent: "" });
  }

  /** The failures stand, or a dead endpoint whose backlog keeps expiring would never be paused. */
  expire(delivery: Delivery): void {
    this.save(asExpired(delivery));
    this.update({ retryAt: null, missed: this.lane.missed + (delivery.members?.length ?? 1) });
  }

  save(delivery: Delivery): void {
    saveDelivery(this.transaction, this.ref, delivery);
    this.#saved.push(delivery);
  }

  /** Puts a record in a run: the records that expire in one minute share an entry in the purge's index. */
  #joinRun(delivery: Delivery): void {
    const runExpiresAt = nextMinute(delivery.expiresAt);
    // A run that is about to be purged may be gone before this record is written.
    const closing = runExpiresAt <= this.parts.clock.now() + MINUTE;
    if (runExpiresAt === this.lane.runExpiresAt && !closing) return;
    startRun(this.transaction, this.ref, delivery);
    this.update({ runExpiresAt });
  }
}

/** A streak is purged whole, and counted on one day. */
function fileTogether(a: Delivery, b: Delivery): boolean {
  const daySent = ({ attempts }: Delivery): number => Math.floor(attempts[0]!.at / DAY);
  return nextMinute(a.expiresAt) === nextMinute(b.expiresAt) && daySent(a) === daySent(b);
}
