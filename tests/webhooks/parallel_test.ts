import assert from "node:assert/strict";
import { SECOND } from "../../src/platform/clock.ts";
import { assertRefused } from "../support/api.ts";
import { eventually } from "../support/eventually.ts";
import { hang } from "../support/receiver.ts";
import { eventsOf } from "./batch_scene.ts";
import { objectOf, sorted, startParallelScene, upTo } from "./parallel_scene.ts";
import { gate } from "./scene.ts";

Deno.test("the new settings have today's behaviour as their defaults, and limits", async () => {
  await using scene = await startParallelScene({});
  assert.partialDeepStrictEqual(await scene.view(), {
    order: "strict",
    concurrency: 64,
    timeout_seconds: 10,
    skip_after: null,
    redirect_is_success: false,
  });
  const refused = {
    order: ["any"],
    concurrency: [0, 257],
    timeout_seconds: [0, 61],
    skip_after: [0, 11],
  };
  for (const [name, values] of Object.entries(refused)) {
    for (const value of values) {
      assertRefused(await scene.api.patch(scene.path, { [name]: value }), 422);
    }
  }
});

Deno.test("without order, as many requests are in flight as concurrency allows", async () => {
  const { respond, open } = gate();
  await using scene = await startParallelScene({ order: "none", concurrency: 256 }, respond);
  await scene.about(Array(300).fill("same"));
  await scene.receiver.waitFor(256);
  assert.deepEqual(await scene.withStatus("pending"), upTo(256));
  open(200);
  await scene.app.settle();
  assert.deepEqual(sorted(scene.numbers()), upTo(300));
  assert.equal((await scene.view()).events_behind, 0);
});

Deno.test("by object, a failing event holds back only its own object, also over a restart", async () => {
  let status = 500;
  await using scene = await startParallelScene(
    { order: "object" },
    ({ body }) => body.sequence === 1 ? status : 200,
  );
  await scene.about([1001, "b", "1001", "b", 1001, "c"]);
  await scene.app.settle();
  assert.deepEqual(sorted(scene.numbers()), [1, 2, 4, 6]);
  assert.equal((await scene.view()).events_behind, 3);
  await scene.app.restart();
  await scene.about(["c", 1001]);
  await scene.app.settle();
  status = 200;
  await scene.nextAttempt();
  assert.deepEqual(scene.numbers().slice(4), [7, 1, 3, 5, 8]);
  assert.deepEqual(await scene.app.keys("lane_queue"), []);
});

Deno.test("with 10,000 events waiting behind a failure, the webhook waits as a strict one does", async () => {
  let status = 500;
  await using scene = await startParallelScene(
    { order: "object", batch_size: 500 },
    (request) => objectOf(request) === "stuck" ? status : 200,
  );
  await scene.about(["stuck"]);
  await scene.app.settle();
  await scene.about([...Array(9998).fill("stuck"), "free", "stuck", "late"]);
  await scene.app.settle();
  assert.deepEqual(scene.numbers(), [1, 10_000]);
  status = 200;
  await scene.nextAttempt();
  const stuck = scene.receiver.requests.slice(2).flatMap(eventsOf)
    .map(({ sequence }) => sequence).filter((sequence) => sequence !== 10_002);
  assert.deepEqual(stuck, [...upTo(9999), 10_001]);
  assert.ok(scene.numbers().includes(10_002));
  assert.ok(scene.receiver.requests.length < 40, "what waited still goes in batches");
});

Deno.test("a change to strict order waits for what is in flight, and then goes by number", async () => {
  const { respond, open } = gate();
  await using scene = await startParallelScene({ order: "none", concurrency: 3 }, respond);
  await scene.about(upTo(6));
  await scene.receiver.waitFor(3);
  await scene.api.ok("PATCH", scene.path, { order: "strict" });
  scene.receiver.respond = () => 200;
  open(500);
  await scene.app.settle();
  await scene.nextAttempt();
  assert.deepEqual(scene.numbers().slice(3), upTo(6));
});

Deno.test("concurrency eases off on 429, and comes back", async () => {
  await using scene = await startParallelScene(
    { order: "none", concurrency: 8 },
    ({ body }) => body.sequence === 1 ? 429 : 200,
  );
  const { app, receiver } = scene;
  await scene.about(["first"]);
  await app.settle();
  for (const [count, inFlight] of [[100, 4], [20, 8]] as const) {
    const { respond, open } = gate();
    receiver.respond = respond;
    await scene.about(upTo(count));
    await eventually(async () => (await scene.withStatus("pending")).length === inFlight);
    open(200);
    await app.settle();
  }
});

Deno.test("a receiver may take as long as timeout_seconds", async () => {
  const { respond, open } = gate();
  await using scene = await startParallelScene({ timeout_seconds: 60 }, respond);
  await scene.about(["slow"]);
  await scene.receiver.waitFor(1);
  scene.app.clock.advance(59 * SECOND);
  open(200);
  await scene.app.settle();
  assert.deepEqual(await scene.outcomes(), ["1 delivered"]);

  scene.receiver.respond = hang;
  await scene.api.ok("PATCH", scene.path, { timeout_seconds: 1 });
  await scene.about(["hanging"]);
  await scene.receiver.waitFor(2);
  await scene.app.advance(SECOND);
  assert.equal((await scene.deliveries())[0]!.attempts[0]!.error, "timeout");
});

Deno.test("a redirect counts as delivered only when asked, and is never followed", async () => {
  await using scene = await startParallelScene(
    {},
    () => new Response(null, { status: 302, headers: { location: "/done" } }),
  );
  await scene.about(["a"]);
  await scene.app.settle();
  assert.deepEqual(await scene.outcomes(), ["1 retrying"]);
  await scene.api.ok("PATCH", scene.path, { redirect_is_success: true });
  await scene.app.settle();
  assert.deepEqual(await scene.outcomes(), ["1 delivered"]);
  assert.equal((await scene.api.ok("POST", `${scene.path}/test`)).status, "delivered");
  assert.deepEqual(scene.receiver.requests.map(({ path }) => path), ["/", "/", "/"]);
});

for (const isSuccess of [true, false]) {
  Deno.test(`an attempt agrees with its delivery when redirect_is_success turns ${isSuccess} in flight`, async () => {
    const { respond, open } = gate();
    await using scene = await startParallelScene({ redirect_is_success: !isSuccess }, respond);
    await scene.about(["a"]);
    await scene.receiver.waitFor(1);
    await scene.api.ok("PATCH", scene.path, { redirect_is_success: isSuccess });
    open(302);
    await scene.app.settle();
    const [{ status, attempts }] = (await scene.api.ok("GET", `${scene.path}/deliveries`)).data;
    assert.deepEqual(
      [status, attempts[0].delivered],
      [isSuccess ? "delivered" : "retrying", isSuccess],
    );
  });
}

Deno.test("max_per_second paces parallel requests too", async () => {
  await using scene = await startParallelScene({ order: "none", max_per_second: 2 });
  await scene.about(upTo(3));
  await scene.app.settle();
  await scene.app.advance(499);
  assert.deepEqual(scene.numbers(), [1]);
  await scene.app.advance(1);
  assert.deepEqual(scene.numbers(), [1, 2]);
});

Deno.test("a change of order ends the wait for a retry", async () => {
  await using scene = await startParallelScene({}, () => 503);
  await scene.about(["a"]);
  await scene.app.settle();
  for (const [index, order] of ["none", "object", "strict"].entries()) {
    await scene.api.ok("PATCH", scene.path, { order });
    await scene.app.settle();
    assert.equal(scene.receiver.requests.length, index + 2);
  }
});
