import assert from "node:assert/strict";
import { DAY } from "../../src/platform/clock.ts";
import { TestApp } from "../support/app.ts";
import { Receiver } from "../support/receiver.ts";
import { SvixApi } from "../svix/support.ts";

Deno.test("a link that changes an endpoint's URL is still not told which hidden event expired", async () => {
  await using app = await TestApp.start({ dev: true });
  await using receiver = new Receiver(() => 503);
  const svix = new SvixApi(app);
  await svix.newApplication("shop");
  const type = { description: "Risk", role: "viewer", shared: true, example: { n: 1 } };
  await app.api.ok("PUT", "/v1/webhooks/catalog/risk.scored", type);
  const { id } = await svix.ok("POST", "/app/shop/endpoint", { url: receiver.url });
  const event = await app.api.with({ "x-org-id": "shop" }).ok("POST", "/v1/events", {
    type: "risk.scored",
    object: { type: "risk", id: 1 },
    access: { role: "admin" },
    data: { n: 1 },
  });
  await app.settle();
  await app.advance(31 * DAY);
  const link = app.api.as((await app.api.ok("POST", "/v1/orgs/shop/portal-links", {})).token);
  const shown = async () => JSON.stringify(await link.ok("GET", `/v1/webhooks/${id}/deliveries`));
  assert.doesNotMatch(await shown(), new RegExp(event.id));
  await link.ok("PATCH", `/v1/webhooks/${id}`, { url: `${receiver.url}/new` });
  assert.doesNotMatch(await shown(), new RegExp(event.id));
});
