import assert from "node:assert/strict";
import { HOUR, MINUTE, SECOND } from "../../src/platform/clock.ts";
import { assertRefused, cardEvent } from "../support/api.ts";
import { type AppOptions, TestApp } from "../support/app.ts";
import { Receiver } from "../support/receiver.ts";

const FEED = "/v1/webhook-events?types=operator.*&limit=1000";
const TYPES = ["delivery_failed", "endpoint_disabled", "endpoint_recovered"]
  .map((name) => `operator.${name}`);
const WATCHING = { events: ["operator.*"], access: { role: "superadmin" } };

/** A customer with one webhook. */
async function startScene(status: number, webhook: object = {}, options?: AppOptions) {
  const app = await TestApp.start(options);
  const receiver = new Receiver(() => status);
  const customer = await app.api.newOrg({ uid: "acme", private_networks: true });
  const { id } = await customer
    .ok("POST", "/v1/webhooks", { url: receiver.url, events: ["card.*"], ...webhook });
  return {
    app,
    receiver,
    customer,
    id,
    publish: () => customer.publish().then((event) => app.settle().then(() => event)),
    resume: () => customer.ok("POST", `/v1/webhooks/${id}/resume`).then(() => app.settle()),
    told: async (): Promise<Receiver["bodies"]> => (await app.api.ok("GET", FEED)).data,
    async [Symbol.asyncDispose]() {
      await app[Symbol.asyncDispose]();
      await receiver[Symbol.asyncDispose]();
    },
  };
}

Deno.test("the operator hears of a customer's halt and recovery, and nobody else does", async () => {
  await using scene = await startScene(410);
  await using operator = new Receiver();
  await using everything = new Receiver();
  const { app, id, customer } = scene;
  const admin = await app.api.newKey({ role: "admin", scopes: ["webhooks:manage"] });
  await app.api.ok("POST", "/v1/webhooks", { url: operator.url, ...WATCHING });
  const all = await admin
    .ok("POST", "/v1/webhooks", { url: everything.url, events: ["*"], access: { role: "admin" } });
  await scene.publish();
  assert.partialDeepStrictEqual(operator.bodies, [{
    type: "operator.endpoint_disabled",
    org_id: 1,
    object: { type: "webhook", id },
    data: { org_id: 2, org_uid: "acme", webhook: { id, status: "disabled" }, reason: "gone" },
  }]);
  assert.partialDeepStrictEqual(
    (await app.api.ok("GET", "/v1/alerts/failing-webhooks?manual=exclude")).data,
    [{ id, org_id: 2, org_uid: "acme" }],
  );

  scene.receiver.respond = () => 503;
  await scene.resume();
  assert.equal(operator.bodies.length, 1);
  scene.receiver.respond = () => 200;
  await app.restart();
  await app.advance(MINUTE);
  await scene.publish();
  assert.deepEqual(operator.bodies.map(({ type }) => type), TYPES.slice(1));

  assert.deepEqual([everything.bodies, all.hidden_event_types], [[], []]);
  for (const reader of [admin, customer]) {
    assert.deepEqual((await reader.ok("GET", FEED)).data, []);
    assertRefused(await reader.get(`/v1/webhook-events/${operator.bodies[0].id}`), 404);
    assert.doesNotMatch((await reader.get("/v1/webhooks/catalog")).text, /operator\./);
  }
  assert.match((await app.api.get("/v1/webhooks/catalog")).text, /operator\.delivery_failed/);
  assertRefused(await admin.post("/v1/webhooks", { url: operator.url, ...WATCHING }), 403);
  assertRefused(await admin.post(`/v1/webhooks/${all.id}/test`, { type: TYPES[0] }), 403);
});

Deno.test("nobody publishes or defines the operator's types", async () => {
  await using app = await TestApp.start();
  for (const api of [app.api, await app.api.newOrg()]) {
    for (const type of TYPES) {
      assertRefused(await api.put(`/v1/webhooks/catalog/${type}`, { description: "Mine" }), 409);
      assertRefused(await api.post("/v1/events", cardEvent({ type, data: {} })), 422);
    }
  }
});

