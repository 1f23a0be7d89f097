import assert from "node:assert/strict";
import { KIB } from "../../src/platform/bytes.ts";
import { MINUTE } from "../../src/platform/clock.ts";
import { assertRefused, cardEvent } from "../support/api.ts";
import { aroundCommits } from "../support/kv_faults.ts";
import { startScene } from "./scene.ts";

/** A webhook that has delivered one event. `before` runs ahead of each commit that holds both an event and a lane. */
async function startCaughtUp(webhook = {}) {
  const joint = { commits: 0, before: (): unknown => null };
  const wrapKv = aroundCommits(async (commit, written) => {
    const kinds = written.map(([kind]) => kind);
    if (kinds.includes("event") && kinds.includes("lane")) {
      joint.commits++;
      await joint.before();
    }
    return commit();
  });
  const scene = await startScene(undefined, { wrapKv, webhook });
  const [first] = await scene.publish();
  await scene.app.settle();
  joint.commits = 0;
  return Object.assign(scene, { joint, first });
}

Deno.test("a webhook that has caught up numbers events in the commit that stores them", async () => {
  for (const batch_size of [1, 5]) {
    await using scene = await startCaughtUp({ batch_size });
    const ids = await scene.publish(3);
    await scene.app.settle();
    assert.equal(scene.joint.commits, 1);
    const events = scene.receiver.bodies.flatMap((body) => body.events ?? [body]);
    assert.deepEqual(
      events.map(({ id, sequence }) => [id, sequence]),
      [scene.first, ...ids].map((id, index) => [id, index + 1]),
    );
  }
});

Deno.test("an event whose commit failed is not sent, and uses up no number", async () => {
  await using scene = await startCaughtUp();
  scene.joint.before = () => Promise.reject(new TypeError("database or disk is full"));
  assertRefused(await scene.api.post("/v1/events", cardEvent()), 503);
  assert.equal(scene.joint.commits, 1);
  await scene.app.advance(MINUTE);
  assert.deepEqual(scene.ids(), [scene.first]);

  scene.joint.before = () => {};
  const ids = await scene.publish();
  await scene.app.settle();
  assert.deepEqual([scene.ids(), scene.sequences()], [[scene.first, ...ids], [1, 2]]);
});

Deno.test("a webhook that is paused just before that commit gets nothing, and the event is stored", async () => {
  await using scene = await startCaughtUp();
  const { app, api } = scene;
  const key = ["webhook", 1, scene.id];
  scene.joint.before = async () =>
    app.kv.set(key, { ...(await app.kv.get<object>(key)).value, status: "paused" });
  const [id] = await scene.publish();
  await app.settle();
  assert.deepEqual([scene.joint.commits, scene.ids()], [1, [scene.first]]);
  assert.equal((await api.ok("GET", "/v1/webhook-events")).data.at(-1).id, id);
  await api.ok("POST", `${scene.path}/resume`);
  await app.settle();
  assert.deepEqual([scene.ids(), scene.sequences()], [[scene.first, id], [1, 2]]);
});

Deno.test("an event that lies in chunks is stored first, and then sent whole", async () => {
  await using scene = await startCaughtUp();
  const data = { card: { id: 1 }, text: "x".repeat(100 * KIB) };
  await scene.api.publish({ data });
  await scene.app.settle();
  assert.deepEqual(scene.receiver.bodies[1].data, data);
  assert.deepEqual(scene.app.logs.filter(({ level }) => level === "error"), []);
});
