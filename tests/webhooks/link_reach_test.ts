import assert from "node:assert/strict";
import { DAY, MINUTE } from "../../src/platform/clock.ts";
import { TestApp } from "../support/app.ts";
import { Receiver } from "../support/receiver.ts";
import { SvixApi } from "../svix/support.ts";

const RISK = "/v1/webhooks/catalog/risk.scored";
const riskFor = (role: string) => ({ description: "Risk", role, shared: true, example: { n: 1 } });

/** A customer with a viewer's link, and a receiver whose answers quote their requests. */
async function startShop(status = 200) {
  const app = await TestApp.start({ dev: true });
  const receiver = new Receiver(({ text }) => new Response(text, { status }));
  const svix = new SvixApi(app);
  await svix.newApplication("shop");
  const vendor = app.api.with({ "x-org-id": "shop" });
  return {
    app,
    svix,
    vendor,
    url: receiver.url,
    link: async () =>
      app.api.as((await app.api.ok("POST", "/v1/orgs/shop/portal-links", {})).token),
    async publish(more: object = {}) {
      const event = { type: "risk.scored", object: { type: "risk", id: 1 }, ...more };
      const { id } = await vendor.ok("POST", "/v1/events", { ...event, data: { note: "fraud" } });
      await app.settle();
      return id as string;
    },
    async [Symbol.asyncDispose]() {
      await app[Symbol.asyncDispose]();
      await receiver[Symbol.asyncDispose]();
    },
  };
}

Deno.test("raising a type's role hides the answers that quote its earlier events", async () => {
  await using shop = await startShop();
  const { app, vendor, url } = shop;
  await app.api.ok("PUT", RISK, riskFor("viewer"));
  const { id } = await vendor.ok("POST", "/v1/webhooks", { url, events: ["*"] });
  const event = await shop.publish();
  await app.api.ok("PUT", RISK, riskFor("admin"));
  const link = await shop.link();
  assert.equal((await link.get(`/v1/webhook-events/${event}`)).status, 404);
  const path = `/v1/webhooks/${id}/deliveries`;
  assert.match((await vendor.get(path)).text, /fraud/);
  assert.doesNotMatch((await link.get(path)).text, /fraud/);
});

Deno.test("a link is not shown a type above its role at a webhook that was narrowed", async () => {
  await using shop = await startShop();
  const { app, vendor, url } = shop;
  await app.api.ok("PUT", RISK, riskFor("admin"));
  const webhook = { url, events: ["*"], access: { role: "admin" } };
  const path = `/v1/webhooks/${(await vendor.ok("POST", "/v1/webhooks", webhook)).id}`;
  await shop.publish();
  await vendor.ok("PATCH", path, { access: { role: "viewer" } });
  const { data } = await (await shop.link()).ok("GET", `${path}/deliveries`);
  assert.doesNotMatch(JSON.stringify(data), /risk/);
});

Deno.test("a link is not shown the vendor's test of a type above its role", async () => {
  await using shop = await startShop();
  const { app, vendor, url } = shop;
  await app.api.ok("PUT", RISK, riskFor("admin"));
  const { id } = await vendor.ok("POST", "/v1/webhooks", { url, events: ["*"] });
  const test = await vendor.ok("POST", `/v1/webhooks/${id}/test`, { type: "risk.scored" });
  const link = await shop.link();
  assert.equal((await link.get(RISK)).status, 404);
  assert.doesNotMatch((await link.get(`/v1/webhooks/${id}/deliveries/${test.id}`)).text, /risk/);
});

Deno.test("a delivery that its event's own role hid from a link stays hidden once it expires", async () => {
  await using shop = await startShop(503);
  const { app, svix, url } = shop;
  await app.api.ok("PUT", RISK, riskFor("viewer"));
  const { id } = await svix.ok("POST", "/app/shop/endpoint", { url });
  const event = await shop.publish({ access: { role: "admin" } });
  const shown = async () =>
    JSON.stringify(await (await shop.link()).ok("GET", `/v1/webhooks/${id}/deliveries`));
  assert.doesNotMatch(await shown(), new RegExp(event));
  await app.advance(31 * DAY);
  assert.doesNotMatch(await shown(), new RegExp(event));
});

Deno.test("a raised role hides only the batches that hold that type", async () => {
  await using shop = await startShop();
  const { app, vendor, url } = shop;
  await app.api.ok("PUT", RISK, riskFor("viewer"));
  await app.api.ok("PUT", "/v1/webhooks/catalog/order.paid", riskFor("viewer"));
  const make = async (events: string[]) => {
    const { id } = await vendor.ok("POST", "/v1/webhooks", { url, events, batch_size: 10 });
    await vendor.ok("PATCH", `/v1/webhooks/${id}`, { status: "paused" });
    return `/v1/webhooks/${id}`;
  };
  const [all, orders] = [await make(["*"]), await make(["order.*"])];
  await shop.publish({ type: "order.paid" });
  await shop.publish();
  await shop.publish({ type: "order.paid" });
  for (const path of [all, orders]) await vendor.ok("POST", `${path}/resume`);
  await app.settle();
  await app.api.ok("PUT", RISK, riskFor("admin"));
  const link = await shop.link();
  assert.deepEqual((await link.ok("GET", `${all}/deliveries`)).data, []);
  const { data } = await link.ok("GET", `${orders}/deliveries`);
  assert.match(data[0].attempts[0].response, /order\.paid/);
});

Deno.test("an answer stays hidden from a link after its batch has lost the event whose role was raised", async () => {
  await using shop = await startShop(503);
  const { app, vendor, url } = shop;
  await app.api.ok("PUT", RISK, riskFor("viewer"));
  await app.api.ok("PUT", "/v1/webhooks/catalog/order.paid", riskFor("viewer"));
  const { id } = await vendor.ok("POST", "/v1/webhooks", { url, events: ["*"], batch_size: 10 });
  const path = `/v1/webhooks/${id}`;
  await vendor.ok("PATCH", path, { status: "paused" });
  for (const type of ["order.paid", "risk.scored"]) await shop.publish({ type });
  await vendor.ok("POST", `${path}/resume`);
  await app.settle();
  await app.api.ok("PUT", RISK, riskFor("admin"));
  await app.advance(MINUTE);
  const { data } = await (await shop.link()).ok("GET", `${path}/deliveries`);
  assert.equal(data.length, 1);
  assert.equal(data[0].attempts[0].response, "[hidden]");
  assert.doesNotMatch(JSON.stringify(data), /risk\.scored/);
});
