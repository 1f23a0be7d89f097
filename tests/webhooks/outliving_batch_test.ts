import assert from "node:assert/strict";
import { DAY, isoTime, MINUTE, nextMinute, SECOND } from "../../src/platform/clock.ts";
import { TestApp } from "../support/app.ts";
import { eventually } from "../support/eventually.ts";
import { Receiver } from "../support/receiver.ts";
import { SvixApi } from "../svix/support.ts";
import { gate, startScene } from "./scene.ts";

/** A batch of two events, ten days apart, that is in flight when the purge comes for the first. */
async function startDeliveredAcrossPurge() {
  const { respond, open } = gate();
  const scene = await startScene(respond, { webhook: { batch_size: 10 } });
  const { api, app, path, receiver } = scene;
  await api.ok("PATCH", path, { status: "paused" });
  await app.advance(nextMinute(app.clock.now()) + 59 * SECOND - app.clock.now());
  await scene.publish();
  await app.advance(10 * DAY);
  const [later] = await scene.publish();
  await app.advance(20 * DAY - SECOND);
  await api.ok("POST", `${path}/resume`);
  await eventually(() => receiver.requests.length === 1);
  app.clock.advance(3 * SECOND);
  await app.service.purgeTick();
  open(200);
  await app.settle();
  await app.advance(MINUTE);
  await app.service.purgeTick();
  assert.deepEqual(await scene.outcomes(), ["1 delivered"]);
  return { ...scene, later };
}

Deno.test("a batch that was in flight when its first event expired is still traced", async () => {
  await using scene = await startDeliveredAcrossPurge();
  const { data } = await scene.api.ok("GET", `/v1/webhook-events/${scene.later}/deliveries`);
  assert.equal(data[0].status, "delivered");
});

Deno.test("erasure reaches a batch that was in flight when its first event expired", async () => {
  await using scene = await startDeliveredAcrossPurge();
  const { api, app, path, receiver } = scene;
  receiver.respond = ({ text }) => new Response(text);
  await api.ok("POST", `${path}/deliveries/${(await scene.deliveries())[0]!.id}/redeliver`);
  await app.settle();
  const response = async () => (await scene.deliveries())[0]!.attempts.at(-1)!.response;
  assert.match((await response())!, /"data"/);
  await api.ok("DELETE", `/v1/webhook-events/${scene.later}/data`);
  assert.equal(await response(), null);
});

Deno.test("a batch is found between its first event's expiry and the purge", async () => {
  await using scene = await startScene(undefined, { webhook: { batch_size: 10 } });
  const { api, app, path } = scene;
  await api.ok("PATCH", path, { status: "paused" });
  await scene.publish();
  await app.advance(10 * DAY);
  const [later] = await scene.publish();
  await api.ok("POST", `${path}/resume`);
  await app.settle();
  await app.advance(20 * DAY + SECOND);
  const { data: [row] } = await api.ok("GET", `/v1/webhook-events/${later}/deliveries`);
  assert.equal(row.status, "delivered");
  assert.equal((await api.get(`${path}/deliveries/${row.delivery_id}`)).status, 200);
});

Deno.test("until the purge comes, a batch's attempt is listed without what may quote an expired event", async () => {
  await using app = await TestApp.start({ dev: true });
  await using receiver = new Receiver(({ text }) => new Response(text));
  const svix = new SvixApi(app);
  await svix.newApplication("shop");
  const vendor = app.api.with({ "x-org-id": "shop" });
  const { id } = await svix.ok("POST", "/app/shop/endpoint", { url: receiver.url });
  const send = (payload: object) =>
    svix.ok("POST", "/app/shop/msg", { eventType: "order.paid", payload });
  await vendor.ok("PATCH", `/v1/webhooks/${id}`, { status: "paused", batch_size: 10 });
  await send({ note: "old" });
  await app.advance(10 * DAY);
  const later = await send({});
  await vendor.ok("POST", `/v1/webhooks/${id}/resume`);
  await app.settle();
  await app.advance(20 * DAY + SECOND);
  const { data } = await svix.ok("GET", `/app/shop/attempt/endpoint/${id}`);
  assert.deepEqual(data.map(({ msgId }: { msgId: string }) => msgId), [later.id]);
  assert.doesNotMatch(
    JSON.stringify([data, await vendor.get(`/v1/webhooks/${id}/deliveries`)]),
    /note/,
  );
});

Deno.test("the expired events of a batch are not counted in a later period", async () => {
  await using app = await TestApp.start({ dev: true });
  await using receiver = new Receiver();
  const svix = new SvixApi(app);
  await svix.newApplication("shop");
  const vendor = app.api.with({ "x-org-id": "shop" });
  const { id } = await svix.ok("POST", "/app/shop/endpoint", { url: receiver.url });
  const send = () => svix.ok("POST", "/app/shop/msg", { eventType: "order.paid", payload: {} });
  await vendor.ok("PATCH", `/v1/webhooks/${id}`, { status: "paused", batch_size: 10 });
  for (const _ of Array(5)) await send();
  await app.advance(25 * DAY);
  const since = isoTime(app.clock.now());
  await send();
  await vendor.ok("POST", `/v1/webhooks/${id}/resume`);
  await app.settle();
  await app.advance(6 * DAY);
  await app.service.purgeTick();
  assert.equal((await svix.ok("GET", `/app/shop/endpoint/${id}/stats?since=${since}`)).success, 1);
});
