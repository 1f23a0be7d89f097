import { MINUTE, SECOND } from "../clock.ts";
import type { Lease } from "./lease.ts";
import type { Entry, Store } from "./store.ts";
import { type Key, TEMPORARY, Transaction } from "./transaction.ts";

const LOSSES_BEFORE_CLAIM = 2;
/** A claim lasts this long, so a node that dies while holding one delays the others no longer. */
const CLAIM_LIFETIME = SECOND;

/**
 * Lets a node in at a record that another keeps writing. The last writer knows the record's version
 * and the others must read it first, so they could lose every race. One that keeps losing claims
 * the next write. This is only for fairness: the record's own check keeps it right.
 */
export class RightOfWay {
  readonly #holder = crypto.randomUUID();
  readonly #key: readonly [typeof TEMPORARY, ...Key];
  #claim: Entry<Lease | null>;
  #losses = 0;

  constructor(private readonly store: Store, record: Key) {
    this.#key = [TEMPORARY, "right_of_way", ...record];
    this.#claim = this.#unclaimed;
  }

  /** False while another node has the next write. A claim is looked for only after a lost race. */
  async isOpen(): Promise<boolean> {
    if (this.#losses === 0) return true;
    const { value } = this.#claim = await this.store.get<Lease>(this.#key);
    return value === null || value.holder === this.#holder || value.until <= this.store.clock.now();
  }

  /** Commits a write to the record, unless a claim has come since `isOpen` or the last write. */
  async commit(transaction: Transaction): Promise<string | null> {
    const { store } = this;
    if (!store.traits.shared) return store.commit(transaction);
    transaction.check(this.#claim);
    if (this.#claim.value) transaction.delete(this.#key);
    const versionstamp = await store.commit(transaction);
    if (versionstamp !== null) {
      this.#claim = this.#unclaimed;
      this.#losses = 0;
    } else if (++this.#losses >= LOSSES_BEFORE_CLAIM) {
      const claim: Lease = { holder: this.#holder, until: store.clock.now() + CLAIM_LIFETIME };
      await store.commit(
        new Transaction().check(this.#claim).setTemporary(this.#key, claim, MINUTE),
      );
    }
    return versionstamp;
  }

  /** Gives up this node's claim, when it turns out to have nothing to write. */
  async pass(): Promise<void> {
    if (this.#claim.value?.holder === this.#holder) await this.commit(new Transaction());
  }

  get #unclaimed(): Entry<null> {
    return { key: this.#key, value: null, versionstamp: null };
  }
}
