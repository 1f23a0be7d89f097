import type { Store } from "./store.ts";
import { type Key, Transaction, type Version } from "./transaction.ts";

export interface Due<Subject extends Key> extends Version {
  at: number;
  subject: Subject;
}

const ENTRIES_PER_READ = 100;
/** Bounds the rows that are in memory, and that one turn of the event loop handles. */
const OWNERS_AT_ONCE = 10;

/** Work ordered by when it is due, so that finding it never scans what is not. */
export class DueIndex<Subject extends Key> {
  readonly #prefix: Key;

  constructor(...prefix: Key) {
    this.#prefix = prefix;
  }

  key(at: number, subject: Subject): Key {
    return [...this.#prefix, at, ...subject];
  }

  add(transaction: Transaction, at: number, subject: Subject): Key {
    const key = this.key(at, subject);
    transaction.set(key, true);
    return key;
  }

  remove(transaction: Transaction, at: number, subject: Subject): void {
    transaction.delete(this.key(at, subject));
  }

  /** Null at either end stands for "not in the index". */
  move(transaction: Transaction, from: number | null, to: number | null, subject: Subject): void {
    if (from === to) return;
    if (from !== null) this.remove(transaction, from, subject);
    if (to !== null) this.add(transaction, to, subject);
  }

  /** Everything due by `time`, oldest first. */
  async *dueBy(store: Store, time: number): AsyncIterable<Due<Subject>> {
    for await (const entry of store.scan(this.#prefix, { before: [time + 1] })) {
      yield this.#due(entry);
    }
  }

  /**
   * Hands what is due by `time` to `work`, some of one owner's entries at a time, which it must
   * delete. Several owners go side by side, so that they share their commits.
   */
  async forEachOwner(
    store: Store,
    time: number,
    stopping: AbortSignal,
    ownerOf: (subject: Subject) => unknown,
    work: (entries: Due<Subject>[]) => Promise<void>,
  ): Promise<void> {
    while (!stopping.aborted) {
      const page = await this.first(store, ENTRIES_PER_READ, time);
      if (page.length === 0) return;
      const owners = Map.groupBy(page, ({ subject }) => ownerOf(subject));
      // A failure must not leave the others at work while the caller tries again, or stops.
      for (const each of await Promise.allSettled(owners.values().take(OWNERS_AT_ONCE).map(work))) {
        if (each.status === "rejected") throw each.reason;
      }
    }
  }

  /** The earliest entries that are due by `time`, read at one moment. */
  async first(store: Store, limit: number, time = Infinity): Promise<Due<Subject>[]> {
    return (await store.list(this.#prefix, { limit, before: [time + 1] })).map((entry) =>
      this.#due(entry)
    );
  }

  /** When the first entry after `time` is due. */
  async nextAfter(store: Store, time: number): Promise<number | null> {
    const [first] = await store.list(this.#prefix, { limit: 1, from: [time + 1] });
    return first ? first.key[this.#prefix.length] as number : null;
  }

  /** Makes everything that is due after `time` due then. */
  async pullBack(store: Store, time: number): Promise<void> {
    for await (const entry of store.scan(this.#prefix, { from: [time + 1] })) {
      const { at, subject } = this.#due(entry);
      const transaction = new Transaction().check(entry);
      this.move(transaction, at, time, subject);
      await store.commit(transaction);
    }
  }

  #due({ key, versionstamp }: Version): Due<Subject> {
    const [at, ...subject] = key.slice(this.#prefix.length);
    return { key, versionstamp, at: at as number, subject: subject as Key as Subject };
  }
}
