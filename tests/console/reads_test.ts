import assert from "node:assert/strict";
import { CONTACT, startWithForm, submit } from "../support/forms.ts";
import { BASE, ownerOf } from "./client.ts";

const PAGES = [
  "",
  "/events",
  "/submissions",
  "/submissions/recent",
  "/submissions?show=undelivered",
  "/settings/connections",
];
/** More than any list shows at once. */
const BATCH = 110;

Deno.test("the overview and the lists read no more records when more is stored", async () => {
  let reads = 0;
  const wrapKv = (kv: Deno.Kv) =>
    new Proxy(kv, {
      get(target, name: keyof Deno.Kv) {
        if (name === "list") {
          return async function* (...args: Parameters<Deno.Kv["list"]>) {
            for await (const entry of target.list(...args)) {
              reads++;
              yield entry;
            }
          };
        }
        if (!(name in target)) return undefined;
        return (...args: unknown[][]) => {
          if (name === "get") reads++;
          if (name === "getMany") reads += args[0]!.length;
          return Reflect.apply(target[name], target, args);
        };
      },
    });
  await using app = await startWithForm({}, { wrapKv });
  const owner = await ownerOf(app);

  async function storeMoreAndCount(round: number) {
    await Promise.all(Array.from({ length: BATCH }, async (_, index) => {
      assert.equal((await submit(app, CONTACT, { from: `198.18.${round}.${index}` })).status, 201);
    }));
    // One at a time, so that each has a row of its own in both rounds.
    for (let count = 0; count < BATCH; count++) await app.api.publish();
    await app.settle();
    const counts: Record<string, number> = {};
    for (const page of PAGES) {
      // The first visit fills the caches.
      assert.equal((await owner.get(BASE + page)).status, 200);
      reads = 0;
      await owner.get(BASE + page);
      counts[page] = reads;
    }
    return counts;
  }

  const before = await storeMoreAndCount(1);
  assert.ok(before["/submissions/recent"]! >= 50, JSON.stringify(before));
  assert.deepEqual(await storeMoreAndCount(2), before);
});
