import assert from "node:assert/strict";
import { nextUlid } from "../../src/platform/ids.ts";
import { TestApp } from "../support/app.ts";

Deno.test("reads that go together get their own values, and a refused key fails only itself", async () => {
  await using app = await TestApp.start();
  const keys = [["a", 1], ["a", "1"], ...Array.from({ length: 25 }, (_, index) => ["b", index])];
  for (const [index, key] of keys.entries()) await app.kv.set(key, index);
  const { store } = app.storage;
  const refused = assert.rejects(store.value(["a", "x".repeat(3000)]), { status: 413 });
  const values = await Promise.all([...keys, ...keys].map((key) => store.value(key)));
  assert.deepEqual(values, [...keys.keys(), ...keys.keys()]);
  await refused;
});

Deno.test("ids keep growing across a carry", () => {
  const previous = `01a2cb171bf2000000ff${"f".repeat(12)}`;
  assert.match(nextUlid(previous, 0), /^01a2cb171bf2000001000000[0-9a-f]{8}$/);
});
