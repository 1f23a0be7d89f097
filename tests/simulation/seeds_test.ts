import assert from "node:assert/strict";
import { play, simulate } from "../../scripts/simulation/run.ts";
import { DELIVERY_STATUSES } from "../../src/webhooks/history/delivery.ts";

Deno.test("500 seeds keep every promise", async () => {
  for (let seed = 1; seed <= 500; seed++) await simulate(seed);
});

Deno.test("a seed gives the same history each time", async () => {
  for (let seed = 1; seed <= 20; seed++) assert.deepEqual(await play(seed), await play(seed));
});

Deno.test("the seeds reach every status of a delivery, and both halts", async () => {
  const unseen = new Set<string | undefined>([...DELIVERY_STATUSES, "paused", "disabled"]);
  for (let seed = 1; seed <= 500 && unseen.size > 0; seed++) {
    for (const step of (await play(seed)).steps) {
      if (step.kind !== "committed") continue;
      for (const { status } of step.rows) unseen.delete(status);
      unseen.delete(step.halt?.status);
    }
  }
  assert.deepEqual([...unseen], []);
});
