import assert from "node:assert/strict";
import { Webhook } from "standardwebhooks";
import { SECOND } from "../../src/platform/clock.ts";
import { TestApp } from "../support/app.ts";
import { Receiver } from "../support/receiver.ts";

Deno.test("events reach the feed and a webhook, signed and in order, through a failure and a restart", async () => {
  await using app = await TestApp.start();
  await using receiver = new Receiver(() => 500);
  const { secret } = await app.api.ok("POST", "/v1/webhooks", { url: receiver.url, events: ["*"] });
  const ids = [];
  for (let count = 0; count < 3; count++) ids.push((await app.api.publish()).id);
  await receiver.waitFor(1);
  await app.settle();

  await app.restart();
  receiver.respond = () => 204;
  await app.advance(5 * SECOND);

  assert.deepEqual(receiver.bodies.map(({ id }) => id), [ids[0], ...ids]);
  assert.deepEqual(receiver.bodies.map(({ sequence }) => sequence), [1, 1, 2, 3]);
  for (const { text, headers, body } of receiver.requests) {
    assert.deepEqual(new Webhook(secret).verify(text, Object.fromEntries(headers)), body);
  }
  const feed = await app.api.ok("GET", "/v1/webhook-events");
  assert.deepEqual(feed.data.map(({ id }: { id: string }) => id), ids);
});
