import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { PostgresServer } from "../../scripts/support/postgres.ts";
import { systemClock } from "../../src/platform/clock.ts";
import type { Database } from "../../src/platform/store/database.ts";
import { KvDatabase } from "../../src/platform/store/kv_database.ts";
import { PostgresDatabase } from "../../src/platform/store/postgres/postgres_database.ts";
import { justAfter, Store } from "../../src/platform/store/store.ts";
import { EMBEDDED_KV, REMOTE_KV } from "../../src/platform/store/traits.ts";
import { type Key, Transaction } from "../../src/platform/store/transaction.ts";
import { aroundCommits } from "../support/kv_faults.ts";
import { ACCESS_TOKEN, DenoKv } from "./denokv.ts";
import { PostgresProxy } from "./postgres_proxy.ts";
import { StoreProxy } from "./store_proxy.ts";

interface Faults {
  losesReply: (commit: Buffer) => boolean;
}

/** Each answers with a way to open one more client, and with what lies between them and the data. */
const STORES: Record<
  string,
  (cleanup: AsyncDisposableStack) => Promise<[open: () => Promise<Database>, Faults]>
> = {
  async "embedded Deno KV"(cleanup) {
    const folder = await Deno.makeTempDir({ prefix: "postern-test-" });
    cleanup.defer(() => Deno.remove(folder, { recursive: true }));
    const faults: Faults = { losesReply: () => false };
    const wrap = aroundCommits(async (commit, written) => {
      const result = await commit();
      if (faults.losesReply(Buffer.from(written.join()))) throw new Error("no reply");
      return result;
    });
    const kv = wrap(cleanup.use(await Deno.openKv(`${folder}/kv.db`)));
    const database = Object.assign(new KvDatabase(kv, EMBEDDED_KV), { close() {} });
    return [() => Promise.resolve(database), faults];
  },
  async denokv(cleanup) {
    const server = cleanup.use(new DenoKv());
    await server.start();
    const proxy = cleanup.use(new StoreProxy(server.url));
    Deno.env.set("DENO_KV_ACCESS_TOKEN", ACCESS_TOKEN);
    return [async () => new KvDatabase(await Deno.openKv(proxy.url), REMOTE_KV), proxy];
  },
  async PostgreSQL(cleanup) {
    const server = await cleanup.use(new PostgresServer()).start();
    const proxy = cleanup.use(new PostgresProxy(server.port));
    return [() => PostgresDatabase.open(proxy.url, systemClock), proxy];
  },
};

const write = () => new Transaction();
const absent = (...key: Key) => ({ key, versionstamp: null });
const times = <T>(count: number, make: (n: number) => T) =>
  Array.from({ length: count }, (_, n) => make(n));

/** Strings by their UTF-8, then numbers, and a key before those that continue it. */
function compareKeys(a: Key, b: Key): number {
  if (a.length === 0 || b.length === 0) return a.length - b.length;
  const [x, y] = [a[0]!, b[0]!];
  if (x === y) return compareKeys(a.slice(1), b.slice(1));
  if (typeof x !== typeof y) return typeof x === "string" ? -1 : 1;
  return typeof x === "number"
    ? x - (y as number)
    : Buffer.compare(Buffer.from(x), Buffer.from(y as string));
}

