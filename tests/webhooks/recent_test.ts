import assert from "node:assert/strict";
import { DAY, MINUTE } from "../../src/platform/clock.ts";
import { readDaily } from "../../src/platform/store/daily_counts.ts";
import { deliveredSeries } from "../../src/webhooks/delivery.ts";
import { cardEvent } from "../support/api.ts";
import { TestApp } from "../support/app.ts";
import { hang, Receiver } from "../support/receiver.ts";

Deno.test("a busy lane's latest deliveries are listed, survive a restart, and are filed and counted once", async () => {
  await using app = await TestApp.start();
  await using receiver = new Receiver(({ body }) =>
    body.sequence === 28 ? hang() : new Response(`รับ ${body.sequence}`)
  );
  const { id } = await app.api.ok("POST", "/v1/webhooks", { url: receiver.url, events: ["*"] });
  await app.api.ok("POST", "/v1/events/batch", {
    events: Array.from({ length: 30 }, () => cardEvent()),
  });
  await receiver.waitFor(28);
  assert.ok((await app.keys("delivery")).length < 27, "some are in the lane's record only");

  const path = `/v1/webhooks/${id}/deliveries`;
  const listed = [];
  for (let page = { has_more: true, next_cursor: "", data: [] }; page.has_more;) {
    page = await app.api.ok("GET", `${path}?limit=4&after=${page.next_cursor}`);
    listed.push(
      ...page.data as { id: string; sequence: number; attempts: { response: string }[] }[],
    );
  }
  const expected = Array.from(
    { length: 28 },
    (_, index) => [28 - index, index === 0 ? undefined : `รับ ${28 - index}`],
  );
  assert.deepEqual(
    listed.map(({ sequence, attempts }) => [sequence, attempts[0]?.response]),
    expected,
  );

  await app.api.ok("POST", `${path}/${listed[1]!.id}/redeliver`);
  receiver.respond = () => 204;
  await app.restart();
  await app.settle();
  assert.deepEqual(receiver.bodies.slice(28).map(({ sequence }) => sequence), [27, 28, 29, 30]);
  assert.equal((await app.api.ok("GET", `${path}/${listed[1]!.id}`)).attempt_count, 2);
  assert.equal((await app.keys("delivery")).length, 30);
  assert.deepEqual(await readDaily(app.storage.store, deliveredSeries(1), app.clock.now(), 1), [
    31,
  ]);

  await app.advance(30 * DAY + MINUTE);
  await app.service.purgeTick();
  assert.deepEqual(await app.keys("delivery"), []);
});
