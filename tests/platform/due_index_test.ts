import assert from "node:assert/strict";
import { DueIndex } from "../../src/platform/store/due_index.ts";
import { Transaction } from "../../src/platform/store/transaction.ts";
import { TestApp } from "../support/app.ts";

const index = new DueIndex<[owner: number, item: number]>("test_due");

/** Gives each owner three entries, due at the times 1, 2 and 3. */
async function fill({ storage: { store } }: TestApp, owners: number) {
  const transaction = new Transaction();
  for (let owner = 0; owner < owners; owner++) {
    for (const at of [1, 2, 3]) index.add(transaction, at, [owner, at]);
  }
  await store.commit(transaction);
  return store;
}

Deno.test("each due entry is handed out once, in order, and an owner is never at work twice", async () => {
  await using app = await TestApp.start();
  const store = await fill(app, 130);
  const seen = Array.from({ length: 130 }, (): number[] => []);
  const busy = new Set<number>();
  let most = 0;
  await index.forEachOwner(
    store,
    2,
    new AbortController().signal,
    ([owner]) => owner,
    async (due) => {
      const [owner] = due[0]!.subject;
      assert.ok(!busy.has(owner));
      most = Math.max(most, busy.add(owner).size);
      seen[owner]!.push(...due.map(({ at }) => at));
      await store.commit(due.reduce((all, { key }) => all.delete(key), new Transaction()));
      busy.delete(owner);
    },
  );
  assert.deepEqual(seen, seen.map(() => [1, 2]));
  assert.equal(most, 10);
  assert.equal((await app.keys("test_due")).length, 130);
});

Deno.test("one owner's failure is thrown only when the others have ended", async () => {
  await using app = await TestApp.start();
  const store = await fill(app, 3);
  const ended: number[] = [];
  await assert.rejects(
    index.forEachOwner(store, 3, new AbortController().signal, ([owner]) => owner, async (due) => {
      const [owner] = due[0]!.subject;
      if (owner === 0) throw new Error("The first has failed");
      await store.commit(due.reduce((all, { key }) => all.delete(key), new Transaction()));
      ended.push(owner);
    }),
    /The first has failed/,
  );
  assert.deepEqual(ended, [1, 2]);
});
