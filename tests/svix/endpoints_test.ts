import assert from "node:assert/strict";
import { Webhook } from "standardwebhooks";
import { DAY, HOUR, isoTime, SECOND } from "../../src/platform/clock.ts";
import { TestApp } from "../support/app.ts";
import { Receiver } from "../support/receiver.ts";
import { assertInvalid, assertSvixError, SvixApi } from "./support.ts";

const LIST = "/app/shop/endpoint";
const MAIN = `${LIST}/main`;
const KEY = "A".repeat(32);

async function startScene(endpoint: object = {}) {
  const app = await TestApp.start();
  const receiver = new Receiver();
  const svix = new SvixApi(app);
  await svix.newApplication("shop");
  await app.api.ok("PATCH", "/v1/orgs/shop", { private_networks: true });
  const schemas = { 1: { examples: [{ total: 1 }] } };
  for (const name of ["order.paid", "order.lost"]) {
    await svix.ok("POST", "/event-type", { name, description: name, schemas });
  }
  const own = app.api.with({ "x-org-id": "shop" });
  return {
    app,
    receiver,
    svix,
    own,
    made: await svix.ok("POST", LIST, { url: receiver.url, uid: "main", ...endpoint }),
    numbers: () => receiver.bodies.map(({ n }) => n),
    stats: (query = "") => svix.ok("GET", `${MAIN}/stats${query}`),
    async send(...numbers: number[]) {
      for (const n of numbers) {
        const object = { type: "order", id: n };
        await own.ok("POST", "/v1/events", { type: "order.paid", object, data: { n } });
      }
      await app.settle();
    },
    async [Symbol.asyncDispose]() {
      await app[Symbol.asyncDispose]();
      await receiver[Symbol.asyncDispose]();
    },
  };
}

Deno.test("an endpoint is a raw, unordered webhook, with both names for types and rate", async () => {
  await using scene = await startScene({ filterTypes: ["order.paid"], rateLimit: 9, version: 1 });
  const { svix, own, made, receiver: { url } } = scene;
  const both = (
    out: typeof made,
  ) => [out.eventTypes, out.filterTypes, out.throttleRate, out.rateLimit];
  assert.deepEqual(both(made), [["order.paid"], ["order.paid"], 9, 9]);
  assert.deepEqual(await svix.ok("GET", `${LIST}/${made.id}`), made);
  const { payload, svix_headers, order, timeout_seconds } = await own.ok(
    "GET",
    "/v1/webhooks/main",
  );
  assert.deepEqual([payload, svix_headers, order, timeout_seconds], ["raw", true, "none", 30]);

  const edited = await svix.ok("PUT", MAIN, { ...made, filterTypes: ["order.lost"], rateLimit: 3 });
  assert.deepEqual(both(edited), [["order.lost"], ["order.lost"], 3, 3]);
  const patched = await svix.ok("PATCH", MAIN, { eventTypes: null });
  assert.deepEqual(both(patched), [null, null, 3, 3]);
  assert.deepEqual(both(await svix.ok("PUT", MAIN, { url, uid: "main" })), [
    null,
    null,
    null,
    null,
  ]);

  assertInvalid(await svix.post(LIST, { url: "nope" }), "body", "url");
  assertInvalid(await svix.post(LIST, { url, filterTypes: ["no.such"] }), "body", "eventTypes");
  assertInvalid(await svix.post(LIST, { url, channels: [] }), "body", "channels");
  assertSvixError(await svix.post(LIST, { url, uid: "main" }), 409, "conflict");
  await svix.ok("DELETE", MAIN);
  assertSvixError(await svix.get(MAIN), 404, "not_found");
});

Deno.test("two PUTs at once make one endpoint, and the list pages both ways", async () => {
  await using scene = await startScene();
  const { svix, receiver: { url } } = scene;
  const replies = await Promise.all([1, 2].map(() => svix.put(`${LIST}/eu`, { url, uid: "eu" })));
  assert.deepEqual(replies.map(({ status }) => status).sort(), [200, 201]);
  const first = await svix.ok("GET", `${LIST}?limit=1`);
  const second = await svix.ok("GET", `${LIST}?limit=1&iterator=${first.iterator}`);
  const back = await svix.ok("GET", `${LIST}?limit=1&iterator=${second.prevIterator}`);
  assert.deepEqual([first, second, back].map(({ data, done }) => [data[0].uid, done]), [
    ["eu", false],
    ["main", true],
    ["eu", true],
  ]);
});

