import assert from "node:assert/strict";
import { DAY, MINUTE } from "../../src/platform/clock.ts";
import { publishMany } from "../events/helpers.ts";
import { Receiver } from "../support/receiver.ts";
import { TestApp } from "../support/app.ts";
import { SvixApi } from "../svix/support.ts";
import { startScene } from "./scene.ts";

Deno.test("a key that may not see what was sent is not shown the answer that quotes it", async () => {
  const headers = { location: "/quoted" };
  await using scene = await startScene(({ text }) => new Response(text, { status: 201, headers }));
  const { api, app, path } = scene;
  await publishMany(api, 1, { access: { collection: "b" } });
  await app.settle();
  await api.ok("PATCH", path, { access: { collections: ["a"] } });
  await publishMany(api, 1, { access: { collection: "a" } });
  await app.settle();
  const limited = await api.newKey({
    role: "admin",
    scopes: ["webhooks:manage"],
    collections: ["a"],
  });
  const [own, other] = await scene.deliveries();
  assert.match(other!.attempts[0]!.response!, /"data"/);
  const hidden = [{ ...other!.attempts[0], response: "[hidden]", location: "[hidden]" }];
  const { data } = await limited.ok("GET", `${path}/deliveries`);
  assert.deepEqual(data, [own, { ...other, attempts: hidden }]);
  assert.deepEqual((await limited.ok("GET", `${path}/deliveries/${other!.id}`)).attempts, hidden);
});

Deno.test("a batch is traced until its last event expires, and its answer goes with the first", async () => {
  await using scene = await startScene(({ text }) => new Response(text), {
    webhook: { batch_size: 500 },
  });
  const { api, app, path } = scene;
  await api.ok("PATCH", path, { status: "paused" });
  const days = [];
  for (const count of [1, 300, 1]) {
    days.push(await scene.publish(count));
    app.clock.advance(DAY);
  }
  await api.ok("POST", `${path}/resume`);
  await app.settle();
  const { id } = (await scene.deliveries())[0]!;
  const rows = [{ webhook_id: scene.id, delivery_id: id, status: "delivered" }];
  await app.advance(27 * DAY + MINUTE);
  for (const kept of [days.slice(1), days.slice(2)]) {
    await app.service.purgeTick();
    for (const event of kept.flatMap((ids) => [ids[0], ids.at(-1)])) {
      assert.deepEqual((await api.ok("GET", `/v1/webhook-events/${event}/deliveries`)).data, rows);
    }
    const { attempts } = await api.ok("GET", `${path}/deliveries/${id}`);
    assert.deepEqual(
      new Set(attempts.map(({ response }: { response: null }) => response)),
      new Set([null]),
    );
    await api.ok("POST", `${path}/deliveries/${id}/redeliver`);
    await app.settle();
    assert.equal(scene.receiver.bodies.at(-1).events.length, kept.flat().length);
    await app.advance(DAY);
  }
  await app.service.purgeTick();
  for (const name of ["delivery", "delivery_run", "delivery_expiry", "delivery_attempt"]) {
    assert.deepEqual(await app.keys(name), [], name);
  }
});

for (const status of [200, 400]) {
  Deno.test(`a link is not shown a ${status} that may quote a batch's event above its role`, async () => {
    await using app = await TestApp.start({ dev: true });
    await using receiver = new Receiver(({ text }) =>
      new Response(text, { status: /risk/.test(text) ? status : 200 })
    );
    const svix = new SvixApi(app);
    const internal = { description: "Internal", role: "admin", shared: true, example: {} };
    await app.api.ok("PUT", "/v1/webhooks/catalog/risk.scored", internal);
    await svix.newApplication("shop");
    const vendor = app.api.with({ "x-org-id": "shop" });
    const { id } = await svix.ok("POST", "/app/shop/endpoint", { url: receiver.url });
    const path = `/v1/webhooks/${id}`;
    for (const types of [["order.paid", "risk.scored"], ["order.paid", "order.sent"]]) {
      await vendor.ok("PATCH", path, { status: "paused", batch_size: 10, skip_after: 1 });
      for (const eventType of types) {
        await svix.ok("POST", "/app/shop/msg", { eventType, payload: { eventType } });
      }
      await vendor.ok("POST", `${path}/resume`);
      await app.settle();
      await app.advance(MINUTE);
    }
    const attempts = `/app/shop/attempt/endpoint/${id}`;
    assert.match((await svix.get(attempts)).text, /order\.paid[^ ]{0,30}risk/);
    const { token } = await app.api.ok("POST", "/v1/orgs/shop/portal-links", {});
    for (
      const { text } of [
        await svix.as(token).get(attempts),
        await app.api.as(token).get(`${path}/deliveries`),
      ]
    ) {
      assert.doesNotMatch(text, /risk/);
      assert.match(text, /order\.paid[^ ]{0,30}order\.sent/);
    }
  });
}

Deno.test("a link is not shown the type of an expired event above its role", async () => {
  await using app = await TestApp.start({ dev: true });
  await using receiver = new Receiver(() => 503);
  const svix = new SvixApi(app);
  const internal = { description: "Internal", role: "admin", shared: true, example: {} };
  await app.api.ok("PUT", "/v1/webhooks/catalog/risk.scored", internal);
  await svix.newApplication("shop");
  const vendor = app.api.with({ "x-org-id": "shop" });
  const { id } = await svix.ok("POST", "/app/shop/endpoint", { url: receiver.url });
  const path = `/v1/webhooks/${id}`;
  await vendor.ok("PATCH", path, { order: "none" });
  for (const eventType of ["order.paid", "risk.scored"]) {
    await svix.ok("POST", "/app/shop/msg", { eventType, payload: {} });
  }
  await app.settle();
  await app.advance(31 * DAY);
  const typesFor = async (api: typeof vendor) =>
    (await api.ok("GET", `${path}/deliveries?status=expired`)).data
      .map(({ event_type }: { event_type: string }) => event_type).sort();
  assert.deepEqual(await typesFor(vendor), ["order.paid", "risk.scored"]);
  const { token } = await app.api.ok("POST", "/v1/orgs/shop/portal-links", {});
  assert.deepEqual(await typesFor(app.api.as(token)), [null]);
});
