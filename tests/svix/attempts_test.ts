import assert from "node:assert/strict";
import { DAY, HOUR, isoTime, MINUTE, SECOND } from "../../src/platform/clock.ts";
import { MAX_CANDIDATES } from "../../src/webhooks/svix_support/history_walk.ts";
import { TestApp } from "../support/app.ts";
import { hang, Receiver } from "../support/receiver.ts";
import { addEndpoint, readAll, send, shopIn } from "./message_support.ts";
import { assertInvalid, assertSvixError } from "./support.ts";

const ATTEMPTS = "/app/shop/attempt/endpoint/main";
const SENT = "/app/shop/endpoint/main/msg";

/** Answers with the status that the payload names, and quotes its `n`. */
const obliging = () =>
  new Receiver(({ body }) => new Response(`${body.n}`, { status: body.status ?? 200 }));

Deno.test("an endpoint's attempts come in order of time, with every filter", async () => {
  await using app = await TestApp.start();
  await using receiver = obliging();
  const svix = await shopIn(app);
  await addEndpoint(app, receiver.url);
  const times: string[] = [];
  for (const [n, status] of [200, 500, 200, 404, 200].entries()) {
    const channels = n < 2 ? ["eu"] : null;
    await send(svix, {
      eventId: `e${n}`,
      eventType: `t${n % 2}`,
      channels,
      payload: { n, status },
    });
    await app.settle();
    times.push(isoTime(app.clock.now()));
    await app.advance(100);
  }
  await app.api.with({ "x-org-id": "shop" })
    .ok("PATCH", "/v1/webhooks/main", { url: `${receiver.url}/new`, status: "paused" });
  assert.deepEqual(await svix.ok("POST", "/app/shop/msg/e0/endpoint/main/resend"), {});
  await app.settle();

  const listed = async (query: string, path = ATTEMPTS) =>
    (await readAll(svix, `${path}?limit=2&${query}`)).map(({ response }) => response).join("");
  assert.equal(await listed(""), "043210");
  assert.equal(await listed("status=0"), "0420");
  assert.equal(await listed("status=2"), "31");
  assert.equal(await listed("status=1"), "");
  assert.equal(await listed("status_code_class=400"), "3");
  assert.equal(await listed("channel=eu"), "010");
  assert.equal(await listed("event_types=t1"), "31");
  assert.equal(await listed(`after=${times[0]}&before=${times[4]}`), "321");
  assert.equal(await listed(`after=${times[3]}`), "04");
  assert.equal(await listed("endpoint_id=main", "/app/shop/attempt/msg/e0"), "00");
  assert.equal(await listed("status=2", "/app/shop/attempt/msg/e0"), "");

  const [again, first] = (await svix.ok("GET", "/app/shop/attempt/msg/e0")).data;
  assert.deepEqual([again.triggerType, again.url], [1, `${receiver.url}/new`]);
  assert.deepEqual([first.triggerType, first.url.includes("new")], [0, false]);
  assert.deepEqual(await svix.ok("GET", `/app/shop/msg/e0/attempt/${first.id}`), first);
  assertSvixError(await svix.get(`/app/shop/msg/e1/attempt/${first.id}`), 404);
  assertSvixError(await svix.get("/app/shop/msg/e0/attempt/atmpt_1"), 404);
  assertSvixError(await svix.get("/app/shop/attempt/msg/e0?endpoint_id=other"), 404);
  assertInvalid(await svix.get(`${ATTEMPTS}?iterator=nonsense`), "query", "iterator");

  assert.equal((await app.keys("delivery_attempt")).length, 3);
  await app.api.with({ "x-org-id": "shop" }).ok("DELETE", "/v1/webhooks/main");
  await app.advance(10 * MINUTE);
  await app.service.purgeTick();
  assert.deepEqual(await app.keys("delivery_attempt"), []);
});

Deno.test("a message is listed once at its endpoint, and its endpoints say how it stands", async () => {
  await using app = await TestApp.start();
  await using receiver = obliging();
  const svix = await shopIn(app);
  const own = app.api.with({ "x-org-id": "shop" });
  await addEndpoint(app, receiver.url);
  await addEndpoint(app, receiver.url, { uid: "elsewhere", channels: ["us"] });
  const since = isoTime(app.clock.now());
  await send(svix, { eventId: "good", channels: ["eu"], payload: { n: 1 } });
  await app.settle();
  await own.ok("POST", "/v1/webhooks/main/replay", { since });
  await app.settle();
  await send(svix, { eventId: "bad", payload: { status: 500 } });
  await app.settle();
  assert.equal(receiver.requests.length, 3);

  const listed = async (query: string) =>
    (await readAll(svix, `${SENT}?limit=1&${query}`))
      .map(({ eventId, statusText }) => `${eventId} ${statusText}`);
  assert.deepEqual(await listed(""), ["bad sending", "good success"]);
  assert.deepEqual(await listed("status=3"), ["bad sending"]);
  assert.deepEqual(await listed("status=0"), ["good success"]);
  assert.deepEqual(await listed("status=2"), []);
  assert.deepEqual(await listed("channel=eu"), ["good success"]);
  assert.deepEqual(await listed(`before=${since}`), []);

  const { data: [endpoint, ...others] } = await svix.ok("GET", "/app/shop/msg/bad/endpoint");
  assert.deepEqual([endpoint.uid, endpoint.statusText, others], ["main", "fail", []]);
  assert.equal((await svix.ok("GET", SENT)).data[0].nextAttempt, endpoint.nextAttempt);
  await app.advance(Date.parse(endpoint.nextAttempt) - app.clock.now() - SECOND);
  assert.equal(receiver.requests.length, 3);
  await app.advance(SECOND + 1);
  assert.equal(receiver.requests.length, 4);

  receiver.respond = hang;
  await send(svix, { eventId: "slow" });
  await receiver.waitFor(5);
  assert.deepEqual(await listed("status=1"), ["slow pending"]);
});

