import assert from "node:assert/strict";
import { HOUR, isoTime, MINUTE, SECOND } from "../../src/platform/clock.ts";
import { effectOfFailing } from "../../src/webhooks/managing/status_text.ts";
import { assertRefused } from "../support/api.ts";
import type { TestApp } from "../support/app.ts";
import type { Received } from "../support/receiver.ts";
import { eventsOf } from "./batch_scene.ts";
import { objectOf, sorted, startParallelScene, upTo } from "./parallel_scene.ts";

Deno.test("skip_after counts refusals only, and then the rest goes on", async () => {
  const statuses = [503, 400, 429, 408, 500];
  await using scene = await startParallelScene({ skip_after: 2 }, () => statuses.shift() ?? 200);
  await scene.about(["a", "a"]);
  for (let retry = 0; retry < 4; retry++) await scene.nextAttempt();
  assert.deepEqual(scene.numbers(), [1, 1, 1, 1, 1, 2]);
  assert.deepEqual(await scene.outcomes(), ["2 delivered", "1 failed"]);
  assert.deepEqual([await scene.withStatus("failed"), await scene.withStatus("delivered")], [[1], [
    2,
  ]]);
});

Deno.test("when the order is not strict, an event is given up at its tenth refusal", async () => {
  await using scene = await startParallelScene(
    { order: "object" },
    ({ body }) => body.sequence === 1 ? 422 : 200,
  );
  await scene.about(["a", "a"]);
  for (let retry = 0; retry < 9; retry++) await scene.nextAttempt();
  assert.deepEqual(scene.numbers(), [...Array(10).fill(1), 2]);
  assert.partialDeepStrictEqual(await scene.view(), { status: "active", failing_since: null });
});

Deno.test("ten given up in a row pause the webhook", async () => {
  await using scene = await startParallelScene({ skip_after: 1 }, () => 400);
  await scene.about(upTo(12));
  for (let retry = 0; retry < 5; retry++) await scene.nextAttempt();
  assert.deepEqual(await scene.withStatus("failed"), upTo(10));
  assert.partialDeepStrictEqual(await scene.view(), {
    status: "paused",
    status_reason: "too_many_failures",
  });
});

Deno.test("failed deliveries are sent again, however many, within the period asked for", async () => {
  let status = 400;
  await using scene = await startParallelScene(
    { order: "none", skip_after: 1, concurrency: 2 },
    (request) => objectOf(request) === "bad" ? status : 200,
  );
  const { app, api, path } = scene;
  const pairs = (count: number) => Array(count).fill(["bad", "good"]).flat();
  await scene.about(pairs(3));
  await app.settle();
  await app.advance(HOUR);
  const since = isoTime(app.clock.now());
  await scene.about(pairs(250));
  await app.settle();
  assert.equal((await scene.withStatus("failed")).length, 253);

  status = 200;
  await api.ok("PATCH", path, { status: "paused", concurrency: 64 });
  assert.equal((await api.post(`${path}/redeliver-failed`, { since })).status, 202);
  await app.settle();
  assert.deepEqual(await scene.withStatus("failed"), [1, 3, 5]);
  assert.equal(scene.receiver.requests.length, 506 + 250);

  // An outage is waited out, and a refusal gives the event up again.
  status = 503;
  await api.ok("POST", `${path}/redeliver-failed`);
  await app.settle();
  assert.deepEqual(await scene.withStatus("retrying"), [1, 3, 5]);
  status = 400;
  await app.restart();
  await app.settle();
  await app.advance(MINUTE);
  assert.deepEqual(await scene.withStatus("failed"), [1, 3, 5]);
  assert.equal(scene.receiver.requests.length, 506 + 250 + 6);
});

Deno.test("a delivery that is sent again outlasts an outage longer than the schedule", async () => {
  let status = 400;
  await using scene = await startParallelScene({ skip_after: 1 }, () => status);
  const { app, api, path } = scene;
  await scene.about(["a"]);
  await app.settle();
  status = 503;
  await api.ok("POST", `${path}/redeliver-failed`);
  for (let retry = 0; retry < 12; retry++) {
    await app.settle();
    await app.advance(27 * HOUR);
  }
  await app.settle();
  assert.deepEqual(await scene.withStatus("retrying"), [1]);
  status = 200;
  await app.advance(27 * HOUR);
  await app.settle();
  assert.deepEqual(await scene.outcomes(), ["1 delivered"]);
});

