import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { assertRefused, cardEvent } from "../support/api.ts";
import { ADMIN_KEY, TestApp } from "../support/app.ts";
import { eventually } from "../support/eventually.ts";
import { FakeClock } from "../support/fake_clock.ts";
import { aroundCommits } from "../support/kv_faults.ts";

Deno.test("bad input gets its own status and names the fields at fault", async () => {
  await using app = await TestApp.start();
  const { api } = app;
  assertRefused(await api.with({ authorization: ADMIN_KEY }).get("/v1/orgs"), 401);
  for (const body of ["{", "", new Uint8Array([34, 255, 34])]) {
    assertRefused(await api.post("/v1/orgs", body), 400, "unreadable_body");
  }
  for (const body of ["null", "[]", '{"name":"a","__proto__":1}']) {
    assertRefused(await api.post("/v1/orgs", body), 422);
  }
  for (const query of ["limit=0", "limit=1001", "limit=x", "after=x", "constructor=1"]) {
    assertRefused(await api.get(`/v1/orgs?${query}`), 422);
  }
  for (const id of ["%ff", "%00", "x".repeat(3000)]) {
    assertRefused(await api.delete(`/v1/api-keys/${id}`), 404, "not_found");
  }
  const { fields } = (await api.post("/v1/orgs", { nmae: "a" })).body.error;
  assert.deepEqual([fields.name.code, fields.nmae.code], ["required", "unknown_property"]);
  const saved = await api.ok("POST", "/v1/orgs", '\uFEFF{"name":" Acme "}\r\n');
  assert.deepEqual([saved.name, saved.created_at], ["Acme", new Date(app.clock.now()).toJSON()]);
});

Deno.test("JSON nests 64 deep and no deeper", async () => {
  await using app = await TestApp.start();
  const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
  assertRefused(await app.api.post("/v1/orgs", nested(64)), 422, "invalid");
  assertRefused(await app.api.post("/v1/orgs", nested(65)), 422, "too_deep");
  assertRefused(await app.api.post("/v1/orgs", nested(30_000)), 422, "too_deep");
  const shadowed = `{"data":${nested(30_000)},${JSON.stringify(cardEvent()).slice(1)}`;
  assert.ok((await app.api.post("/v1/events", shadowed)).status < 500);
});

Deno.test("a body past the limit is refused before its end, declared or chunked", async () => {
  await using app = await TestApp.start();
  const chunked = `transfer-encoding: chunked\r\n\r\n11000\r\n${" ".repeat(0x11000)}\r\n`;
  for (const rest of [chunked, "content-length: 999999999\r\n\r\n{"]) {
    const socket = connect(Number(new URL(app.url).port), "127.0.0.1");
    socket.write(
      `POST /v1/orgs HTTP/1.1\r\nhost: a\r\nauthorization: Bearer ${ADMIN_KEY}\r\n${rest}`,
    );
    const [answer] = await once(socket, "data");
    await once(socket.destroy(), "close");
    assert.match(String(answer), /^HTTP\/1.1 413/);
  }
});

Deno.test("a list comes in pages of 100 that hold each row once", async () => {
  await using app = await TestApp.start();
  for (let count = 0; count < 101; count++) await app.api.newOrg();
  const first = await app.api.ok("GET", "/v1/orgs");
  const rest = await app.api.ok("GET", `/v1/orgs?after=${first.next_cursor}&limit=2`);
  assert.deepEqual([first.data.length, first.has_more, rest.has_more], [100, true, false]);
  assert.deepEqual(rest.data.map(({ id }: { id: number }) => id), [101, 102]);
});

Deno.test("a store that fails or hangs gives 503, and the repeat takes effect once", async () => {
  const storeClock = new FakeClock();
  let fault: (() => Promise<never>) | undefined;
  const wrapKv = aroundCommits(async (commit) => {
    const result = await commit();
    return fault ? fault() : result;
  });
  await using app = await TestApp.start({ storeClock, wrapKv });
  const publish = (key: string) =>
    app.api.with({ "idempotency-key": key }).post("/v1/events", cardEvent());
  await app.settle();

  fault = () => Promise.reject(new Error("disk I/O error"));
  assertRefused(await publish("failed"), 503, "store_unavailable");
  let hanging = false;
  fault = () => new Promise(() => hanging = true);
  const reply = publish("hung");
  await eventually(() => hanging);
  fault = undefined;
  storeClock.advance(5000);
  assertRefused(await reply, 503, "store_unavailable");

  for (const key of ["failed", "hung"]) assert.ok((await publish(key)).status < 300);
  assert.equal((await app.api.ok("GET", "/v1/webhook-events")).data.length, 2);
});

Deno.test("a read that fails or hangs gives 503, and the next one is served", async () => {
  const storeClock = new FakeClock();
  await using app = await TestApp.start({ storeClock });
  const getMany = app.kv.getMany;
  const stranger = app.api.as("not-in-any-cache");
  await app.settle();
  app.kv.getMany = () => Promise.reject(new Error("disk I/O error"));
  assertRefused(await stranger.get("/v1/orgs"), 503, "store_unavailable");
  let hanging = false;
  app.kv.getMany = () => new Promise<never>(() => hanging = true);
  const reply = stranger.get("/v1/orgs");
  await eventually(() => hanging);
  app.kv.getMany = getMany;
  storeClock.advance(5000);
  assertRefused(await reply, 503, "store_unavailable");
  assertRefused(await stranger.get("/v1/orgs"), 401);
});

Deno.test("a page reads its own rows and one more, however many are stored", async () => {
  await using app = await TestApp.start();
  for (let count = 0; count < 10; count++) await app.api.newKey({ role: "viewer", scopes: [] });
  await app.settle();
  const list = app.kv.list.bind(app.kv);
  const limits: unknown[] = [];
  app.kv.list = (selector, options) => {
    limits.push(options?.limit);
    return list(selector, options);
  };
  const first = await app.api.ok("GET", "/v1/api-keys?limit=2");
  const second = await app.api.ok("GET", `/v1/api-keys?limit=2&after=${first.next_cursor}`);
  assert.ok(second.data[0].id > first.data[1].id);
  assert.deepEqual(limits, [3, 3]);
});
