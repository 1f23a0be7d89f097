// Bounds the sockets and bytes of all lanes together, in such a way that receivers which hang
// cannot use up what the healthy ones need. Each request in flight is counted in one of three
// pools.
import { MIB } from "../../../platform/bytes.ts";
import { type Clock, SECOND } from "../../../platform/clock.ts";
import type { Quota, Send } from "../decision/protocol.ts";

const POOL: Quota = { requests: 1024, bytes: 32 * MIB };
const OVERDUE_POOL: Quota = { requests: 6144, bytes: 32 * MIB };
/** A healthy receiver answers sooner than this, even while this server is very busy. */
const OVERDUE_AFTER = 2 * SECOND;

/** Each pool says how much of it is still free. */
export class Pools {
  /** Any lane may use this pool. */
  readonly common = { ...POOL };
  /** Only lanes whose receivers are answering may use this one, so hanging ones cannot fill it. */
  readonly earned = { ...POOL };
  /** A receiver may begin to hang later. Its slow requests then move here, and free `earned`. */
  readonly overdue = { ...OVERDUE_POOL };
  readonly #poolOf = new Map<Send, Quota>();
  /** When each request in `earned` began, oldest first. */
  readonly #earnedAt = new Map<Send, number>();

  constructor(private readonly clock: Pick<Clock, "elapsed">) {}

  add(send: Send, pool: Quota): void {
    this.#poolOf.set(send, pool);
    if (pool === this.earned) this.#earnedAt.set(send, this.clock.elapsed());
    pool.requests--;
    pool.bytes -= send.bytes;
  }

  remove(send: Send): void {
    const pool = this.#poolOf.get(send);
    if (pool === undefined) return;
    this.#poolOf.delete(send);
    this.#earnedAt.delete(send);
    pool.requests++;
    pool.bytes += send.bytes;
  }

  moveOverdue(): void {
    const { overdue } = this;
    for (const [send, at] of this.#earnedAt) {
      const hasRoom = overdue.requests > 0 && overdue.bytes >= send.bytes;
      if (!hasRoom || this.clock.elapsed() - at < OVERDUE_AFTER) return;
      this.remove(send);
      this.add(send, overdue);
    }
  }
}

/**
 * One lane's part of the pools. Its first request is outside them, so that other lanes can never
 * stop it. Beyond that, it may hold only as much of a pool as it leaves free for others.
 */
export class LaneQuota {
  readonly #held = new Set<Send>();
  #heldBytes = 0;
  /** Its limit in `earned`: twice what was in flight at the last answer, as in TCP's slow start. */
  #earned = 0;
  #offeredFrom: Quota;

  constructor(private readonly pools: Pools) {
    this.#offeredFrom = pools.common;
  }

  /** How much more the lane may start now. Call `takeIf` next, with no `await` between. */
  offer(): Quota {
    this.pools.moveOverdue();
    const common = this.#partOf(this.pools.common, Infinity);
    const earned = this.#partOf(this.pools.earned, this.#earned - this.#held.size);
    const isEarned = earned.requests > common.requests;
    this.#offeredFrom = isEarned ? this.pools.earned : this.pools.common;
    return isEarned ? earned : common;
  }

  /** Reserves room for the requests before their commit, and gives it back if the commit fails. */
  async takeIf(sends: Send[], commit: () => Promise<boolean>): Promise<boolean> {
    for (const send of sends) this.take(send);
    let isCommitted = false;
    try {
      return isCommitted = await commit();
    } finally {
      if (!isCommitted) sends.forEach((send) => this.release(send));
    }
  }

  take(send: Send): void {
    if (this.#held.size > 0) this.pools.add(send, this.#offeredFrom);
    this.#held.add(send);
    this.#heldBytes += send.bytes;
  }

  release(send: Send): void {
    if (this.#held.delete(send)) this.#heldBytes -= send.bytes;
    this.pools.remove(send);
  }

  /** Call this when a request ends, with the number that were in flight. */
  noteOutcome(isReceiverUp: boolean, inFlight: number): void {
    this.#earned = isReceiverUp ? 2 * inFlight : 0;
  }

  #partOf(free: Quota, most: number): Quota {
    // Taking one leaves one fewer free, so the lane may take half of the difference.
    const bytes = (free.bytes - this.#heldBytes) / 2;
    const requests = Math.min(most, Math.floor((free.requests - this.#held.size) / 2));
    return { requests: bytes > 0 ? Math.max(0, requests) : 0, bytes };
  }
}
