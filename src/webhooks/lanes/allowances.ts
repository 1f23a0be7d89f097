import { MIB } from "../../platform/bytes.ts";
import type { Allowance, Send } from "./decision/protocol.ts";

const POOL: Allowance = { requests: 1024, bytes: 32 * MIB };

/** What is still free of the requests and bytes that all lanes may have in flight. */
export class Pools {
  /** For any lane. */
  readonly common = { ...POOL };
  /** Only for what a receiver's answers have earned, so receivers that hang cannot fill it. */
  readonly earned = { ...POOL };
}

/**
 * One lane's part of the pools. Its first request is outside them, so that others can never hold it
 * up. Beyond that it may hold only as much as it leaves free.
 */
export class LaneAllowance {
  /** The pool that each request in flight came from. */
  readonly #held = new Map<Send, Allowance | null>();
  #heldBytes = 0;
  /** Twice as many requests as were in flight at the last answer, as in TCP's slow start. */
  #earned = 0;
  #offeredFrom: Allowance;

  constructor(private readonly pools: Pools) {
    this.#offeredFrom = pools.common;
  }

  /** What the lane may add now. It must `take` that before any other lane asks. */
  offer(): Allowance {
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
    const pool = this.#held.size === 0 ? null : this.#offeredFrom;
    this.#held.set(send, pool);
    this.#heldBytes += send.bytes;
    if (pool === null) return;
    pool.requests--;
    pool.bytes -= send.bytes;
  }

  release(send: Send): void {
    const pool = this.#held.get(send);
    if (pool === undefined) return;
    this.#held.delete(send);
    this.#heldBytes -= send.bytes;
    if (pool === null) return;
    pool.requests++;
    pool.bytes += send.bytes;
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
