import type { Store } from "./store.ts";
import type { Key, Transaction, Version } from "./transaction.ts";

export interface Due<Subject extends Key> extends Version {
  at: number;
  subject: Subject;
}

/** Work ordered by when it is due, so that finding it never scans what is not. */
export class DueIndex<Subject extends Key> {
  readonly #prefix: Key;

  constructor(...prefix: Key) {
    this.#prefix = prefix;
  }

  add(transaction: Transaction, at: number, subject: Subject): void {
    transaction.set([...this.#prefix, at, ...subject], true);
  }

  remove(transaction: Transaction, at: number, subject: Subject): void {
    transaction.delete([...this.#prefix, at, ...subject]);
  }

  /** Null at either end stands for "not in the index". */
  move(transaction: Transaction, from: number | null, to: number | null, subject: Subject): void {
    if (from === to) return;
    if (from !== null) this.remove(transaction, from, subject);
    if (to !== null) this.add(transaction, to, subject);
  }

  /** Everything due by `time`, oldest first. */
  async *dueBy(store: Store, time: number): AsyncIterable<Due<Subject>> {
    for await (const { key, versionstamp } of store.scan(this.#prefix, { before: [time + 1] })) {
      const [at, ...subject] = key.slice(this.#prefix.length);
      yield { key, versionstamp, at: at as number, subject: subject as Key as Subject };
    }
  }

  /** When the first entry after `time` is due. */
  async nextAfter(store: Store, time: number): Promise<number | null> {
    const [first] = await store.list(this.#prefix, { limit: 1, from: [time + 1] });
    return first ? first.key[this.#prefix.length] as number : null;
  }
}
