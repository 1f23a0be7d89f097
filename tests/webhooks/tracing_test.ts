import assert from "node:assert/strict";
import { DAY, HOUR, MINUTE } from "../../src/platform/clock.ts";
import type { DeliveryDetail, DeliveryView } from "../../src/webhooks/tracing/schemas.ts";
import { publishMany } from "../events/helpers.ts";
import { type Api, assertRefused } from "../support/api.ts";
import { eventually } from "../support/eventually.ts";
import { hang, type Received } from "../support/receiver.ts";
import { startScene } from "./scene.ts";

const rowsOf = async (api: Api, id?: string) =>
  (await api.ok("GET", `/v1/webhook-events/${id}/deliveries`)).data;
const statusOf = async (api: Api, id?: string) => (await rowsOf(api, id))[0].status;
const ONLY_A = { collections: ["a"] };
const limitedKey = (api: Api) =>
  api.newKey({ role: "admin", scopes: ["webhooks:manage"], ...ONLY_A });

function assertAsSent(request: DeliveryDetail["request"], received: Received, custom: string[]) {
  const { url, headers, body } = request!;
  assert.equal(new URL(url).pathname, received.path);
  assert.equal(body, received.text);
  const signed = ["webhook-id", "webhook-timestamp", "webhook-signature", "X-KB-Signature"];
  assert.deepEqual(headers, {
    ...Object.fromEntries(custom.map((name) => [name, "[hidden]"])),
    ...Object.fromEntries(
      ["content-type", ...signed].map((name) => [name, received.headers.get(name)]),
    ),
  });
}

Deno.test("an event has a row for each webhook that the key may see", async () => {
  await using scene = await startScene(undefined, { webhook: { access: ONLY_A } });
  const { api, app, receiver: { url } } = scene;
  const create = async (more: object) =>
    (await api.ok("POST", "/v1/webhooks", { url, events: ["*"], access: ONLY_A, ...more })).id;
  const other = await create({ events: ["card.deleted"] });
  const paused = await create({ access: {} });
  await api.ok("PATCH", `/v1/webhooks/${paused}`, { status: "paused" });
  const [id] = await publishMany(api, 1, { access: { collection: "a" } });
  const [secret] = await publishMany(api, 1, { access: { collection: "b" } });
  await app.settle();
  const later = await create({});
  const rows = [
    { webhook_id: scene.id, delivery_id: (await scene.deliveries())[0]!.id, status: "delivered" },
    { webhook_id: other, delivery_id: null, status: "not_subscribed" },
    { webhook_id: paused, delivery_id: null, status: "waiting" },
    { webhook_id: later, delivery_id: null, status: "not_subscribed" },
  ];
  assert.deepEqual(await rowsOf(api, id), rows);
  const limited = await limitedKey(api);
  assert.deepEqual(await rowsOf(limited, id), rows.toSpliced(2, 1));
  assertRefused(await limited.get(`/v1/webhook-events/${secret}/deliveries`), 404);
  assertRefused(await api.get("/v1/webhook-events/evt_1/deliveries"), 404);
});

for (const webhook of [{ batch_size: 70 }, { batch_size: 500 }, { order: "none" }]) {
  Deno.test(`each event's delivery is found, with ${JSON.stringify(webhook)}`, async () => {
    await using scene = await startScene(undefined, { webhook });
    const { api, app, path } = scene;
    const ids = await scene.publish(300);
    await app.settle();
    await app.advance(2 * MINUTE);
    await api.ok("POST", `${path}/test`);
    ids.push(...await scene.publish(300));
    await app.settle();
    const { data } = await api.ok("GET", `${path}/deliveries?limit=1000`);
    for (const sequence of [1, 70, 71, 255, 256, 257, 300, 301, 511, 512, 513, 600]) {
      const { id } = data.find((each: DeliveryView) =>
        (each.batch?.sequences ?? [each.sequence]).includes(sequence)
      );
      const row = { webhook_id: scene.id, delivery_id: id, status: "delivered" };
      assert.deepEqual(await rowsOf(api, ids[sequence - 1]), [row]);
    }
  });
}

Deno.test("an event is seen in flight, behind a failure, and as delivered despite a failed replay", async () => {
  await using scene = await startScene(() => 500, { webhook: { order: "object" } });
  const { api, app, path, receiver } = scene;
  const [first, second] = await publishMany(api, 2, { object: { type: "order", id: 1 } });
  await app.settle();
  assert.deepEqual([await statusOf(api, first), await statusOf(api, second)], [
    "retrying",
    "waiting",
  ]);
  receiver.respond = () => 200;
  await app.advance(HOUR);
  receiver.respond = () => 500;
  await api.ok("POST", `${path}/replay`, { since: "2020-01-01T00:00:00Z" });
  await app.settle();
  assert.equal((await scene.deliveries())[0]!.status, "retrying");
  assert.equal(await statusOf(api, first), "delivered");
  receiver.respond = hang;
  const [third] = await publishMany(api, 1, { object: { type: "order", id: 2 } });
  await eventually(async () => await statusOf(api, third) === "pending");
  const [{ delivery_id }] = await rowsOf(api, third);
  const shown = await api.ok("GET", `${path}/deliveries/${delivery_id}`);
  assert.deepEqual([shown.request, shown.request_unavailable], [null, "not_sent"]);
});

