import assert from "node:assert/strict";
import { DAY } from "../../src/platform/clock.ts";
import { assertRefused, cardEvent } from "../support/api.ts";
import { TestApp } from "../support/app.ts";
import { card, readFeed } from "./helpers.ts";

const KEY = { "idempotency-key": "once" };

for (
  const [path, wrap] of [
    ["/v1/events", (event: object) => event],
    ["/v1/events/batch", (event: object) => ({ events: [cardEvent(), event] })],
  ] as const
) {
  Deno.test(`simultaneous and later repeats to ${path} get the first result`, async () => {
    await using app = await TestApp.start();
    const send = (event = cardEvent()) => app.api.with(KEY).post(path, wrap(event));
    const replies = await Promise.all(Array.from({ length: 10 }, () => send()));
    await app.restart();
    replies.push(await send());
    assert.deepEqual(replies.map(({ status }) => status).sort(), [...Array(10).fill(200), 201]);
    assert.equal(new Set(replies.map(({ text }) => text)).size, 1);
    for (const change of [card({ id: 2 }), { access: { role: "admin" } }, { api_version: "2" }]) {
      assertRefused(await send(cardEvent(change)), 409, "idempotency_conflict");
    }
    assert.equal((await readFeed(app.api)).ids.length, path.endsWith("batch") ? 2 : 1);
  });
}

Deno.test("a repeat may differ in white space, and each organisation has its own keys", async () => {
  await using app = await TestApp.start();
  const first = await app.api.with(KEY).publish();
  const spaced = JSON.stringify(cardEvent(), null, 2);
  assert.deepEqual(await app.api.with(KEY).ok("POST", "/v1/events", spaced), first);
  const other = await app.api.newOrg();
  assert.equal((await other.with(KEY).publish()).org_id, other.id);
});

Deno.test("a key holds for 30 days, and its next use outlives the purge of the first", async () => {
  await using app = await TestApp.start();
  const publish = async () => (await app.api.with(KEY).publish()).id;
  const first = await publish();
  app.clock.advance(30 * DAY - 1);
  assert.equal(await publish(), first);
  app.clock.advance(1);
  const second = await publish();
  assert.notEqual(second, first);
  app.clock.advance(DAY);
  await app.service.purgeTick();
  assert.equal(await publish(), second);
});
