// A change is answered before the lane has acted on it, and its count must be right all the same.
import assert from "node:assert/strict";
import { startParallelScene } from "./parallel_scene.ts";

Deno.test("a cancelled replay's answer counts only the event that is being retried", async () => {
  await using scene = await startParallelScene({ order: "object" });
  const { api, app, path, receiver } = scene;
  await scene.about(Array(50).fill("a"));
  await app.settle();
  receiver.respond = () => 500;
  await api.ok("POST", `${path}/replay`, { since: "2020-01-01T00:00:00Z" });
  await app.settle();
  assert.equal((await api.ok("DELETE", `${path}/replay`)).events_waiting, 1);
});

for (const order of ["strict", "object", "none"]) {
  for (const batch_size of [1, 5]) {
    Deno.test(`narrowing events answers with none waiting, in order ${order} by ${batch_size}`, async () => {
      await using scene = await startParallelScene({ order, batch_size }, () => 503);
      const change = async (settings: object) =>
        (await scene.api.ok("PATCH", scene.path, settings)).events_waiting;
      await scene.about(["a", "a", "b", "c"]);
      await scene.app.settle();
      assert.equal(await change({ status: "paused" }), 4);
      assert.equal(await change({ events: ["folder.*"] }), 0);
    });
  }
}

Deno.test("a smaller batch_size answers with all that wait, while the lane repacks them", async () => {
  await using scene = await startParallelScene({ order: "none", batch_size: 50 }, () => 503);
  await scene.about(Array.from({ length: 3000 }, (_, index) => index));
  for (const batch_size of [7, 1]) {
    await scene.app.settle();
    assert.equal((await scene.api.ok("PATCH", scene.path, { batch_size })).events_waiting, 3000);
  }
});