Deno.test("a resend reaches an endpoint that came later, and never sends what was expunged", async () => {
  await using app = await TestApp.start();
  await using receiver = obliging();
  const svix = await shopIn(app);
  const { id } = await send(svix, { eventId: "e1", payload: { n: 7 } });
  await addEndpoint(app, receiver.url);
  await addEndpoint(app, receiver.url, { uid: "us", channels: ["us"] });
  const resend = (to = "main") => svix.post(`/app/shop/msg/e1/endpoint/${to}/resend`);
  assertSvixError(await resend("us"), 409);
  for (const _ of [1, 2]) {
    assert.equal((await resend()).status, 202);
    await app.settle();
  }
  assert.deepEqual(receiver.requests.map(({ headers }) => headers.get("svix-id")), [id, id]);

  const attempts = async () => (await svix.ok("GET", "/app/shop/attempt/msg/e1")).data;
  const [latest, first] = await attempts();
  await svix.ok("DELETE", `/app/shop/msg/e1/attempt/${first.id}/content`);
  assert.deepEqual(await attempts(), [latest, { ...first, response: "EXPUNGED" }]);
  await svix.ok("DELETE", "/app/shop/msg/e1/content");
  assert.deepEqual((await svix.ok("GET", "/app/shop/msg/e1")).payload, { expired: true });
  assertSvixError(await resend(), 400, "missing_payload");

  for (const time of [31 * DAY, 2 * HOUR]) {
    await app.advance(time);
    await app.service.purgeTick();
  }
  assert.deepEqual(await app.keys("delivery_attempt"), []);
});

Deno.test("a long history of batches is searched a bounded piece at a time", async () => {
  await using app = await TestApp.start();
  await using receiver = new Receiver();
  const svix = await shopIn(app);
  const own = app.api.with({ "x-org-id": "shop" });
  await svix.ok("POST", "/event-type", { name: "common", description: "Most messages" });
  await addEndpoint(app, receiver.url, { payload: "full", batch_size: 500 });
  await own.ok("PATCH", "/v1/webhooks/main", { status: "paused" });
  const rare = await send(svix, { eventType: "rare" });
  const events = Array(100).fill({ type: "common", data: {} });
  for (let sent = 0; sent <= MAX_CANDIDATES; sent += 100) {
    await own.ok("POST", "/v1/events/batch", { events });
  }
  await own.ok("PATCH", "/v1/webhooks/main", { status: "active" });
  await app.settle();

  for (const [path, field] of [[ATTEMPTS, "msgId"], [SENT, "id"]]) {
    const newest = await svix.ok("GET", `${path}?limit=250`);
    assert.equal(new Set(newest.data.map((row: Record<string, string>) => row[field])).size, 250);
    const first = await svix.ok("GET", `${path}?event_types=rare`);
    assert.deepEqual([first.data, first.done], [[], false]);
    const second = await svix.ok("GET", `${path}?event_types=rare&iterator=${first.iterator}`);
    assert.deepEqual([second.data.length, second.data[0][field], second.done], [1, rare.id, true]);
    const failed = await svix.ok("GET", `${path}?status=2`);
    assert.deepEqual([failed.data, failed.done], [[], true]);
  }
});

Deno.test("nextAttempt follows a resume, and a redelivery of failures during a pause", async () => {
  await using app = await TestApp.start();
  await using receiver = obliging();
  const svix = await shopIn(app);
  const own = app.api.with({ "x-org-id": "shop" });
  const nextAttempt = async () => (await svix.ok("GET", SENT)).data[0].nextAttempt;
  await addEndpoint(app, receiver.url);
  await own.ok("PATCH", "/v1/webhooks/main", { order: "none", skip_after: 2 });
  await send(svix, { eventId: "bad", payload: { status: 500 } });
  await app.settle();
  assert.ok(Date.parse(await nextAttempt()) > app.clock.now());

  const answer = Promise.withResolvers<Response>();
  receiver.respond = () => answer.promise;
  await own.ok("POST", "/v1/webhooks/main/resume");
  await receiver.waitFor(2);
  const duringTheRetry = await nextAttempt();
  answer.resolve(new Response(null, { status: 500 }));
  await app.settle();
  assert.equal(duringTheRetry, undefined);

  receiver.respond = () => new Response(null, { status: 503 });
  await own.ok("PATCH", "/v1/webhooks/main", { status: "paused" });
  await own.ok("POST", "/v1/webhooks/main/redeliver-failed", {});
  await app.settle();
  await app.advance(Date.parse(await nextAttempt()) - app.clock.now() - 1);
  assert.equal(receiver.requests.length, 3);
  await app.advance(2);
  assert.equal(receiver.requests.length, 4);
});
