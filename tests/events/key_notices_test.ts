import assert from "node:assert/strict";
import { DAY, isoTime } from "../../src/platform/clock.ts";
import { TestApp } from "../support/app.ts";
import { readFeed } from "./helpers.ts";

Deno.test("a key's expiry is announced once, 7 days ahead, unless it was revoked", async () => {
  await using app = await TestApp.start();
  const expires_at = isoTime(app.clock.now() + 10 * DAY);
  const key = { name: "Shop", role: "editor", scopes: ["events:publish"], expires_at };
  const { id } = await app.api.ok("POST", "/v1/api-keys", key);
  const revoked = await app.api.ok("POST", "/v1/api-keys", key);
  await app.api.ok("DELETE", `/v1/api-keys/${revoked.id}`);
  await app.advance(3 * DAY - 1);
  assert.deepEqual((await readFeed(app.api)).ids, []);
  await app.advance(1);
  const { data } = await readFeed(app.api);
  assert.equal(data.length, 1);
  assert.equal(data[0].type, "api_key.expiring");
  assert.deepEqual(data[0].data, { api_key: { id, name: "Shop", expires_at } });
  await app.restart();
  await app.advance(8 * DAY);
  assert.deepEqual((await readFeed(app.api)).data, data);
});