Deno.test("what only Postern can say survives a PUT and a PATCH", async () => {
  await using scene = await startScene();
  const { svix, own } = scene;
  const settings = {
    order: "strict",
    batch_size: 5,
    events: ["order.*"],
    max_per_second: 0.5,
    status: "paused",
  };
  await own.ok("PATCH", "/v1/webhooks/main", settings);
  const shown = await svix.ok("GET", MAIN);
  assert.deepEqual([shown.eventTypes, shown.disabled], [["order.lost", "order.paid"], true]);
  await svix.ok("PUT", MAIN, { ...shown, description: "Put" });
  await svix.ok("PATCH", MAIN, { metadata: { a: "b" } });
  const after = await own.ok("GET", "/v1/webhooks/main");
  assert.deepEqual(after, { ...after, ...settings, description: "Put", metadata: { a: "b" } });
});

Deno.test("a disabled endpoint misses what is sent meanwhile, and keeps what it was owed", async () => {
  await using scene = await startScene({ disabled: true, throttleRate: 1 });
  const { app, svix, own, send, numbers, stats } = scene;
  await send(0);
  await svix.ok("PATCH", MAIN, { disabled: false });
  await send(1, 2, 3);
  assert.deepEqual(numbers(), [1], "the rate holds the others back");
  await svix.ok("PATCH", MAIN, { disabled: true });
  await send(4);
  await app.advance(HOUR);
  assert.deepEqual([numbers(), (await stats()).pending], [[1], 2]);
  await svix.ok("PATCH", MAIN, { disabled: false });
  await send(5);
  assert.deepEqual(numbers(), [1, 2]);
  for (const _ of [1, 2, 3]) await app.advance(SECOND);
  assert.deepEqual(numbers(), [1, 2, 3, 5]);

  await own.ok("PATCH", "/v1/webhooks/main", { status: "paused" });
  await send(6);
  await svix.ok("PATCH", MAIN, { disabled: false });
  await app.advance(SECOND);
  assert.equal(numbers().at(-1), 6, "a pause keeps its backlog");

  await svix.ok("PATCH", MAIN, { throttleRate: null });
  const since = isoTime(app.clock.now() - DAY);
  await svix.ok("POST", `${MAIN}/recover`, { since });
  await app.advance(SECOND);
  assert.deepEqual(numbers(), [1, 2, 3, 5, 6], "what was missed has not failed");
  const { data } = await svix.ok("GET", "/app/shop/msg");
  const { id } = data.find(({ payload }) => payload.n === 4);
  await svix.ok("POST", `/app/shop/msg/${id}/endpoint/main/resend`);
  await app.advance(SECOND);
  assert.equal(numbers().at(-1), 4);
  await own.ok("POST", "/v1/webhooks/main/replay", { since });
  await app.advance(SECOND);
  assert.ok(numbers().includes(0));
});

/** It has got 1, is still owed 2, 3 and 4, and has missed 5. */
async function enabledAgain() {
  const scene = await startScene({ throttleRate: 1 });
  await scene.send(1, 2, 3, 4);
  await scene.svix.ok("PATCH", MAIN, { disabled: true });
  await scene.send(5);
  await scene.svix.ok("PATCH", MAIN, { disabled: false });
  await scene.app.settle();
  return scene;
}

Deno.test("what an endpoint was owed is no replay, and outlasts a cancelled one", async () => {
  await using scene = await enabledAgain();
  const { app, own, send, numbers } = scene;
  const before = await own.ok("GET", "/v1/webhooks/main");
  const replaying = await own.ok("POST", "/v1/webhooks/main/replay", { since: isoTime(0) });
  await own.ok("DELETE", "/v1/webhooks/main/replay");
  await send(6);
  for (const _ of Array(6)) await app.advance(SECOND);
  assert.deepEqual(numbers(), [1, 2, 3, 4, 6]);
  assert.partialDeepStrictEqual(before, { replay: null, events_waiting: 3 });
  assert.partialDeepStrictEqual(replaying, {
    replay_events: 2,
    replay: { done: 0, total: 2 },
    events_waiting: 5,
  });
});

