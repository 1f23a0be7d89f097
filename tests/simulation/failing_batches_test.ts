// Batches that fail without being refused, as when an event makes the receiver hang or crash.
import assert from "node:assert/strict";
import { check } from "../../scripts/simulation/checker/check.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/platform/clock.ts";
import { answering, publishMany, requestsOf, stageWith, statusesOf } from "./scene.ts";

const waiting = async (stage) => (await stage.current()).lane.backlog.outstanding?.[0] ?? 0;
const sizesSent = (stage) => [...new Set(requestsOf(stage).map(({ members }) => members.length))];

const CHOKES = {
  hang: { status: null, afterMs: Infinity },
  "answer 502": { status: 502, afterMs: 50 },
};

for (const order of ["object", "none"] as const) {
  for (const [name, reply] of Object.entries(CHOKES)) {
    Deno.test(`an event that makes the receiver ${name} frees its batch, in order ${order}`, async () => {
      const stage = await stageWith({ order, batchSize: 500, skipAfter: 1 }, { isLarge: true });
      stage.receiver = (events) =>
        events.some(({ position }) => position === 7) ? reply : { status: 200, afterMs: 50 };
      publishMany(stage, 500);
      await stage.pass(10 * MINUTE);
      const left = (await stage.deliveries()).filter(({ status }) => status !== "delivered");
      assert.deepEqual(left.map(({ members, status }) => [members, status]), [
        [[[7, 7]], "retrying"],
      ]);
      check(await stage.finish());
    });
  }

  Deno.test(`a backlog of batches that all take too long arrives, in order ${order}`, async () => {
    const stage = await stageWith({ order, batchSize: 500 }, { isLarge: true });
    stage.receiver = (events) => ({ status: 200, afterMs: 150 * events.length });
    publishMany(stage, 5000);
    await stage.pass(10 * MINUTE);
    assert.deepEqual(new Set(await statusesOf(stage)), new Set(["delivered"]));
    assert.equal((await stage.current()).lane.cursor.position, 5000);
    check(await stage.finish());
  });
}

for (const events of [2, 4, 500, 10_000]) {
  Deno.test(`two days of outage neither pause nor flood with ${events} events in batches`, async () => {
    const stage = await stageWith({ order: "none", batchSize: 500 }, { isLarge: true });
    stage.receiver = answering(503);
    publishMany(stage, events);
    await stage.pass(2 * DAY);
    assert(requestsOf(stage).length < 100, `${requestsOf(stage).length} requests`);
    stage.receiver = answering(200);
    await stage.pass(DAY + 2 * HOUR);
    assert.equal(await waiting(stage), 0);
  });
}

const KEPT_WHOLE = [
  ["in strict order", "strict", { status: 502 }],
  ["after a 429", "none", { status: 429 }],
  ["after a Retry-After", "none", { status: 503, retryAfterSeconds: 30 }],
] as const;

for (const [name, order, reply] of KEPT_WHOLE) {
  Deno.test(`a batch that is not refused stays whole ${name}`, async () => {
    const stage = await stageWith({ order, batchSize: 8 });
    stage.receiver = () => ({ ...reply, afterMs: 50 });
    publishMany(stage, 8);
    await stage.pass(HOUR);
    assert.deepEqual(sizesSent(stage), [8]);
    assert.equal(requestsOf(stage).length, 5);
  });
}

Deno.test("a batch stays whole for its first retry", async () => {
  const stage = await stageWith({ order: "none", batchSize: 8 });
  stage.receiver = answering(502);
  publishMany(stage, 8);
  await stage.pass(SECOND);
  stage.receiver = answering(200);
  await stage.pass(MINUTE);
  assert.deepEqual(sizesSent(stage), [8]);
  assert.deepEqual(await statusesOf(stage), ["delivered"]);
});