Deno.test("asking again reaches the failed deliveries that the first request has passed", async () => {
  let status = 400;
  await using scene = await startParallelScene({ skip_after: 1 }, () => status);
  const { app, api, path } = scene;
  await scene.about(upTo(4));
  await app.settle();
  await app.advance(MINUTE);
  await api.ok("PATCH", path, { max_per_second: 1 });
  await api.ok("POST", `${path}/redeliver-failed`);
  await app.settle();
  assert.deepEqual(scene.numbers(), [1, 2, 3, 4, 1]);
  status = 200;
  for (const _ of upTo(3)) await api.ok("POST", `${path}/redeliver-failed`);
  for (const _ of upTo(6)) await app.advance(SECOND);
  assert.deepEqual(scene.numbers().slice(5), [2, 3, 4, 1]);
  assert.deepEqual(await scene.withStatus("failed"), []);
});

Deno.test("a successful test ends the wait of a delivery that is being sent again", async () => {
  let status = 400;
  await using scene = await startParallelScene({ skip_after: 1 }, () => status);
  const { app, api, path } = scene;
  await scene.about(["a"]);
  await app.settle();
  status = 503;
  await api.ok("POST", `${path}/redeliver-failed`);
  await app.settle();
  status = 200;
  await api.ok("POST", `${path}/test`);
  await app.settle();
  assert.deepEqual(scene.numbers(), [1, 1, 0, 1]);
});

const refuseBad = ({ text }: Received) => text.includes('"bad"') ? 400 : 200;

/** A batch of 100 has one retry, and then up to seven second halves that each wait as long. */
async function waitOutHalving(app: TestApp) {
  await app.settle();
  for (const _ of upTo(8)) await app.advance(5 * SECOND);
}

for (const order of ["strict", "object", "none"]) {
  Deno.test(`only the bad events of a batch are given up, with order ${order}`, async () => {
    const webhook = { order, skip_after: 2, batch_size: 100 };
    await using scene = await startParallelScene(webhook, refuseBad);
    const bad = [1, 37, 100];
    await scene.about(upTo(100).map((number) => bad.includes(number) ? "bad" : number % 7));
    await waitOutHalving(scene.app);
    assert.deepEqual(await scene.withStatus("failed"), bad);
    const { requests } = scene.receiver;
    const taken = requests.filter((request) => refuseBad(request) === 200).flatMap(eventsOf);
    const lineOf = (number: number) => ({ strict: 0, object: number % 7, none: number })[order]!;
    assert.deepEqual(
      Object.groupBy(taken.map(({ sequence }) => sequence), lineOf),
      Object.groupBy(upTo(100).filter((number) => !bad.includes(number)), lineOf),
    );
    assert.ok(requests.length < 40, `${requests.length} requests`);
    assert.partialDeepStrictEqual(await scene.view(), { status: "active", events_waiting: 0 });
  });

  Deno.test(`refusing every batch loses few events and pauses, with order ${order}`, async () => {
    const webhook = { order, skip_after: 1, batch_size: 100, concurrency: 4 };
    await using scene = await startParallelScene(webhook, () => 500);
    await scene.about(upTo(1000));
    await scene.app.settle();
    while ((await scene.view()).status === "active") await scene.nextAttempt();
    assert.ok((await scene.view()).events_waiting > 980);
    assert.ok(scene.receiver.requests.length < 100, `${scene.receiver.requests.length} requests`);
  });
}

Deno.test("setting skip_after frees a blocked line without waiting for its retry", async () => {
  await using scene = await startParallelScene({}, refuseBad);
  await scene.about(["bad", "good"]);
  for (let retry = 0; retry < 6; retry++) await scene.nextAttempt();
  await scene.api.ok("PATCH", scene.path, { skip_after: 3 });
  await scene.app.settle();
  assert.deepEqual(await scene.outcomes(), ["2 delivered", "1 failed"]);
});

Deno.test("a period that ends before it begins is refused", async () => {
  await using scene = await startParallelScene({});
  const period = { since: "2026-02-01T00:00:00Z", until: "2026-01-01T00:00:00Z" };
  assertRefused(await scene.api.post(`${scene.path}/redeliver-failed`, period), 422);
});

Deno.test("events that are being sent again count as waiting, each once", async () => {
  let status = 400;
  await using scene = await startParallelScene({ skip_after: 1 }, () => status);
  const { app, api, path } = scene;
  const waiting = async () => (await scene.view()).events_waiting;
  await scene.about(["a", "b"]);
  await app.settle();
  await app.advance(MINUTE);
  const since = isoTime(app.clock.now());
  await scene.about(["c", "d"]);
  await app.settle();
  assert.equal(await waiting(), 0);

  status = 503;
  await api.ok("POST", `${path}/redeliver-failed`, { since });
  await app.settle();
  assert.equal(await waiting(), 2);
  for (const _ of upTo(2)) await api.ok("POST", `${path}/redeliver-failed`);
  await app.settle();
  assert.equal(await waiting(), 4);

  status = 200;
  await app.advance(HOUR);
  assert.equal(await waiting(), 0);
  assert.deepEqual(await scene.withStatus("delivered"), upTo(4));
});