Deno.test("failed deliveries gather into one event in ten minutes, and each is counted", async () => {
  await using scene = await startScene(422, { order: "none", skip_after: 1 });
  const { app } = scene;
  const events = [];
  for (let n = 0; n < 4; n++) events.push(await scene.publish());
  await app.restart();
  await app.advance(9 * MINUTE);
  assert.equal((await scene.told()).length, 1);
  await app.advance(MINUTE);
  assert.deepEqual(
    (await scene.told()).map(({ data }) => [data.count, data.delivery.event_id]),
    [[1, events[0].id], [3, events[3].id]],
  );
  assert.deepEqual([await app.keys("operator_notice"), await app.keys("operator_outbox")], [
    [],
    [],
  ]);
});

Deno.test("an operator's webhook that refuses these events causes no more of them", async () => {
  await using scene = await startScene(410);
  await using operator = new Receiver(() => 400);
  await scene.app.api.ok("POST", "/v1/webhooks", { url: operator.url, ...WATCHING, skip_after: 1 });
  await scene.publish();
  await scene.app.settle();
  await scene.app.advance(HOUR);
  assert.deepEqual([operator.bodies.length, (await scene.told()).length], [1, 1]);
});

Deno.test("a webhook that flaps is told of 60 times an hour, and then its last state", async () => {
  await using scene = await startScene(410);
  for (let round = 0; round < 33; round++) {
    scene.receiver.respond = () => 410;
    await scene.publish();
    scene.receiver.respond = () => 200;
    await scene.resume();
  }
  scene.receiver.respond = () => 410;
  await scene.publish();
  assert.equal((await scene.told()).length, 60);
  await scene.app.advance(HOUR);
  assert.deepEqual((await scene.told()).slice(60).map(({ type }) => type), [TYPES[2], TYPES[1]]);
});

for (const [when, step] of [["its notice is taken", "set"], ["its event is stored", "delete"]]) {
  Deno.test(`a halt is told once if the store is lost when ${when}`, async () => {
    let refused = 0;
    const wrapKv = (kv: Deno.Kv) => {
      const atomic = kv.atomic.bind(kv);
      kv.atomic = () => {
        const operation = atomic();
        const write = operation[step as "set"].bind(operation);
        operation[step as "set"] = (key, ...rest) => {
          if (key[0] === "operator_outbox") {
            operation.commit = () => Promise.reject(new Error(`lost ${++refused}`));
          }
          return write(key, ...rest);
        };
        return operation;
      };
      return kv;
    };
    await using scene = await startScene(410, {}, { wrapKv });
    await scene.publish();
    assert.ok(refused > 0);
    await scene.app.restart({ wrapKv: undefined });
    await scene.app.advance(MINUTE);
    assert.deepEqual((await scene.told()).map(({ type }) => type), [TYPES[1]]);
    assert.deepEqual(await scene.app.keys("operator_outbox"), []);
  });
}

Deno.test("an organisation's rate paces each webhook that has none of its own", async () => {
  await using scene = await startScene(200);
  await using quick = new Receiver();
  const { app, customer, receiver } = scene;
  await customer.ok("POST", "/v1/webhooks", { url: quick.url, events: ["*"], max_per_second: 2 });
  await app.api.ok("PATCH", "/v1/orgs/acme", { max_per_second: 1 });
  for (let n = 0; n < 6; n++) await scene.publish();
  for (let n = 0; n < 4; n++) await app.advance(SECOND / 2);
  assert.deepEqual([receiver.bodies.length, quick.bodies.length], [3, 5]);
  await app.api.ok("PATCH", "/v1/orgs/acme", { max_per_second: null });
  await app.settle();
  assert.equal(receiver.bodies.length, 6);
});
