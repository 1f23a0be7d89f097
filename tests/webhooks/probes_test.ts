import assert from "node:assert/strict";
import { DAY, HOUR, SECOND } from "../../src/platform/clock.ts";
import { eventsOf } from "./batch_scene.ts";
import { objectOf, sorted, startParallelScene, upTo } from "./parallel_scene.ts";

Deno.test("two days of outage cost few requests, give nothing up, and then all arrives", async () => {
  let status = 503;
  await using scene = await startParallelScene({ order: "object", skip_after: 1 }, () => status);
  const { app, receiver } = scene;
  await scene.about(upTo(1000));
  const start = app.clock.now();
  while (app.clock.now() < start + 1.5 * DAY) await scene.nextAttempt();
  const tried = scene.numbers();
  assert.ok(tried.length < 100, `${tried.length} requests`);
  assert.equal(new Set(tried).size, tried.length, "each probe tries another event");
  status = 200;
  await scene.nextAttempt();
  assert.deepEqual(
    sorted(receiver.bodies.slice(tried.length).map(({ sequence }) => sequence)),
    upTo(1000),
  );
});

Deno.test("an outage that outlasts the schedule pauses the webhook, however few events there are", async () => {
  for (const count of [1, 20]) {
    await using scene = await startParallelScene({ order: "none" }, () => 502);
    await scene.about(upTo(count));
    for (let retry = 0; retry < 9; retry++) await scene.nextAttempt();
    assert.partialDeepStrictEqual(await scene.view(), { status: "paused" });
    assert.equal(scene.receiver.requests.length, count + 9);
    assert.deepEqual(await scene.withStatus("retrying"), upTo(count));
  }
});

Deno.test("a few bad events do not keep a good one waiting as an outage would", async () => {
  await using scene = await startParallelScene(
    { order: "none" },
    (request) => objectOf(request) === "bad" ? 400 : 200,
  );
  await scene.about(Array(5).fill("bad"));
  for (let retry = 0; retry < 6; retry++) await scene.nextAttempt();
  await scene.about(["bad", "bad", "good"]);
  await scene.app.settle();
  assert.deepEqual(await scene.withStatus("delivered"), [8]);
});

for (const [order, status] of [["object", 400], ["none", 500], ["none", 502]] as const) {
  Deno.test(`retries that get a ${status} again hold up no new event, with order ${order}`, async () => {
    await using scene = await startParallelScene(
      { order, concurrency: 8 },
      (request) => objectOf(request) === "good" ? 200 : status,
    );
    const { app } = scene;
    const publish = async (objects: (string | number)[]) => {
      await scene.about(objects);
      await app.settle();
    };
    for (const bad of upTo(40)) {
      await publish([bad]);
      await publish(["good"]);
    }
    await app.advance(5 * SECOND);
    assert.equal((await scene.view()).probing, true);

    // No time passes, so each of these would wait for a probe.
    for (const count of upTo(6)) {
      await publish(["good"]);
      assert.equal((await scene.withStatus("delivered")).length, 40 + count);
    }
    assert.equal(scene.receiver.requests.length, 2 * 40 + 46, "each bad event is retried once");
  });
}

Deno.test("a probe carries one new event, so that a bad one in each batch cannot pause the webhook", async () => {
  await using scene = await startParallelScene(
    { order: "none", batch_size: 10 },
    (request) => eventsOf(request).some(({ object }) => object.id === "bad") ? 400 : 200,
  );
  for (const _ of upTo(5)) {
    await scene.about(["bad"]);
    await scene.app.settle();
  }
  await scene.about(upTo(100).map((each) => each % 10 === 5 ? "bad" : "good"));
  await scene.nextAttempt();
  assert.deepEqual(eventsOf(scene.receiver.requests[5]!).map(({ sequence }) => sequence), [105]);
  assert.deepEqual(await scene.withStatus("delivered"), [105]);
});

for (const webhook of [{ order: "object" }, { order: "none" }, { order: "none", batch_size: 2 }]) {
  Deno.test(`a long run of refused events does not pause ${JSON.stringify(webhook)}`, async () => {
    await using scene = await startParallelScene(
      webhook,
      (request) => eventsOf(request).every(({ object }) => object.id === "good") ? 200 : 400,
    );
    await scene.about([...upTo(700), "good"]);
    await scene.nextAttempt();
    assert.deepEqual(await scene.withStatus("delivered"), [701]);
  });
}

Deno.test("a probe with the newest event keeps its object's order", async () => {
  await using scene = await startParallelScene({ order: "object", concurrency: 5 }, () => 400);
  await scene.about([...upTo(6), "late", "late", 1]);
  await scene.app.settle();
  const before = scene.numbers().length;
  await scene.nextAttempt();
  assert.deepEqual(scene.numbers().slice(before), [7]);
});

Deno.test("a receiver that asks for a wait gets no early probe", async () => {
  const limited = () => new Response(null, { status: 429, headers: { "retry-after": "3600" } });
  for (const limitsRetries of [true, false]) {
    await using scene = await startParallelScene({ order: "none" }, () => 400);
    const { app, receiver } = scene;
    await scene.about(upTo(5));
    await app.settle();
    if (limitsRetries) receiver.respond = limited;
    await scene.nextAttempt();
    receiver.respond = limited;
    await scene.about(upTo(10));
    await app.settle();
    await app.advance(HOUR - SECOND);
    assert.equal(receiver.requests.length, limitsRetries ? 6 : 7);
  }
});

Deno.test("a refusal that follows a 429 earns no early probe", async () => {
  await using scene = await startParallelScene(
    { order: "none", concurrency: 1 },
    (request) => objectOf(request) === "good" ? 200 : 400,
  );
  const { app, receiver } = scene;
  await scene.about(upTo(5).flatMap((bad) => [bad, "good"]));
  await app.settle();
  receiver.respond = (request) => objectOf(request) === 5 ? 400 : 429;
  await app.advance(5 * SECOND);
  assert.equal(receiver.requests.length, 15);
  await scene.about(["good"]);
  await app.settle();
  assert.equal(receiver.requests.length, 15);
});

Deno.test("the first probe waits for a Retry-After that came before the fifth failure", async () => {
  const busy = () => new Response(null, { status: 503, headers: { "retry-after": "3600" } });
  await using scene = await startParallelScene(
    { order: "none", concurrency: 1 },
    (request) => objectOf(request) === 1 ? busy() : 503,
  );
  await scene.about(upTo(5));
  await scene.app.settle();
  await scene.app.advance(3599 * SECOND);
  assert.equal(scene.receiver.requests.length, 5);
  await scene.app.advance(SECOND);
  assert.equal(scene.receiver.requests.length, 6);
});
