import { KIB, MIB } from "../../platform/bytes.ts";

/** A file is in memory several times over while it is joined, examined and sealed. */
const SHARED_BYTES = 48 * MIB;
/** Ordinary forms stay under this, so uploads cannot crowd them out. */
const FREE_BYTES = 64 * KIB;

/** One request's part of the budget. */
export interface Share extends Disposable {
  /** False when these bytes do not fit. The share is then empty, and takes no more. */
  grow(bytes: number): boolean;
}

/**
 * Bounds the bytes that all requests together hold in memory. They count as they arrive, not as
 * they are announced, and a request that is turned away makes room for the others at once.
 */
export class MemoryBudget {
  #used = 0;

  open(): Share {
    let received = 0;
    let held = 0;
    let refused = false;
    const release = (): void => {
      this.#used -= held;
      held = 0;
      refused = true;
    };
    const grow = (bytes: number): boolean => {
      if (refused || (received += bytes) <= FREE_BYTES) return !refused;
      held += bytes;
      if ((this.#used += bytes) > SHARED_BYTES) release();
      return !refused;
    };
    return { grow, [Symbol.dispose]: release };
  }
}
