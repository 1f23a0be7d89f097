import type { Clock } from "../clock.ts";
import { type CommitResult, Committer } from "./committer.ts";
import { askStore, STORE_DEADLINE, StoreUnavailable } from "./deadline.ts";
import { KEYS_PER_READ, ReadBatcher } from "./read_batcher.ts";
import { type Key, Transaction, type Version } from "./transaction.ts";

export interface Entry<T> extends Version {
  value: T;
}

export interface Range {
  limit: number;
  reverse?: boolean;
  /** Lowest key to include, as the parts that follow the prefix. */
  from?: Key;
  /** Lowest key to leave out, as the parts that follow the prefix. */
  before?: Key;
}

const ROWS_PER_READ = 500;

/** Deno KV with a deadline on every call, and commits that share their fsync. */
export class Store {
  readonly #committer: Committer;
  readonly #reads = new ReadBatcher((keys) => this.getMany(keys));

  constructor(
    private readonly kv: Deno.Kv,
    /** Times the store's deadlines. */
    readonly clock: Clock,
    /** Whether other nodes may be working on the same data. */
    readonly remote: boolean,
  ) {
    this.#committer = new Committer(kv, clock, remote);
  }

  /** Others may be given the same value, so it must not be changed. */
  get<T>(key: Key): Promise<Entry<T | null>> {
    return this.#reads.read(key) as Promise<Entry<T | null>>;
  }

  async value<T>(key: Key): Promise<T | null> {
    return (await this.get<T>(key)).value;
  }

  /** Each run of ten keys is read at one moment. */
  async getMany<T>(keys: readonly Key[]): Promise<Entry<T | null>[]> {
    const reads: Promise<Deno.KvEntryMaybe<T>[]>[] = [];
    for (let start = 0; start < keys.length; start += KEYS_PER_READ) {
      const run = keys.slice(start, start + KEYS_PER_READ);
      reads.push(askStore(this.clock, () => this.kv.getMany<T[]>(run)));
    }
    return (await Promise.all(reads)).flat() as Entry<T | null>[];
  }

  /** Two keys as they were at one moment. */
  getPair<A, B>(a: Key, b: Key): Promise<[Entry<A | null>, Entry<B | null>]> {
    return this.getMany([a, b]) as Promise<[Entry<A | null>, Entry<B | null>]>;
  }

  async counters(keys: readonly Key[]): Promise<number[]> {
    const entries = await this.getMany<Deno.KvU64>(keys);
    return entries.map(({ value }) => counterValue(value));
  }

  /** Up to 500 rows are read at one moment; a longer listing can see part of a commit. */
  list<T>(prefix: Key, { limit, reverse, from, before }: Range): Promise<Entry<T>[]> {
    const start = from && [...prefix, ...from];
    const end = before && [...prefix, ...before];
    const selector = start && end ? { start, end } : start ? { prefix, start } : { prefix, end };
    const options = { limit, reverse, batchSize: Math.min(limit, ROWS_PER_READ) };
    return askStore(
      this.clock,
      () => Array.fromAsync(this.kv.list<T>(selector, options)) as Promise<Entry<T>[]>,
    );
  }

  /** Every row under a prefix, in key order, a page in memory at a time. */
  async *scan<T>(prefix: Key, range: Pick<Range, "from" | "before"> = {}): AsyncIterable<Entry<T>> {
    const limit = 100;
    for (let from = range.from;;) {
      const page = await this.list<T>(prefix, { limit, from, before: range.before });
      yield* page;
      if (page.length < limit) return;
      from = justAfter(page.at(-1)!.key.slice(prefix.length));
    }
  }

  /** With a `leader` that waits for its own commit, it takes effect in that commit or not at all. */
  commit(transaction: Transaction, leader?: Transaction): Promise<CommitResult> {
    return this.#committer.commit(transaction, leader);
  }

  begin(): ReadingTransaction {
    return new ReadingTransaction(this);
  }

  /** Runs `build` and commits what it wrote, again from the start if what it read has changed. */
  async transact<T>(build: (transaction: ReadingTransaction) => Promise<T>): Promise<T> {
    const deadline = this.clock.elapsed() + STORE_DEADLINE;
    do {
      const transaction = this.begin();
      const result = await build(transaction);
      if (transaction.mutations.length === 0 || await this.commit(transaction)) return result;
    } while (this.clock.elapsed() < deadline);
    throw new StoreUnavailable("too many writers on one record");
  }
}

export class ReadingTransaction extends Transaction {
  constructor(private readonly store: Store) {
    super();
  }

  /** Reads a value, and commits only if it is still the same by then. */
  async read<T>(key: Key): Promise<T | null> {
    const entry = await this.store.get<T>(key);
    this.check(entry);
    return entry.value;
  }
}

/** The lowest key that sorts after `key`. */
export function justAfter(key: Key): Key {
  return [...key, ""];
}

/** Counters wrap at 64 bits, which is how they go down. */
export function counterValue(stored: Deno.KvU64 | null): number {
  return Number(BigInt.asIntN(64, stored?.value ?? 0n));
}