Deno.test("a request is shown as it was sent, whatever has changed since", async () => {
  const webhook = { headers: { "X-Token": "first-token-value" } };
  await using scene = await startScene(undefined, { webhook });
  const { api, app, path, receiver } = scene;
  const changes = [
    () => api.ok("PATCH", path, { url: `${receiver.url}/moved` }),
    () => api.ok("POST", `${path}/rotate-secret`, { overlap_hours: 24 }),
    () => api.ok("PATCH", path, { payload: "thin", description: "Thin" }),
    () => api.ok("PATCH", path, { batch_size: 5 }),
    () => api.ok("POST", `${path}/rotate-secret`, { overlap_hours: 0 }),
    () => api.ok("PATCH", path, { headers: null, payload: "full" }),
  ];
  for (const change of changes) {
    await scene.publish(2);
    await app.settle();
    await app.advance(HOUR);
    await api.ok("POST", `${path}/test`);
    await change();
  }
  await app.restart();
  const deliveries = (await scene.deliveries()).reverse();
  assert.equal(deliveries.length, receiver.requests.length);
  for (const [index, { id }] of deliveries.entries()) {
    const { body, text } = await api.get(`${path}/deliveries/${id}`);
    assertAsSent(body.request, receiver.requests[index]!, ["X-Token"]);
    assert.doesNotMatch(text, /first-token-value|whsec_/);
  }
  await api.ok("PATCH", path, { description: "No request differs" });
  assert.equal((await app.keys("webhook_past")).length, changes.length);
  await app.advance(31 * DAY);
  await app.service.purgeTick();
  assert.deepEqual(
    [...await app.keys("webhook_past"), ...await app.keys("webhook_past_expiry")],
    [],
  );
});

Deno.test("a request is not shown to a key that may not see it, nor when it would differ", async () => {
  await using scene = await startScene();
  const { api, app, path } = scene;
  const limited = await limitedKey(api);
  const reasonFor = async (key: Api) => {
    const { id } = (await scene.deliveries())[0]!;
    const { request, request_unavailable } = await key.ok("GET", `${path}/deliveries/${id}`);
    assert.equal(request === null, request_unavailable !== null);
    return request_unavailable;
  };
  await publishMany(api, 1, { access: { collection: "b" } });
  await app.settle();
  await api.ok("PATCH", path, { access: ONLY_A });
  assert.deepEqual([await reasonFor(api), await reasonFor(limited)], [null, "hidden"]);

  const define = (more: object) =>
    api.ok("PUT", "/v1/webhooks/catalog/order.paid", {
      description: "Paid",
      example: { order: { id: 1 } },
      ...more,
    });
  await define({});
  await api.ok("POST", `${path}/test`, { type: "order.paid" });
  assert.equal(await reasonFor(api), null);
  await define({ example: { order: { id: 2 } } });
  assert.equal(await reasonFor(api), "changed");
});

Deno.test("the list by status has full pages, for every status that is there", async () => {
  const respond = ({ body }: Received) =>
    body.sequence % 9 === 0 ? 200 : body.sequence % 9 < 6 ? 400 : 503;
  await using scene = await startScene(respond, { webhook: { order: "none", skip_after: 1 } });
  const { api, app, path, receiver } = scene;
  for (let round = 0; round < 45; round++) {
    await scene.publish();
    await api.ok("POST", `${path}/resume`);
    await app.settle();
  }
  const retrying = (await scene.deliveries()).filter(({ status }) => status === "retrying");
  for (const { id } of retrying.slice(0, 3)) await api.ok("POST", `${path}/deliveries/${id}/skip`);
  await app.settle();
  receiver.respond = hang;
  const sent = receiver.requests.length;
  await scene.publish(3);
  await receiver.waitFor(sent + 1);
  const all = await scene.deliveries();
  const byStatus = Map.groupBy(all, ({ status }) => status);
  assert.equal(byStatus.size, 5);
  for (const [status, expected] of [...byStatus, ["expired", []] as const]) {
    const pages = [];
    for (let after = "", hasMore = true; hasMore;) {
      const page = await api.ok(
        "GET",
        `${path}/deliveries?status=${status}&limit=2&after=${after}`,
      );
      pages.push(page.data);
      [after, hasMore] = [page.next_cursor, page.has_more];
    }
    assert.deepEqual(pages.flat(), expected);
    assert.equal(pages.length, Math.max(1, Math.ceil(expected.length / 2)));
  }
});
