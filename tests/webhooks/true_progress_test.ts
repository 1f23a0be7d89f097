import assert from "node:assert/strict";
import { HOUR, isoTime } from "../../src/platform/clock.ts";
import { TestApp } from "../support/app.ts";
import { Receiver } from "../support/receiver.ts";
import { SvixApi } from "../svix/support.ts";
import { objectOf, startParallelScene } from "./parallel_scene.ts";

/** The event about `a` was given up, and is being sent again to a receiver that is busy for it. */
async function startSendingAgain(webhook: object = {}) {
  const statuses: Record<string, number> = { a: 400 };
  const scene = await startParallelScene(
    { skip_after: 1, ...webhook },
    (request) => statuses[objectOf(request)] ?? 200,
  );
  await scene.about(["a"]);
  await scene.app.settle();
  statuses.a = 503;
  await scene.api.ok("POST", `${scene.path}/redeliver-failed`);
  await scene.app.settle();
  return { ...scene, statuses };
}

Deno.test("an event that is given up while another is sent again leaves no webhook failing", async () => {
  await using scene = await startSendingAgain();
  scene.statuses.b = 400;
  await scene.about(["b"]);
  await scene.app.settle();
  scene.statuses.a = 200;
  await scene.app.advance(HOUR);
  assert.deepEqual(await scene.outcomes(), ["2 failed", "1 delivered"]);
  assert.equal((await scene.view()).failing_since, null);
});

Deno.test("skipping all that fails ends an outage, though another event is being sent again", async () => {
  await using scene = await startSendingAgain({ order: "none" });
  const { api, app, path, statuses } = scene;
  const slow = ["b", "c", "d", "e", "f"];
  for (const object of slow) statuses[object] = 504;
  await scene.about(slow);
  await app.settle();
  for (const { id, reopened } of await scene.deliveries()) {
    if (!reopened) await api.ok("POST", `${path}/deliveries/${id}/skip`);
  }
  await scene.about(["g"]);
  await app.settle();
  assert.deepEqual(await scene.withStatus("delivered"), [7]);
});

Deno.test("a cancelled replay is not shown as running while an endpoint is owed events", async () => {
  await using app = await TestApp.start({ dev: true });
  await using receiver = new Receiver();
  const svix = new SvixApi(app);
  await svix.newApplication("shop");
  const vendor = app.api.with({ "x-org-id": "shop" });
  const { id } = await svix.ok("POST", "/app/shop/endpoint", { url: receiver.url });
  const path = `/v1/webhooks/${id}`;
  const send = async () => {
    await svix.ok("POST", "/app/shop/msg", { eventType: "order.paid", payload: {} });
    await app.settle();
  };
  await vendor.ok("PATCH", path, { order: "strict" });
  await send();
  receiver.respond = () => 503;
  await vendor.ok("POST", `${path}/replay`, { since: isoTime(0) });
  await send();
  await svix.ok("PATCH", `/app/shop/endpoint/${id}`, { disabled: true });
  await send();
  await svix.ok("PATCH", `/app/shop/endpoint/${id}`, { disabled: false });
  await vendor.ok("DELETE", `${path}/replay`);
  await app.settle();
  assert.equal((await vendor.ok("GET", path)).replay, null);
});
