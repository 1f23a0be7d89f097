import assert from "node:assert/strict";
import { DAY } from "../../src/platform/clock.ts";
import { type Api, assertRefused } from "../support/api.ts";
import { startScene } from "./scene.ts";

/** One of each request about a single webhook. */
function requestsAbout(api: Api, path: string) {
  return [
    api.get(path),
    api.patch(path, { description: "Changed" }),
    api.delete(path),
    api.get(`${path}/deliveries`),
    ...["test", "rotate-secret", "resume", "deliveries/dlv_1/redeliver", "deliveries/dlv_1/skip"]
      .map((action) => api.post(`${path}/${action}`)),
  ];
}

function everyRequest(api: Api, path: string, url: string) {
  const create = api.post("/v1/webhooks", { url, events: ["*"] });
  return Promise.all([create, api.get("/v1/webhooks"), ...requestsAbout(api, path)]);
}

Deno.test("a webhook is an active viewer by default, and its secret is never shown again", async () => {
  await using scene = await startScene();
  const { api, path } = scene;
  assert.partialDeepStrictEqual(await scene.view(), {
    status: "active",
    payload: "full",
    access: { role: "viewer", data_profile: null, collections: null },
  });
  const replies = [api.get(path), api.get("/v1/webhooks"), api.patch(path, { description: "CRM" })];
  for (const { text } of await Promise.all(replies)) {
    assert.ok(text.includes(scene.id) && !text.includes("whsec_"), text);
  }
  assert.equal((await scene.view()).description, "CRM");
});

Deno.test("managing webhooks needs an admin with the scope, in the same organisation", async () => {
  await using scene = await startScene();
  const { api, path, receiver } = scene;
  for (const role of ["editor", "admin"]) {
    const key = await api.newKey({ role, scopes: ["events:publish"] });
    for (const reply of await everyRequest(key, path, receiver.url)) assertRefused(reply, 403);
  }
  const stranger = await api.newOrg();
  for (const reply of await Promise.all(requestsAbout(stranger, path))) assertRefused(reply, 404);
  const admin = await api.newKey({ role: "admin", scopes: ["webhooks:manage"] });
  assert.equal((await admin.ok("GET", path)).description, "");
  assert.deepEqual(receiver.requests, []);
});

Deno.test("a limited admin can neither make nor reach a webhook that sees more", async () => {
  await using scene = await startScene();
  const grant = { role: "admin", scopes: ["webhooks:manage"], collections: ["open"] };
  const limited = await scene.api.newKey(grant);
  const input = { url: scene.receiver.url, events: ["*"] };
  const own = await limited.ok("POST", "/v1/webhooks", input);
  assert.deepEqual(own.access.collections, ["open"]);
  const access = { collections: null };
  assertRefused(await limited.post("/v1/webhooks", { ...input, access }), 403);
  assertRefused(await limited.patch(`/v1/webhooks/${own.id}`, { access }), 403);
  for (const reply of await Promise.all(requestsAbout(limited, scene.path))) {
    assertRefused(reply, 403);
  }
  assert.equal((await limited.ok("GET", "/v1/webhooks")).data.length, 1);
});

Deno.test("simultaneous creates stop at 20 webhooks, and a delete makes room for one", async () => {
  await using scene = await startScene();
  const create = () => scene.api.post("/v1/webhooks", { url: scene.receiver.url, events: ["*"] });
  const replies = await Promise.all(Array.from({ length: 30 }, create));
  const refused = replies.filter(({ status }) => status !== 201);
  assert.equal(refused.length, 11);
  for (const reply of refused) assertRefused(reply, 409, "webhooks.limit_reached");
  await Promise.all([scene.api.delete(scene.path), scene.api.delete(scene.path)]);
  assert.deepEqual([(await create()).status, (await create()).status], [201, 409]);
});

Deno.test("without webhooks in the plan they are refused and wait, while events go on", async () => {
  await using scene = await startScene();
  const { api, receiver } = scene;
  await api.ok("PATCH", "/v1/orgs/1", { plan: { webhooks: false } });
  for (const reply of await everyRequest(api, scene.path, receiver.url)) {
    assertRefused(reply, 403, "webhooks.feature_disabled");
  }
  const ids = await scene.publish(2);
  await api.ok("GET", "/v1/webhooks/catalog");
  assert.equal((await api.ok("GET", "/v1/webhook-events")).data.length, 2);
  await scene.app.advance(DAY);
  assert.deepEqual(scene.ids(), []);
  await api.ok("PATCH", "/v1/orgs/1", { plan: { webhooks: true } });
  await receiver.waitFor(2);
  assert.deepEqual(scene.ids(), ids);
});
