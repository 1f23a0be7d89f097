import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { KIB, MIB } from "../../src/platform/bytes.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/platform/clock.ts";
import { assertRefused } from "../support/api.ts";
import { created, idOf, startBatchScene } from "./batch_scene.ts";

Deno.test("a batch holds what is waiting, is signed, and is never held back", async () => {
  await using scene = await startBatchScene({ batch_size: 3 });
  await scene.store(created(1));
  await scene.store(created(7));
  assert.deepEqual(scene.sent(), [[1], [2, 3, 4], [5, 6, 7], [8]]);
  const rows = (await scene.deliveries()).reverse();
  const key = Uint8Array.fromBase64(scene.secret.slice("whsec_".length));
  for (const [index, request] of scene.receiver.requests.entries()) {
    assert.deepEqual(Object.keys(request.body), ["events"]);
    assert.equal(idOf(request), rows[index]!.batch!.id);
    const signed = `${idOf(request)}.${request.headers.get("webhook-timestamp")}.${request.text}`;
    const signature = createHmac("sha256", key).update(signed).digest("base64");
    assert.equal(request.headers.get("webhook-signature"), `v1,${signature}`);
  }
  for (const batch_size of [0, 501, 1.5, "2"]) {
    assertRefused(await scene.api.patch(scene.path, { batch_size }), 422);
  }
});

Deno.test("a batch keeps its id and bytes over retries, a restart and a higher batch_size", async () => {
  await using scene = await startBatchScene({ batch_size: 3 }, 500);
  await scene.store(created(2));
  await scene.store(created(4));
  await scene.app.advance(5 * SECOND);
  await scene.app.restart();
  await scene.app.advance(MINUTE);
  scene.answer(200);
  await scene.change({ batch_size: 500 });
  assert.deepEqual(scene.sent(), [[1, 2], [1, 2], [1, 2], [1, 2], [3, 4, 5, 6]]);
  const tries = scene.receiver.requests.slice(0, 4);
  assert.equal(new Set(tries.map((request) => idOf(request) + request.text)).size, 1);
});

Deno.test("a batch of 500 can fail with long answers again and again", async () => {
  await using scene = await startBatchScene({ batch_size: 500 });
  const headers = { location: "/".repeat(600) };
  scene.receiver.respond = () => new Response("x".repeat(2 * KIB), { status: 302, headers });
  await scene.change({ status: "paused" });
  await scene.publish(501);
  for (let count = 0; count < 21; count++) await scene.ask("resume");
  scene.receiver.respond = () => 200;
  await scene.ask("resume");
  assert.deepEqual(scene.sent().map(({ length }) => length), [...Array(22).fill(500), 1]);
});

Deno.test("a batch stays within 1 MiB, also when thin events become full ones", async () => {
  await using scene = await startBatchScene({ batch_size: 10, payload: "thin" }, 500);
  await scene.change({ status: "paused" });
  for (let count = 0; count < 6; count++) await scene.store(created(1), "é".repeat(120 * KIB));
  await scene.ask("resume");
  scene.answer(200);
  await scene.change({ payload: "full" });
  await scene.app.advance(5 * SECOND);
  assert.deepEqual(scene.sent(), [[1, 2, 3, 4, 5, 6], [1, 2, 3, 4], [5, 6]]);
  assert.ok(Number(scene.receiver.requests[1]!.headers.get("content-length")) <= MIB);

  await scene.change({ payload: "thin" });
  await scene.ask("replay", { since: "2020-01-01T00:00:00Z" });
  await scene.change({ payload: "full" });
  const [thin] = await scene.deliveries();
  const reply = await scene.api.post(`${scene.path}/deliveries/${thin!.id}/redeliver`);
  assertRefused(reply, 409, "webhooks.not_redeliverable");
});

Deno.test("thin events that waited behind a failure stay within 1 MiB as full ones", async () => {
  const webhook = { order: "object", batch_size: 10, payload: "thin" };
  await using scene = await startBatchScene(webhook, 500);
  for (let count = 0; count < 7; count++) await scene.store(created(1), "é".repeat(120 * KIB));
  scene.answer(200);
  await scene.change({ payload: "full" });
  await scene.app.advance(5 * SECOND);
  assert.deepEqual(scene.sent(), [[1], [1], [2, 3, 4, 5], [6, 7]]);
});

Deno.test("a narrowed batch gets a new id, and the list names each number that it lost", async () => {
  await using scene = await startBatchScene({ batch_size: 5 }, 500);
  await scene.store(["created", "deleted", "created", "deleted", "created"]);
  scene.answer(200);
  await scene.change({ events: ["card.created"] });
  await scene.app.advance(5 * SECOND);
  assert.deepEqual(scene.sent(), [[1, 2, 3, 4, 5], [1, 3, 5]]);
  assert.equal(new Set(scene.receiver.requests.map(idOf)).size, 2);
  assert.deepEqual(await scene.rows(), ["2,4 withheld", "1,3,5 delivered"]);
});

