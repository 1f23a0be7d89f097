import assert from "node:assert/strict";
import { ApiKeys } from "../../src/access/api_keys.ts";
import { idMaker } from "../../src/platform/ids.ts";
import { assertRefused, cardEvent } from "../support/api.ts";
import { TestApp } from "../support/app.ts";

const MANAGER = { name: "Manager", role: "admin", scopes: ["org:manage"] };

Deno.test("a key is shown once, and revoking stops it here at once and elsewhere in 5 s", async () => {
  await using app = await TestApp.start();
  const { clock, storage: { store } } = app;
  const otherNode = new ApiKeys({ store, clock, newId: idMaker(clock) });
  const { id, key } = await app.api.ok("POST", "/v1/api-keys", MANAGER);
  const { text } = await app.api.as(key).get("/v1/api-keys");
  assert.ok(text.includes(id) && !text.includes(key));
  assert.ok(await otherNode.recognise(key));
  await app.api.ok("DELETE", `/v1/api-keys/${id}`);
  assertRefused(await app.api.as(key).get("/v1/api-keys"), 401);
  clock.advance(5000);
  assert.equal(await otherNode.recognise(key), null);
});

Deno.test("a key stops at its expiry", async () => {
  await using app = await TestApp.start();
  const key = await app.api.newKey({ ...MANAGER, expires_at: new Date(app.clock.now() + 1000) });
  await key.ok("GET", "/v1/api-keys");
  app.clock.advance(1000);
  assertRefused(await key.get("/v1/api-keys"), 401);
});

Deno.test("a scope needs its least role, and a route needs its scope", async () => {
  await using app = await TestApp.start();
  const tooLow = {
    viewer: ["events:publish", "forms:edit"],
    editor: ["webhooks:manage", "site:infra", "org:manage"],
  };
  for (const [role, scopes] of Object.entries(tooLow)) {
    for (const scope of scopes) {
      assertRefused(await app.api.post("/v1/api-keys", { name: "a", role, scopes: [scope] }), 422);
    }
  }
  const key = await app.api.newKey({ role: "superadmin", scopes: ["forms:edit"] });
  for (const path of ["api-keys", "orgs", "webhooks", "webhook-events"]) {
    assertRefused(await key.get(`/v1/${path}`), 403);
  }
  assertRefused(await key.post("/v1/events", cardEvent()), 403);
});

Deno.test("nobody creates, lists or revokes a key that is wider than their own", async () => {
  await using app = await TestApp.start();
  const own = { ...MANAGER, data_profile: "a", collections: ["a"], sites: ["a"] };
  const manager = await app.api.newKey(own);
  const wider = [
    { role: "superadmin" },
    { scopes: ["events:publish"] },
    { data_profile: null },
    { collections: ["a", "b"] },
    { sites: null },
  ];
  for (const change of wider) {
    assertRefused(await manager.post("/v1/api-keys", { ...own, ...change }), 403);
    const { id } = await app.api.ok("POST", "/v1/api-keys", { ...own, ...change });
    assertRefused(await manager.delete(`/v1/api-keys/${id}`), 403);
  }
  await manager.newKey(own);
  assert.equal((await manager.ok("GET", "/v1/api-keys")).data.length, 2);
});
