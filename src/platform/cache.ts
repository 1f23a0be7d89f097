import { type Clock, SECOND } from "./clock.ts";

/** How long a change made on another node can go unseen here. */
const LIFETIME = 2 * SECOND;

/** Keeps small records off the hot path. Whoever changes one on this node calls `clear`. */
export class Cache<Key, Value> {
  #values = new Map<Key, Promise<Value>>();
  #clearedAt = 0;

  constructor(
    private readonly clock: Clock,
    private readonly load: (key: Key) => Promise<Value>,
  ) {}

  get(key: Key): Promise<Value> {
    if (Math.abs(this.clock.now() - this.#clearedAt) >= LIFETIME) this.clear();
    const values = this.#values;
    let value = values.get(key);
    if (value === undefined) {
      values.set(key, value = this.load(key));
      // A record that is missing now may be made on another node a moment later.
      value.then((found) => found === null && values.delete(key), () => values.delete(key));
    }
    return value;
  }

  clear(): void {
    this.#values = new Map();
    this.#clearedAt = this.clock.now();
  }
}
