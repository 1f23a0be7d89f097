import { MIB } from "../../platform/bytes.ts";
import { type Clock, SECOND } from "../../platform/clock.ts";
import type { Allowance, Send } from "./decision/protocol.ts";

const POOL: Allowance = { requests: 1024, bytes: 32 * MIB };
const OVERDUE_POOL: Allowance = { requests: 6144, bytes: 32 * MIB };
/** Longer than a request waits for a server that is busy with both other pools. */
const OVERDUE_AFTER = 2 * SECOND;

/** What is still free of the requests and bytes that all lanes may have in flight. */
export class Pools {
  /** For any lane. */
  readonly common = { ...POOL };
  /** Only for what a receiver's answers have earned, so those that never answer cannot fill it. */
  readonly earned = { ...POOL };
  /** Takes over earned requests that have waited long, since a busy receiver can begin to hang. */
  readonly overdue = { ...OVERDUE_POOL };
  readonly #poolOf = new Map<Send, Allowance>();
  /** When each request in `earned` began, oldest first. */
  readonly #earnedAt = new Map<Send, number>();

  constructor(private readonly clock: Pick<Clock, "elapsed">) {}

  add(send: Send, pool: Allowance): void {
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
 * One lane's part of the pools. Its first request is outside them, so that others can never hold it
 * up. Beyond that it may hold only as much as it leaves free.
 */
export class LaneAllowance {
  readonly #held = new Set<Send>();
  #heldBytes = 0;
  /** Twice as many requests as were in flight at the last answer, as in TCP's slow start. */
  #earned = 0;
  #offeredFrom: Allowance;

  constructor(private readonly pools: Pools) {
    this.#offeredFrom = pools.common;
  }

  /** What the lane may add now. It must `take` that before any other lane asks. */
  offer(): Allowance {
    this.pools.moveOverdue();
    const common = this.#partOf(this.pools.common, Infinity);
    const earned = this.#partOf(this.pools.earned, this.#earned - this.#held.size);
    const isEarned = earned.requests > common.requests;
    this.#offeredFrom = isEarned ? this.pools.earned : this.pools.common;
    return isEarned ? earned : common;
  }

  /** The requests count from before their commit, so that no other lane is offered their room. */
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

  /** A request has ended while `inFlight` were under way. */
  noteOutcome(isReceiverUp: boolean, inFlight: number): void {
    this.#earned = isReceiverUp ? 2 * inFlight : 0;
  }

  #partOf(free: Allowance, most: number): Allowance {
    // Each one that it takes both adds to its own and leaves one fewer free.
    const bytes = (free.bytes - this.#heldBytes) / 2;
    const requests = Math.min(most, Math.floor((free.requests - this.#held.size) / 2));
    return { requests: bytes > 0 ? Math.max(0, requests) : 0, bytes };
  }
}
