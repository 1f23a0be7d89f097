import assert from "node:assert/strict";
import { Webhook } from "standardwebhooks";
import { DAY, SECOND } from "../../src/platform/clock.ts";
import { assertRefused } from "../support/api.ts";
import { gate, startScene } from "./scene.ts";

Deno.test("a redelivery keeps its id and number, goes between two sends, and can be repeated", async () => {
  const { respond, open } = gate();
  await using scene = await startScene(({ body }) => body.sequence === 2 ? respond() : 200);
  const [a, b, c] = await scene.publish(3);
  await scene.receiver.waitFor(2);
  const path = `${scene.path}/deliveries/${(await scene.deliveries())[1]!.id}`;
  assert.equal((await scene.api.post(`${path}/redeliver`)).status, 202);
  open(200);
  await scene.receiver.waitFor(4);
  assert.deepEqual(scene.ids(), [a, b, a, c]);
  assert.deepEqual(scene.sequences(), [1, 2, 1, 3]);

  await scene.app.settle();
  scene.receiver.respond = () => 500;
  for (let count = 0; count < 25; count++) await scene.api.ok("POST", `${path}/redeliver`);
  await scene.app.settle();
  await scene.app.advance(DAY);
  assert.deepEqual(scene.ids().slice(4), Array(25).fill(a));
  assert.partialDeepStrictEqual(await scene.view(), { status: "active", consecutive_failures: 0 });
  const delivery = await scene.api.ok("GET", path);
  assert.partialDeepStrictEqual(delivery, { status: "delivered", attempt_count: 27 });
});

Deno.test("redelivering the event that blocks the line tries it now, and a failure is not counted", async () => {
  await using scene = await startScene(() => 500);
  await scene.publish(2);
  await scene.waitAfter(1);
  const path = `${scene.path}/deliveries/${(await scene.view()).blocking_delivery_id}/redeliver`;
  await scene.api.ok("POST", path);
  await scene.app.settle();
  assert.equal(await scene.waitAfter(1), 5 * SECOND);
  scene.receiver.respond = () => 200;
  await scene.api.ok("POST", path);
  await scene.receiver.waitFor(4);
  assert.deepEqual(scene.sequences(), [1, 1, 1, 2]);
});

Deno.test("a skip frees the line, leaves a gap that the list shows, and is only for the blocker", async () => {
  await using scene = await startScene(({ body }) => body.sequence === 1 ? 500 : 200);
  await scene.publish(2);
  await scene.waitAfter(1);
  const skip = (id: unknown) => scene.api.post(`${scene.path}/deliveries/${id}/skip`);
  assert.equal((await skip((await scene.view()).blocking_delivery_id)).body.status, "skipped");
  await scene.receiver.waitFor(2);
  await scene.app.advance(SECOND * 5);
  assert.deepEqual(scene.sequences(), [1, 2]);
  assert.deepEqual(await scene.outcomes(), ["2 delivered", "1 skipped"]);
  assertRefused(await skip((await scene.deliveries())[0]!.id), 409, "webhooks.not_blocking");
  assertRefused(await skip("dlv_unknown"), 404);
});

Deno.test("a test is signed, works while paused, and reaches neither the feed nor another webhook", async () => {
  await using scene = await startScene();
  const { api, receiver } = scene;
  const other = { url: `${receiver.url}/other`, events: ["*"], access: { role: "admin" } };
  await api.ok("POST", "/v1/webhooks", other);
  await api.ok("PATCH", scene.path, { status: "paused" });
  assert.equal((await api.ok("POST", `${scene.path}/test`)).status, "delivered");
  await api.ok("POST", `${scene.path}/test`, { type: "card.updated" });
  assertRefused(await api.post(`${scene.path}/test`, { type: "card.unknown" }), 422);
  await scene.app.settle();

  assert.deepEqual(receiver.requests.map(({ path, body }) => [path, body.type, body.test]), [
    ["/", "webhook.ping", true],
    ["/", "card.updated", true],
  ]);
  const { text, headers, body } = receiver.requests[1]!;
  assert.deepEqual(new Webhook(scene.secret).verify(text, Object.fromEntries(headers)), body);
  const { data: types } = await api.ok("GET", "/v1/webhooks/catalog");
  assert.partialDeepStrictEqual(types, [{ type: "card.updated", example: body.data }]);
  assert.deepEqual(scene.sequences(), [0, 0]);
  assert.deepEqual(await scene.outcomes(), ["0 delivered", "0 delivered"]);
  assert.deepEqual((await api.ok("GET", "/v1/webhook-events")).data, []);
  assert.equal((await scene.view()).status, "paused");
});

Deno.test("a failed test is neither retried nor counted", async () => {
  await using scene = await startScene(() => new Response("Not here", { status: 410 }));
  assert.partialDeepStrictEqual(await scene.api.ok("POST", `${scene.path}/test`), {
    status: "failed",
    attempts: [{ status: 410, response: "Not here" }],
  });
  await scene.app.advance(DAY);
  assert.deepEqual(scene.sequences(), [0]);
  assert.partialDeepStrictEqual(await scene.view(), { status: "active", consecutive_failures: 0 });
});

Deno.test("only a test that succeeds brings a waiting retry forward", async () => {
  await using scene = await startScene(() => 500);
  await scene.publish();
  await scene.waitAfter(1);
  await scene.api.ok("POST", `${scene.path}/test`);
  await scene.app.settle();
  scene.receiver.respond = () => 200;
  await scene.api.ok("POST", `${scene.path}/test`);
  await scene.receiver.waitFor(4);
  assert.deepEqual(scene.sequences(), [1, 0, 0, 1]);
});

Deno.test("pages of deliveries hold each one once, newest first, the blocker included", async () => {
  await using scene = await startScene(({ body }) => body.sequence === 3 || body.test ? 500 : 200);
  await scene.publish(3);
  await scene.waitAfter(1);
  for (let count = 0; count < 2; count++) await scene.api.ok("POST", `${scene.path}/test`);
  for (const limit of [1, 2, 3, 5]) {
    const sequences = [];
    for (let after = "", more = true; more;) {
      const page = await scene.api.ok("GET", `${scene.path}/deliveries?limit=${limit}${after}`);
      for (const { sequence } of page.data) sequences.push(sequence);
      [after, more] = [`&after=${page.next_cursor}`, page.has_more];
    }
    assert.deepEqual(sequences, [0, 0, 3, 2, 1]);
  }
});
