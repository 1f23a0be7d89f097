import assert from "node:assert/strict";
import { TestApp } from "../support/app.ts";
import { Receiver } from "../support/receiver.ts";
import { SvixApi } from "../svix/support.ts";

const typeFor = (role: string) => ({ description: "A", role, shared: true, example: { n: 1 } });

/** A customer's own webhook that was sent these types, before the role of `risk.scored` was raised. */
async function startRaised(types: string[], settings: object = {}) {
  const cleanup = new AsyncDisposableStack();
  const receiver = cleanup.use(new Receiver());
  const app = cleanup.use(await TestApp.start({ dev: true }));
  await new SvixApi(app).newApplication("shop");
  for (const type of ["order.paid", "risk.scored"]) {
    await app.api.ok("PUT", `/v1/webhooks/catalog/${type}`, typeFor("viewer"));
  }
  const { token } = await app.api.ok("POST", "/v1/orgs/shop/portal-links", {});
  const link = app.api.as(token);
  const webhook = { url: receiver.url, events: ["*"], ...settings };
  const path = `/v1/webhooks/${(await link.ok("POST", "/v1/webhooks", webhook)).id}`;
  const events = types.map((type) => ({ type, object: { type: "a", id: 1 }, data: { n: 1 } }));
  const vendor = app.api.with({ "x-org-id": "shop" });
  const { data: [first] } = await vendor.ok("POST", "/v1/events/batch", { events });
  await app.settle();
  await app.api.ok("PUT", "/v1/webhooks/catalog/risk.scored", typeFor("admin"));
  const portalPage = async () => {
    const headers = { authorization: `Bearer ${token}` };
    return (await fetch(app.url + path.replace("/v1", "/portal"), { headers })).text();
  };
  return { link, path, first, portalPage, [Symbol.asyncDispose]: () => cleanup.disposeAsync() };
}

Deno.test("the portal does not say that there are no deliveries when the newest are hidden", async () => {
  await using shop = await startRaised(["order.paid", ...Array(60).fill("risk.scored")]);
  assert.equal((await shop.link.ok("GET", `${shop.path}/deliveries`)).data.length, 1);
  const page = await shop.portalPage();
  assert.ok(page.includes("Deliveries"));
  assert.ok(!page.includes("No deliveries yet"));
});

Deno.test("an event's trace does not name a batch that is hidden from a link", async () => {
  await using shop = await startRaised(["order.paid", "risk.scored"], { batch_size: 10 });
  const { link, path, first } = shop;
  const { data: [row] } = await link.ok("GET", `/v1/webhook-events/${first.id}/deliveries`);
  assert.partialDeepStrictEqual(row, { status: "delivered", delivery_id: null });
  assert.deepEqual((await link.ok("GET", `${path}/deliveries`)).data, []);
});
