import { KIB } from "../bytes.ts";
import { type Clock, MINUTE, SECOND } from "../clock.ts";
import type { Store } from "./store.ts";
import { TEMPORARY, Transaction } from "./transaction.ts";

const NODES_PREFIX = [TEMPORARY, "node"] as const;
const HEARTBEAT = 10 * SECOND;
/** A nearly full disk still takes a write of a few bytes. */
const PROBE = new Uint8Array(48 * KIB);

/** Whether the store takes writes, and which nodes are using it. */
export class StoreHealth {
  readonly #node = [...NODES_PREFIX, crypto.randomUUID()] as const;
  #probe: { at: number; result: Promise<unknown> } | null = null;

  constructor(private readonly store: Store, private readonly clock: Clock) {}

  /** Fails as a write would. Anyone may ask, so the store is written to at most once a second. */
  async assertTakesWrites(): Promise<void> {
    const at = this.clock.now();
    if (this.#probe === null || Math.abs(at - this.#probe.at) >= SECOND) {
      const probe = new Transaction().setTemporary(
        [TEMPORARY, "probe"],
        crypto.getRandomValues(PROBE),
        MINUTE,
      );
      this.#probe = { at, result: this.store.commit(probe) };
    }
    await this.#probe.result;
  }

  /** Tells a backup that this node is running. Answers with when to do so again. */
  async beat(): Promise<number | null> {
    if (!this.store.remote) return null;
    await this.store.commit(new Transaction().setTemporary(this.#node, this.clock.now(), MINUTE));
    return this.clock.now() + HEARTBEAT;
  }

  async leave(): Promise<void> {
    if (this.store.remote) await this.store.commit(new Transaction().delete(this.#node));
  }
}

/** Nodes of a remote store that were heard from in the last 30 s and did not say that they stopped. */
export async function runningNodes(store: Store, now: number): Promise<number> {
  const beats = await Array.fromAsync(store.scan<number>(NODES_PREFIX));
  return beats.filter(({ value }) => value > now - 3 * HEARTBEAT).length;
}