Deno.test("a strict line whose failures were all given up is not said to wait behind one", async () => {
  await using scene = await startParallelScene({ skip_after: 1 }, () => 400);
  await scene.about(upTo(6));
  await scene.app.settle();
  assert.deepEqual(await scene.withStatus("failed"), upTo(5));
  assert.match(effectOfFailing(await scene.view()), /given up.*next attempt/);
});

for (const order of ["object", "none"]) {
  Deno.test(`a bad event holds its batch back for less than a minute, with order ${order}`, async () => {
    await using scene = await startParallelScene({ order, batch_size: 100 }, refuseBad);
    await scene.about(upTo(100).map((number) => number === 37 ? "bad" : number));
    await waitOutHalving(scene.app);
    const [first, retry] = scene.receiver.requests;
    assert.equal(retry!.text, first!.text);
    assert.deepEqual(await scene.withStatus("retrying"), [37]);
    assert.partialDeepStrictEqual(await scene.view(), { events_waiting: 1 });
    assert.ok(scene.receiver.requests.length <= 17, `${scene.receiver.requests.length} requests`);
  });
}

Deno.test("the halves of a batch share no object, so a bad event holds only its own", async () => {
  const refuseFirst = (request: Received) => eventsOf(request)[0].sequence === 1 ? 400 : 200;
  await using scene = await startParallelScene({ order: "object", batch_size: 10 }, refuseFirst);
  await scene.about(["a", "b", "c", "a", "d", "e"]);
  await waitOutHalving(scene.app);
  const taken = scene.receiver.requests.filter((each) => refuseFirst(each) === 200);
  const sequences = taken.flatMap(eventsOf).map(({ sequence }) => sequence);
  assert.deepEqual(sorted(sequences), [2, 3, 5, 6]);
});

Deno.test("after a change to order by object, a bad event holds no batch of other objects", async () => {
  await using scene = await startParallelScene({ order: "none", batch_size: 10 }, () => 503);
  for (const objects of [["a", "b"], ["a", "c"]]) {
    await scene.about(objects);
    await scene.app.settle();
  }
  scene.receiver.respond = (request) => eventsOf(request)[0].sequence === 1 ? 400 : 200;
  await scene.api.ok("PATCH", scene.path, { order: "object" });
  for (let retry = 0; retry < 4; retry++) await scene.nextAttempt();
  assert.equal((await scene.view()).events_waiting, 2);
});

Deno.test("an event that is split from its batch is given up no sooner than a single one", async () => {
  const webhook = { order: "none", batch_size: 4, skip_after: 3 };
  await using scene = await startParallelScene(webhook, () => 500);
  await scene.about(upTo(4));
  await scene.app.settle();
  for (const _ of upTo(10)) await scene.app.advance(5 * SECOND);
  assert.deepEqual(await scene.withStatus("failed"), []);
});

Deno.test("a batch that has waited out an outage is halved at its first refusal", async () => {
  await using scene = await startParallelScene({ order: "none", batch_size: 100 }, () => 503);
  await scene.about(["good", "bad", "good"]);
  for (let retry = 0; retry < 4; retry++) await scene.nextAttempt();
  scene.receiver.respond = refuseBad;
  await scene.nextAttempt();
  await waitOutHalving(scene.app);
  assert.equal((await scene.view()).events_waiting, 1);
});

Deno.test("the second half of one object's batch follows the first at once", async () => {
  const webhook = { order: "object", batch_size: 100, skip_after: 1 };
  const takeTen = (request: Received) => eventsOf(request).length > 10 ? 413 : 200;
  await using scene = await startParallelScene(webhook, takeTen);
  await scene.about(Array(100).fill("a"));
  await scene.app.settle();
  assert.equal((await scene.view()).events_waiting, 0);
});

Deno.test("in strict order a refused batch stays whole, since nothing could pass its bad event", async () => {
  await using scene = await startParallelScene({ batch_size: 100 }, refuseBad);
  await scene.about(["good", "bad", "good"]);
  for (let retry = 0; retry < 3; retry++) await scene.nextAttempt();
  assert.deepEqual(scene.receiver.requests.map((each) => eventsOf(each).length), [3, 3, 3, 3]);
});

for (const outageAt of [3, 10]) {
  Deno.test(`a bad event does not pause a quiet webhook when attempt ${outageAt} meets an outage`, async () => {
    let attempts = 0;
    const respond = () => ++attempts === outageAt ? 503 : 400;
    await using scene = await startParallelScene({ order: "object" }, respond);
    await scene.about(["bad"]);
    for (const _ of upTo(9)) await scene.nextAttempt();
    assert.equal((await scene.view()).status, "active");
    await scene.nextAttempt();
    assert.deepEqual(await scene.withStatus("failed"), [1]);
    assert.equal((await scene.view()).status, "active");
  });
}