Deno.test("what an endpoint was owed is pending in its statistics", async () => {
  await using scene = await enabledAgain();
  assert.partialDeepStrictEqual(await scene.stats(), { success: 1, pending: 3 });
});

Deno.test("a message that a disabled endpoint misses is not promised to it", async () => {
  await using scene = await startScene({ disabled: true });
  const { svix } = scene;
  await scene.send(1);
  const { data: [{ id }] } = await svix.ok("GET", "/app/shop/msg");
  const endpoints = `/app/shop/msg/${id}/endpoint`;
  assertSvixError(await svix.post(`${endpoints}/main/resend`), 409);
  assert.deepEqual((await svix.ok("GET", endpoints)).data, []);
});

Deno.test("a replay over what an endpoint was owed sends each event once, in order", async () => {
  await using scene = await enabledAgain();
  await scene.own.ok("POST", "/v1/webhooks/main/replay", { since: isoTime(0) });
  for (const _ of Array(7)) await scene.app.advance(SECOND);
  assert.deepEqual(scene.numbers(), [1, 1, 2, 3, 4, 5]);
});

Deno.test("what an endpoint was owed counts as missed when it expires", async () => {
  await using scene = await enabledAgain();
  const { app, own } = scene;
  await own.ok("PATCH", "/v1/webhooks/main", { status: "paused" });
  await app.advance(31 * DAY);
  assert.equal((await own.ok("GET", "/v1/webhooks/main")).missed_events, 3);
  await own.ok("POST", "/v1/webhooks/main/resume");
  await app.settle();
  assert.equal((await own.ok("GET", "/v1/webhooks/main")).missed_events, 3);
});

Deno.test("headers, an example, and a rotation with both secrets signing", async () => {
  await using scene = await startScene({ secret: KEY });
  const { svix, receiver } = scene;
  await svix.ok("PUT", `${MAIN}/headers`, {
    headers: { "X-Team": "a", Authorization: "Bearer t" },
  });
  await svix.ok("PATCH", `${MAIN}/headers`, { headers: { "X-Team": null, "X-Zone": "b" } });
  assert.deepEqual(await svix.ok("GET", `${MAIN}/headers`), {
    headers: { "X-Zone": "b" },
    sensitive: ["Authorization"],
  });
  assert.equal((await svix.put(`${MAIN}/headers`, { headers: { "svix-id": "x" } })).status, 422);
  assert.deepEqual(await svix.ok("GET", `${MAIN}/secret`), { key: `whsec_${KEY}` });
  await svix.ok("POST", `${MAIN}/secret/rotate`, {});
  const { key } = await svix.ok("GET", `${MAIN}/secret`);
  assert.notEqual(key, `whsec_${KEY}`);

  const sendExample = () => svix.ok("POST", `${MAIN}/send-example`, { eventType: "order.paid" });
  const { id } = await sendExample();
  const { headers, text } = receiver.requests[0]!;
  assert.deepEqual([headers.get("svix-id"), headers.get("authorization")], [id, "Bearer t"]);
  assert.equal(text, '{"total":1}');
  const at = new Date(Number(headers.get("svix-timestamp")) * SECOND);
  const signatures = [key, KEY].map((secret) => new Webhook(secret).sign(id, at, text));
  assert.equal(headers.get("svix-signature"), signatures.join(" "));

  await svix.ok("POST", `${MAIN}/secret/rotate`, { gracePeriodSeconds: 0 });
  await sendExample();
  assert.equal(receiver.requests[1]!.headers.get("svix-signature")!.split(" ").length, 1);
});

