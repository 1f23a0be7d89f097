import assert from "node:assert/strict";
import { HOUR, MINUTE, SECOND } from "../../src/platform/clock.ts";
import { cardEvent } from "../support/api.ts";
import { startScene } from "./scene.ts";

/** A scene whose first event keeps failing, and whose lane has had time to free its backlog. */
async function startFailing(webhook: object, change?: object) {
  const queue = { reads: 0 };
  const wrapKv = (kv: Deno.Kv) => {
    const list = kv.list.bind(kv);
    kv.list = (selector, options) => {
      queue.reads += Number(JSON.stringify(selector).includes('"lane_queue"'));
      return list(selector, options);
    };
    return kv;
  };
  const scene = await startScene(() => 503, { webhook, wrapKv });
  const { api, app, path } = scene;
  const publishOne = async () => {
    const object = { type: "card", id: 1 };
    await api.ok("POST", "/v1/events", cardEvent({ object }));
    await app.settle();
  };
  await publishOne();
  if (change) await api.ok("PATCH", path, change);
  for (const wait of [MINUTE, 2 * MINUTE, MINUTE]) await app.advance(wait);
  queue.reads = 0;
  return { ...scene, queue, publishOne };
}

for (
  const [reason, webhook, change, reads] of [
    ["paused", {}, { status: "paused" }, 0],
    ["in an outage", {}, undefined, 0],
    ["queueing behind a failure", { order: "object" }, undefined, 1],
  ] as const
) {
  Deno.test(`a lane that is ${reason} does not read its backlog for each new event`, async () => {
    await using scene = await startFailing(webhook, change);
    const { api, app, path, receiver } = scene;
    for (let count = 0; count < 10; count++) await scene.publishOne();
    assert.equal(scene.queue.reads, reads);

    receiver.respond = () => 200;
    await api.ok("PATCH", path, { status: "active" });
    await app.settle();
    await app.advance(HOUR);
    assert.equal(new Set(scene.ids()).size, 11);
  });
}

Deno.test("a lane frees its backlog once events stop coming", async () => {
  await using scene = await startFailing({ order: "object" });
  await scene.publishOne();
  await scene.app.advance(MINUTE);
  await scene.publishOne();
  assert.equal(scene.queue.reads, 2);
});

Deno.test("after a restart, the lanes that are due are not looked up one after another", async () => {
  await using scene = await startScene(() => 503);
  const { api, app, receiver } = scene;
  const lanes = 20;
  for (let count = 1; count < lanes; count++) {
    await api.ok("POST", "/v1/webhooks", { url: receiver.url, events: ["card.*"] });
  }
  await scene.publish();
  await app.settle();
  await app.stop();
  app.clock.advance(10 * SECOND);
  let loneReads = 0;
  await app.start({
    wrapKv(kv) {
      const getMany = kv.getMany.bind(kv);
      kv.getMany = (keys) => {
        if (keys.length === 1 && keys[0]![0] === "webhook") loneReads++;
        return getMany(keys);
      };
      return kv;
    },
  });
  await app.settle();
  assert.equal(receiver.requests.length, 2 * lanes);
  assert.ok(loneReads < lanes / 4, `${loneReads} reads`);
});