/** `a` and `b` are two nodes, which share no queue. */
const RULES: Record<string, (a: Store, b: Store, faults: Faults) => Promise<void>> = {
  async "keys sort by their parts, and come back as they were"(a, b) {
    const part = fc.oneof(
      fc.constantFrom("", "a", "a\0", "a\0b", "\0", "B", "é", "\uffff", "\ufeffa", "😀", "10", "9"),
      fc.constantFrom(-Infinity, -1e300, -2, -0.5, 0, 1, 9, 10, 2 ** 53, Infinity),
      fc.string({ unit: "grapheme", maxLength: 3 }),
      fc.integer(),
    );
    const drawn = await fc.sample(fc.array(part, { minLength: 1, maxLength: 3 }), {
      seed: 1,
      numRuns: 600,
    });
    const keys = [...new Map(drawn.map((key) => [Deno.inspect(key), [...key]])).values()];
    await a.commit(keys.reduce((all, key) => all.set(["order", ...key], true), write()));
    const stored = await Array.fromAsync(b.scan(["order"]), ({ key }) => key.slice(1));
    assert.deepEqual(stored, keys.toSorted(compareKeys));
  },

  async "a listing keeps to its prefix, bounds, direction and limit"(a) {
    const others = [["r"], ["r\0", 1], ["ra", 1], ["q", 1]];
    const keys = [...others, ...times(5, (n) => ["r", n])];
    await a.commit(keys.reduce((all, key) => all.set(key, key[1] ?? "own"), write()));
    const list = async (range: object) =>
      (await a.list(["r"], { limit: 10, ...range })).map(({ value }) => value);
    assert.deepEqual(await list({}), [0, 1, 2, 3, 4]);
    assert.deepEqual(await list({ from: [1], before: [3] }), [1, 2]);
    assert.deepEqual(await list({ from: justAfter([1]), limit: 2 }), [2, 3]);
    assert.deepEqual(await list({ before: [4], reverse: true, limit: 2 }), [3, 2]);
    assert.deepEqual(await list({ from: [2], before: [2] }), []);
    const together = [{ reverse: true }, { from: [5] }, { limit: 1 }, { from: [3], limit: 5000 }];
    assert.deepEqual(await Promise.all(together.map(list)), [[4, 3, 2, 1, 0], [], [0], [3, 4]]);
  },

  async "values come back as they were, in the order asked"(a, b) {
    const values = [
      ...[true, 0, -1.5, Infinity, "", "\0\ud800é", 2n ** 70n, new Uint8Array()],
      ...[Uint8Array.of(0, 255), new Deno.KvU64(2n ** 64n - 1n), [1, null, undefined]],
      { gone: undefined, nested: { bytes: Uint8Array.of(1, 2) } },
    ];
    await a.commit(values.reduce<Transaction>((all, one, n) => all.set(["v", n], one), write()));
    const keys = [...times(values.length, (n) => ["v", n]).reverse(), ["v", "none"], ["v", 0]];
    const read = (await Promise.all([b.getMany(keys.slice(0, 3)), b.getMany(keys.slice(3))]))
      .flat();
    assert.deepEqual(read.map(({ value }) => value), [...values.toReversed(), null, true]);
  },

  async "a check on a missing key holds until the key is written, and after it is deleted"(a, b) {
    const claim = (store: Store) => store.commit(write().check(absent("m")).set(["m"], 1));
    const first = await claim(a);
    assert.equal((await b.get(["m"])).versionstamp, first);
    assert.equal(await claim(b), null);
    await a.commit(write().delete(["m"]));
    assert.equal(await b.commit(write().check({ key: ["m"], versionstamp: first })), null);
    assert.ok((await claim(b))! > first!);
  },

  async "a failed check writes nothing, even if the value is the same again"(a, b) {
    await a.commit(write().set(["f", 1], "same").set(["f", 2], "kept"));
    const before = await a.get(["f", 1]);
    await b.commit(write().set(["f", 1], "same"));
    const late = write().check(before).delete(["f", 2]).set(["f", 3], 1).add(["f", 4], 1);
    assert.equal(await a.commit(late), null);
    assert.deepEqual((await a.list(["f"], { limit: 9 })).map((e) => e.value), ["same", "kept"]);
  },

  async "the last write of a key in a commit wins"(a) {
    await a.commit(
      write().set(["w", 1], 1).set(["w", 1], 2).set(["w", 2], 1).delete(["w", 2])
        .delete(["w", 3]).set(["w", 3], 3),
    );
    assert.deepEqual((await a.list(["w"], { limit: 9 })).map((e) => e.value), [2, 3]);
  },

  async "counters lose no sum, go below zero, and start again when deleted"(a, b) {
    await Promise.all([a, b].map(async (store) => {
      for (let n = 0; n < 20; n++) await store.commit(write().add(["c", 1], 3).add(["c", 2], -1));
    }));
    assert.deepEqual(await a.counters([["c", 1], ["c", 2], ["c", 3]]), [120, -40, 0]);
    const before = await a.get(["c", 2]);
    await a.commit(write().delete(["c", 1]).add(["c", 1], 5).add(["c", 2], 41));
    assert.deepEqual(await a.counters([["c", 1], ["c", 2]]), [5, 1]);
    assert.equal(await a.commit(write().check(before).delete(["c", 2])), null);
  },

  async "the limits on a key, a value and a commit are the same"(a) {
    assert.ok(await a.commit(write().set(["k".repeat(2046)], new Uint8Array(65_536))));
    const tooLarge = [
      write().set(["k".repeat(2047)], 1),
      write().set(["l"], new Uint8Array(65_537)),
      write().set(["l"], "x".repeat(65_537)),
      times(14, (n) => n).reduce((all, n) => all.set(["l", n], new Uint8Array(60_000)), write()),
    ];
    for (const one of tooLarge) await assert.rejects(a.commit(one), { status: 413 });
    const [refused, beside] = [a.getMany([["k".repeat(2047)]]), a.getMany([["l"]])];
    await assert.rejects(refused, { status: 413 });
    assert.equal((await beside)[0]!.value, null);
    assert.deepEqual(await a.list(["l"], { limit: 1 }), []);
    const most = times(990, (n) => n).reduce((all, n) => all.set(["l", n], n), write());
    for (let n = 1; n < a.traits.maxChecks; n++) most.check(absent("l", n));
    assert.ok(await a.commit(most));
    assert.equal((await a.list(["l"], { limit: 1000 })).length, 990);
  },

  async "simultaneous changes of one record all count"(a, b) {
    await Promise.all(times(40, (n) =>
      (n % 2 ? a : b).transact(async (transaction) => {
        transaction.set(["s"], (await transaction.read<number>(["s"]) ?? 0) + 1);
      })));
    assert.equal(await a.value(["s"]), 40);
  },

  async "of two commits with crossing checks, exactly one succeeds"(a, b) {
    for (let round = 0; round < 60; round++) {
      const keys = [["x", round, 0], ["x", round, 1]];
      if (round % 2) await a.commit(write().set(keys[0]!, 0).set(keys[1]!, 0));
      const read = await a.getMany(keys);
      const results = await Promise.all([a, b].map((store, own) => {
        // The padding keeps each at work for long enough that the two overlap.
        const padded = times(100, (n) => n).reduce((all, n) => all.set(["p", own, n], n), write());
        return store.commit(padded.check(read[1 - own]!).set(keys[own]!, 1));
      }));
      assert.equal(results.filter(Boolean).length, 1, `Round ${round}`);
    }
  },

  async "a reader sees all of a commit or none"(a, b) {
    let done = false;
    const writing = (async () => {
      for (let n = 0; n < 40; n++) await a.commit(write().set(["t", 1], n).set(["t", 2], n));
    })().finally(() => done = true);
    while (!done) {
      for (const rows of [await b.getPair(["t", 1], ["t", 2]), await b.list(["t"], { limit: 2 })]) {
        assert.equal(rows[0]?.value, rows[1]?.value);
      }
    }
    await writing;
  },

  async "a commit whose answer is lost takes effect once, and is never called a conflict"(
    a,
    b,
    faults,
  ) {
    let tries = 0;
    faults.losesReply = (commit) => commit.includes("lost") && ++tries === 1;
    const sent = a.commit(write().check(absent("lost")).set(["lost"], 1).add(["lost", "sum"], 1));
    if (a.traits.resendsFor > 0) assert.equal(await sent, (await b.get(["lost"])).versionstamp);
    else await assert.rejects(sent, { status: 503 });
    assert.equal(tries, a.traits.resendsFor > 0 ? 2 : 1);
    assert.deepEqual(await b.counters([["lost", "sum"]]), [1]);
  },
};

for (const [name, start] of Object.entries(STORES)) {
  Deno.test(`${name} keeps the store's rules`, async (t) => {
    await using cleanup = new AsyncDisposableStack();
    const [open, faults] = await start(cleanup);
    const openStore = async () =>
      new Store(cleanup.adopt(await open(), (database) => database.close()), systemClock);
    const [a, b] = await Promise.all([openStore(), openStore()]);
    for (const [rule, check] of Object.entries(RULES)) {
      await t.step(rule, () => check(a, b, faults));
    }
  });
}