Deno.test("a secret that was shown once is neither read nor rotated out of sight", async () => {
  await using scene = await startScene();
  const { svix, own, receiver: { url } } = scene;
  await own.ok("POST", "/v1/webhooks", { url, events: ["*"], uid: "own" });
  assertInvalid(await svix.post(`${LIST}/own/secret/rotate`, {}), "body", "key");
  await svix.ok("PUT", `${LIST}/own`, { url, uid: "own" });
  await svix.ok("POST", `${LIST}/own/secret/rotate`, { key: KEY });
  assertSvixError(await svix.get(`${LIST}/own/secret`), 403);
});

Deno.test("a portal token manages its application's endpoints", async () => {
  await using scene = await startScene();
  const { svix, receiver: { url } } = scene;
  const { token } = await svix.ok("POST", "/auth/app-portal-access/shop", {});
  const portal = svix.with({ authorization: `Bearer ${token}` });
  await portal.ok("POST", LIST, { url, eventTypes: ["order.paid"] });
  assert.equal((await portal.ok("GET", LIST)).data.length, 2);
  assert.match((await portal.ok("GET", `${MAIN}/secret`)).key, /^whsec_/);
});

Deno.test("recover sends what was given up and what waits for a retry, and stats follow", async () => {
  await using scene = await startScene();
  const { app, svix, own, receiver, send, numbers, stats } = scene;
  const since = isoTime(app.clock.now());
  await send(1);
  receiver.respond = () => 500;
  await own.ok("PATCH", "/v1/webhooks/main", { skip_after: 1 });
  await send(2);
  await own.ok("PATCH", "/v1/webhooks/main", { skip_after: null });
  await app.advance(SECOND);
  const later = isoTime(app.clock.now());
  await send(3);
  assert.deepEqual(await stats(), { success: 1, pending: 0, sending: 0, fail: 2, canceled: 0 });
  const [before, after] = [await stats(`?until=${later}`), await stats(`?since=${later}`)];
  assert.deepEqual([before.success, before.fail, after.success, after.fail], [1, 1, 0, 1]);

  receiver.respond = () => 200;
  await svix.ok("POST", `${MAIN}/recover`, { since, until: later });
  await app.settle();
  assert.deepEqual(numbers(), [1, 2, 3, 2]);
  await svix.ok("POST", `${MAIN}/recover`, { since });
  await app.settle();
  assert.deepEqual(numbers(), [1, 2, 3, 2, 3]);
  assert.deepEqual(await stats(), { success: 3, pending: 0, sending: 0, fail: 0, canceled: 0 });
  const tooEarly = { since: isoTime(app.clock.now() - 15 * DAY) };
  assertInvalid(await svix.post(`${MAIN}/recover`, tooEarly), "body", "since");
});

Deno.test("the id of an example finds it, its attempt and its endpoint", async () => {
  await using scene = await startScene();
  const { svix, made, receiver: { url } } = scene;
  await svix.ok("POST", LIST, { url, uid: "other" });
  const sendExample = () => svix.ok("POST", `${MAIN}/send-example`, { eventType: "order.paid" });
  const [sent, second] = [await sendExample(), await sendExample()];
  const { token } = await svix.ok("POST", "/auth/app-portal-access/shop", {});
  for (const caller of [svix, svix.as(token)]) {
    const get = (path: string) => caller.ok("GET", `/app/shop${path}`);
    assert.deepEqual(await get(`/msg/${sent.id}`), { ...sent, payload: { total: 1 } });
    const [attempt, ...more] = (await get(`/attempt/msg/${sent.id}`)).data;
    assert.deepEqual([attempt.msgId, attempt.endpointId, more], [sent.id, made.id, []]);
    assert.deepEqual(await get(`/msg/${sent.id}/attempt/${attempt.id}`), attempt);
    assertSvixError(await caller.get(`/app/shop/msg/${second.id}/attempt/${attempt.id}`), 404);
    assert.deepEqual((await get(`/attempt/msg/${sent.id}?endpoint_id=other`)).data, []);
    assert.equal((await get("/attempt/endpoint/main")).data.length, 2);
    const { data } = await get(`/msg/${sent.id}/endpoint`);
    assert.deepEqual(data.map(({ id, status }) => [id, status]), [[made.id, 0]]);
  }
  await svix.newApplication("stranger");
  assertSvixError(await svix.get(`/app/stranger/msg/${sent.id}`), 404);
});
