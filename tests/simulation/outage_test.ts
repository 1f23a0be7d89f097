import assert from "node:assert/strict";
import { check } from "../../scripts/simulation/checker/check.ts";
import { DAY, MINUTE, SECOND } from "../../src/platform/clock.ts";
import { answering, publishMany, requestsOf, stageWith, statusesOf } from "./scene.ts";

for (const order of ["object", "none"] as const) {
  Deno.test(`two days of outage with 10,000 waiting cost few requests, in order ${order}`, async () => {
    const stage = await stageWith({ order, concurrency: 256 }, { isLarge: true });
    stage.receiver = answering(503);
    publishMany(stage, 10_000, 2000);
    await stage.pass(2 * DAY);
    const cost = requestsOf(stage).length;
    assert(cost > 256 && cost < 300, `${cost} requests`);

    const history = await stage.finish();
    check(history);
    assert.deepEqual(await statusesOf(stage), Array(10_000).fill("delivered"));
    assert.equal(requestsOf(stage).length, cost + 10_000);
    assert.equal(history.steps.filter(({ kind }) => kind === "revised").length, 1, "no resume");
  });
}

Deno.test("10,000 events wait behind a failing one, and past that the others wait too", async () => {
  const stage = await stageWith({ order: "object" }, { isLarge: true });
  stage.receiver = ([event]) => ({ status: event!.object === 0 ? 503 : 200, afterMs: 50 });
  publishMany(stage, 9999, 1);
  stage.publish("order.paid", 1);
  await stage.pass(MINUTE);
  assert.deepEqual(await statusesOf(stage), ["retrying", "delivered"]);

  stage.publish("order.paid", 0);
  stage.publish("order.paid", 1);
  await stage.pass(MINUTE);
  assert.deepEqual(await statusesOf(stage), ["retrying", "delivered"]);
  assert.equal((await stage.current()).lane.backlog.outstanding![0], 10_000);
});

Deno.test("a backlog whose every batch holds bad events delivers its good ones", async () => {
  const stage = await stageWith({ order: "none", batchSize: 100 }, { isLarge: true });
  const isBad = ({ position }: { position: number }) => position % 10 < 3;
  stage.receiver = (events) => ({ status: events.some(isBad) ? 400 : 200, afterMs: 50 });
  publishMany(stage, 3000);
  await stage.pass(10 * MINUTE);
  assert.equal((await stage.current()).lane.backlog.outstanding![0], 900);
});

Deno.test("events that keep failing slowly leave room for good ones", async () => {
  const stage = await stageWith({ order: "none", concurrency: 8 }, { isLarge: true });
  const isBad = ({ object }: { object: number }) => object === 0;
  stage.receiver = ([event]) =>
    isBad(event!) ? { status: 500, afterMs: 9 * SECOND } : { status: 200, afterMs: 50 };
  const publishedAt: number[] = [];
  for (let turn = 0; turn < 1500; turn++) {
    stage.publish("order.paid", turn < 400 ? turn % 2 : 1);
    publishedAt.push(stage.clock.now());
    await stage.pass(1.25 * SECOND);
  }
  const waits = requestsOf(stage).filter(({ status }) => status === 200)
    .map(({ members, decidedAt }) => decidedAt - publishedAt[members[0]![1] - 1]!);
  assert.equal(waits.length, 1300);
  assert(Math.max(...waits) < 30 * SECOND, `a good event waited ${Math.max(...waits)} ms`);
});

Deno.test("a receiver that refuses a few large batches gets no burst of their halves", async () => {
  const settings = { order: "none", batchSize: 500, concurrency: 256 } as const;
  const stage = await stageWith(settings, { isLarge: true });
  stage.receiver = () => ({ status: 500, afterMs: 50 });
  publishMany(stage, 2000);
  await stage.pass(2 * DAY);
  assert.ok(requestsOf(stage).length <= 200, `${requestsOf(stage).length} requests`);
});

Deno.test("probes reach the good end of a batch that holds a run of bad events", async () => {
  const settings = { order: "none", batchSize: 200, concurrency: 1 } as const;
  const stage = await stageWith(settings, { isLarge: true });
  const isBad = ({ position }: { position: number }) => position > 20 && position <= 60;
  stage.receiver = (events) => ({ status: events.some(isBad) ? 400 : 200, afterMs: 50 });
  publishMany(stage, 200);
  await stage.pass(DAY);
  assert.equal((await stage.current()).lane.backlog.outstanding![0], 40);
});

Deno.test("leaving strict order in an outage does not bring the pause forward", async () => {
  const stage = await stageWith({});
  stage.receiver = answering(503);
  publishMany(stage, 1);
  await stage.pass(60 * MINUTE);
  await stage.revise({ order: "object" }, { kind: "retry_now" });
  await stage.pass(2 * DAY);
  assert.equal((await stage.current()).lane.halts.halt, null);
});
