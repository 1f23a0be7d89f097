import assert from "node:assert/strict";
import { DAY, isoTime, MINUTE, SECOND } from "../../src/platform/clock.ts";
import { assertRefused } from "../support/api.ts";
import { created, eventsOf, startBatchScene } from "./batch_scene.ts";
import { hang } from "../support/receiver.ts";

const EVERYTHING = { since: "2020-01-01T00:00:00Z" };

Deno.test("a replay from a time or a cursor sends matching events again under new numbers", async () => {
  await using scene = await startBatchScene({ events: ["card.created"] });
  const [a] = await scene.store(created(1));
  const { next_cursor } = await scene.api.ok("GET", "/v1/webhook-events");
  const [b] = await scene.store(created(1));
  await scene.app.advance(MINUTE);
  const since = isoTime(scene.app.clock.now());
  const [, c] = await scene.store(["deleted", "created"]);
  assert.equal((await scene.api.post(`${scene.path}/replay`, { since })).status, 202);
  await scene.app.settle();
  await scene.ask("replay", { after: next_cursor });
  assert.deepEqual(scene.ids(), [a, b, c, c, b, c]);
  assert.deepEqual(scene.sequences(), [1, 2, 3, 4, 5, 6]);

  const replay = (body: object) => scene.api.post(`${scene.path}/replay`, body);
  for (const body of [{}, { since, after: next_cursor }, { since: "today" }, { after: "x" }]) {
    assertRefused(await replay(body), 422);
  }
  await scene.app.advance(31 * DAY);
  assertRefused(await replay({ after: next_cursor }), 410, "events.cursor_expired");
});

Deno.test("a replay reaches events from before the webhook was made, within its access", async () => {
  await using scene = await startBatchScene({});
  const { api, app, receiver } = scene;
  await api.ok("DELETE", scene.path);
  await api.publish({ access: { role: "admin" } });
  const ids = await scene.store(created(2));
  const { id } = await api.ok("POST", "/v1/webhooks", { url: receiver.url, events: ["*"] });
  await api.ok("POST", `/v1/webhooks/${id}/replay`, EVERYTHING);
  await app.settle();
  assert.deepEqual([scene.ids(), scene.sequences()], [ids, [1, 2]]);
});

Deno.test("a replay skips no backlog, waits for a resume, and of two the earlier start holds", async () => {
  await using scene = await startBatchScene({});
  const since = () => ({ since: isoTime(scene.app.clock.now()) });
  const [a] = await scene.store(created(1));
  await scene.app.advance(MINUTE);
  const fromB = since();
  const [b] = await scene.store(created(1));
  await scene.change({ status: "paused" });
  const [c] = await scene.store(created(1));
  await scene.app.advance(MINUTE);
  assert.partialDeepStrictEqual(await scene.ask("replay", since()), {
    replay: null,
    events_behind: 1,
  });
  for (const start of [fromB, EVERYTHING, fromB]) await scene.ask("replay", start);
  assert.deepEqual(scene.ids(), [a, b]);
  await scene.ask("resume");
  assert.deepEqual(scene.ids(), [a, b, a, b, c]);
});

Deno.test("a blocked batch goes before a replay, and never holds an event twice", async () => {
  await using scene = await startBatchScene({ batch_size: 5 }, 500);
  const [a, b, c] = await scene.store(["created", "deleted", "created"]);
  await scene.ask("replay", EVERYTHING);
  scene.answer(200);
  await scene.change({ events: ["card.created"] });
  await scene.app.advance(5 * SECOND);
  const ids = scene.receiver.requests.map((request) => eventsOf(request).map(({ id }) => id));
  assert.deepEqual(ids, [[a, b, c], [a, c], [a, c]]);
  assert.deepEqual(scene.sent().slice(1), [[1, 3], [4, 5]]);
});

Deno.test("a replay shows its progress and goes on after a restart", async () => {
  await using scene = await startBatchScene({});
  const ids = await scene.store(created(3));
  await scene.app.advance(SECOND);
  await scene.change({ max_per_second: 1 });
  assert.deepEqual((await scene.ask("replay", EVERYTHING)).replay, { done: 0, total: 3 });
  assert.deepEqual((await scene.view()).replay, { done: 1, total: 3 });
  await scene.app.restart();
  await scene.app.advance(SECOND);
  assert.deepEqual((await scene.view()).replay, { done: 2, total: 3 });
  await scene.app.advance(SECOND);
  assert.equal((await scene.view()).replay, null);
  assert.deepEqual(scene.ids(), [...ids, ...ids]);
});

Deno.test("events that expire before a replay reaches them are not counted as missed", async () => {
  await using scene = await startBatchScene({});
  await scene.store(created(3));
  await scene.change({ status: "paused" });
  await scene.store(created(1));
  await scene.ask("replay", EVERYTHING);
  await scene.app.advance(31 * DAY);
  await scene.ask("resume");
  assert.partialDeepStrictEqual(await scene.view(), { missed_events: 1, replay: null });
});

Deno.test("a replayed event that a stop cuts off is still part of the replay afterwards", async () => {
  await using scene = await startBatchScene({});
  await scene.store(created(1));
  await scene.app.settle();
  scene.receiver.respond = hang;
  await scene.api.ok("POST", `${scene.path}/replay`, EVERYTHING);
  await scene.receiver.waitFor(2);
  await scene.app.restart();
  await scene.receiver.waitFor(3);
  const { replay } = await scene.api.ok("GET", scene.path);
  assert.deepEqual(replay, { done: 0, total: 1 });
});

Deno.test("cancelling a replay skips no new event that waited beside replayed ones", async () => {
  await using scene = await startBatchScene({ order: "object", batch_size: 5 }, 500);
  await scene.store(created(1));
  await scene.ask("replay", EVERYTHING);
  const [fresh] = await scene.store(created(1));
  const statuses = [200, 500];
  scene.receiver.respond = () => statuses.shift() ?? 200;
  await scene.app.advance(5 * SECOND);
  await scene.api.ok("DELETE", `${scene.path}/replay`);
  await scene.change({ batch_size: 1 });
  assert.deepEqual(await scene.rows(), ["3 delivered", "2 delivered", "1 delivered"]);
  assert.equal(scene.ids().at(-1), fresh);
});

Deno.test("two replays that wait behind a failure put no event into a batch twice", async () => {
  await using scene = await startBatchScene({ order: "object", batch_size: 5 }, 500);
  await scene.store(created(2));
  for (const _ of [1, 2]) await scene.ask("replay", EVERYTHING);
  scene.answer(200);
  await scene.app.advance(5 * SECOND);
  assert.deepEqual(scene.sent().slice(1), [[1, 2], [3, 4], [5, 6]]);
});
