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
      await stage.pass(HOUR);
      const left = (await stage.deliveries()).filter(({ status }) => status !== "delivered");
      assert.deepEqual(left.map(({ members, status }) => [members, status]), [
        [[[7, 7]], "retrying"],
      ]);
      check(await stage.finish());
    });
  }

  Deno.test(`a batch that takes too long arrives in parts, in order ${order}`, async () => {
    const stage = await stageWith({ order, batchSize: 500 }, { isLarge: true });
    stage.receiver = (events) => ({ status: 200, afterMs: 150 * events.length });
    publishMany(stage, 500);
    await stage.pass(HOUR);
    assert.deepEqual(await statusesOf(stage), Array(8).fill("delivered"));
    check(await stage.finish());
  });

  Deno.test(`a batch of nothing but bad events holds up no later one, in order ${order}`, async () => {
    const stage = await stageWith({ order, batchSize: 100 }, { isLarge: true });
    stage.receiver = ([event]) => ({ status: event!.position <= 100 ? 502 : 200, afterMs: 50 });
    publishMany(stage, 100);
    for (let hour = 1; hour <= 80; hour++) {
      await stage.pass(HOUR);
      stage.publish("order.paid", 100 + hour);
    }
    await stage.pass(HOUR);
    assert.equal(await waiting(stage), 100);
  });
}

Deno.test("an overloaded receiver does not get its batches in ever more pieces", async () => {
  const stage = await stageWith({ order: "none", batchSize: 100 }, { isLarge: true });
  let workersFreeAt: number[] = [];
  stage.receiver = () => {
    workersFreeAt = workersFreeAt.filter((time) => time > stage.clock.now());
    if (workersFreeAt.length === 2) return { status: 502, afterMs: 50 };
    workersFreeAt.push(stage.clock.now() + SECOND);
    return { status: 200, afterMs: SECOND };
  };
  publishMany(stage, 5000);
  await stage.pass(HOUR);
  assert.equal(await waiting(stage), 0);
  assert(requestsOf(stage).length < 250, `${requestsOf(stage).length} requests`);
});

for (const events of [2, 4, 500, 10_000]) {
  Deno.test(`two days of outage neither pause nor flood with ${events} events in batches`, async () => {
    const stage = await stageWith({ order: "none", batchSize: 500 }, { isLarge: true });
    stage.receiver = answering(502);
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
  ["after a 503", "none", { status: 503 }],
  ["after a Retry-After", "none", { status: 502, retryAfterSeconds: 30 }],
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
