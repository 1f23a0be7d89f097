import assert from "node:assert/strict";
import { HOUR } from "../../src/platform/clock.ts";
import { objectOf, startParallelScene } from "./parallel_scene.ts";

Deno.test("an object that keeps failing does not stop redeliver-failed for other objects", async () => {
  await using scene = await startParallelScene({ order: "object", skip_after: 1 }, () => 400);
  const { api, app, path, receiver } = scene;
  await api.ok("PATCH", path, { events: ["card.*"] });
  for (const object of [...Array(32).fill("bad"), "good"]) {
    await api.ok("PATCH", path, { status: "paused" });
    await scene.about([object]);
    await api.ok("POST", `${path}/resume`);
    await app.settle();
  }
  assert.equal((await scene.withStatus("failed")).length, 33);

  receiver.respond = (request) => objectOf(request) === "bad" ? 503 : 200;
  await api.ok("POST", `${path}/redeliver-failed`);
  await app.settle();
  await app.advance(HOUR);
  assert.deepEqual(await scene.withStatus("delivered"), [33]);
});