Deno.test("a batch that loses an event to expiry keeps the rest, and its place in the schedule", async () => {
  await using scene = await startBatchScene({ batch_size: 5 });
  const { app, receiver } = scene;
  receiver.respond = () => new Response(null, { status: 503, headers: { "retry-after": "7200" } });
  await scene.change({ status: "paused" });
  await scene.store(created(1));
  await app.advance(DAY);
  await scene.store(created(2));
  await app.advance(29 * DAY - HOUR);
  await scene.ask("resume");
  await app.advance(HOUR);
  assert.deepEqual(await scene.rows(), ["2,3 pending", "1 expired"]);
  assert.equal(receiver.requests.length, 1);
  receiver.respond = () => 200;
  await app.advance(HOUR);
  assert.deepEqual(scene.sent(), [[1, 2, 3], [2, 3]]);
  assert.equal(new Set(receiver.requests.map(idOf)).size, 2);
  assert.partialDeepStrictEqual(await scene.view(), { missed_events: 1, events_behind: 0 });
});

for (
  const [from, to, expected] of [
    [4, 2, [[1, 2, 3, 4], [1, 2], [3, 4], [5]]],
    [4, 1, [[1, 2, 3, 4], [1], [2], [3], [4], [5]]],
    [1, 4, [[1], [1], [2, 3, 4, 5]]],
  ] as const
) {
  Deno.test(`batch_size going from ${from} to ${to} on a blocked line loses no event`, async () => {
    await using scene = await startBatchScene({ batch_size: from }, 413);
    await scene.store(created(5));
    scene.answer(200);
    await scene.change({ batch_size: to });
    assert.deepEqual(scene.sent(), expected);
    const { requests } = scene.receiver;
    assert.equal(new Set(requests.map(idOf)).size, requests.length);
    assert.ok(requests.slice(1).every(({ body }) => "events" in body === to > 1));
  });
}

Deno.test("a batch is skipped and redelivered whole, and a test comes as a batch of one", async () => {
  await using scene = await startBatchScene({ batch_size: 2 }, 500);
  await scene.store(["created", "deleted", "created"]);
  const batch = `deliveries/${(await scene.view()).blocking_delivery_id}`;
  scene.answer(200);
  await scene.ask(`${batch}/skip`);
  await scene.change({ events: ["card.created"] });
  await scene.ask(`${batch}/redeliver`);
  assert.deepEqual(await scene.rows(), ["3 delivered", "1,2 skipped"]);
  await scene.change({ events: ["*"] });
  await scene.ask(`${batch}/redeliver`);
  assert.deepEqual(await scene.rows(), ["3 delivered", "1,2 delivered"]);
  const test = await scene.ask("test", {});
  assert.deepEqual(scene.sent(), [[1, 2], [3], [1], [1, 2], [0]]);
  const [first, , part, whole, ping] = scene.receiver.requests.map(idOf);
  assert.deepEqual([part === first, whole, ping], [false, first, test.batch.id]);

  await scene.change({ batch_size: 1 });
  assertRefused(await scene.api.post(`${scene.path}/${batch}/redeliver`), 409);
});

Deno.test("retrying a paused webhook's blocking batch sends it as it now has to be", async () => {
  await using scene = await startBatchScene({ batch_size: 4 }, 413);
  await scene.store(created(4));
  await scene.change({ status: "paused", batch_size: 2 });
  scene.answer(200);
  await scene.ask(`deliveries/${(await scene.view()).blocking_delivery_id}/redeliver`);
  assert.deepEqual(scene.sent(), [[1, 2, 3, 4], [1, 2]]);
  await scene.ask("resume");
  assert.deepEqual(await scene.rows(), ["3,4 delivered", "1,2 delivered"]);
});

Deno.test("a batch's record is purged with its first event, also when it was replayed", async () => {
  await using scene = await startBatchScene({ batch_size: 2 });
  const { app } = scene;
  await scene.store(created(2));
  await app.advance(DAY);
  await scene.store(created(2));
  await scene.ask("replay", { since: "2020-01-01T00:00:00Z" });
  for (const [wait, left] of [[0, 4], [29 * DAY + MINUTE, 2], [DAY, 0]] as const) {
    await app.advance(wait);
    await app.service.purgeTick();
    assert.equal((await app.keys("delivery")).length, left);
  }
  assert.deepEqual(await app.keys("delivery_expiry"), []);
});
