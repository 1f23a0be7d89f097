import assert from "node:assert/strict";
import { DAY, MINUTE } from "../../src/platform/clock.ts";
import { readDaily } from "../../src/platform/store/daily_counts.ts";
import { deliveredSeries } from "../../src/webhooks/history/delivery_store.ts";
import { cardEvent } from "../support/api.ts";
import { TestApp } from "../support/app.ts";
import { hang, Receiver } from "../support/receiver.ts";
import { filedDeliveries, startScene } from "./scene.ts";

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
  assert.equal(new Set((await filedDeliveries(app)).map(({ id }) => id)).size, 30);
  assert.deepEqual(await readDaily(app.storage.store, deliveredSeries(1), app.clock.now(), 1), [
    31,
  ]);

  await app.advance(30 * DAY + MINUTE);
  await app.service.purgeTick();
  assert.deepEqual(await filedDeliveries(app), []);
});

Deno.test("tests, retries and redeliveries among successes are each listed once, at any page size", async () => {
  await using scene = await startScene();
  const { app, api, receiver, path } = scene;
  let refused = false;
  receiver.respond = async ({ body: { sequence } }) => {
    if (sequence === 2 || sequence === 3) await api.ok("POST", `${path}/test`);
    if (sequence === 9 && !refused) return refused = true, 500;
    return new Response("thanks", { status: 201, headers: { location: `/got/${sequence}` } });
  };
  await scene.publish(14);
  await app.settle();
  await app.advance(MINUTE);
  const fifth = (await scene.deliveries()).find(({ sequence }) => sequence === 5)!;
  await api.ok("POST", `${path}/deliveries/${fifth.id}/redeliver`);
  await app.settle();

  const all = await scene.deliveries();
  assert.equal(
    all.map(({ sequence, attempt_count }) => sequence + "+".repeat(attempt_count - 1)).join(" "),
    "14 13 12 11 10 9+ 8 7 6 5+ 4 0 3 0 2 1",
  );
  for (const delivery of all) {
    const { status, location, response } = delivery.attempts.at(-1)!;
    assert.deepEqual([status, location, response], [201, `/got/${delivery.sequence}`, "thanks"]);
    assert.partialDeepStrictEqual(
      await api.ok("GET", `${path}/deliveries/${delivery.id}`),
      delivery,
    );
  }
  for (const limit of [1, 2, 3, 7, 16]) {
    const listed: unknown[] = [];
    for (let page = { has_more: true, next_cursor: "", data: [] }; page.has_more;) {
      page = await api.ok("GET", `${path}/deliveries?limit=${limit}&after=${page.next_cursor}`);
      listed.push(...page.data);
    }
    assert.deepEqual(listed, all);
  }
});

Deno.test("successes that drained together are each purged with their own event", async () => {
  await using scene = await startScene();
  const { app, api } = scene;
  await api.ok("PATCH", scene.path, { status: "paused" });
  for (let day = 0; day < 3; day++) {
    await scene.publish(2);
    app.clock.advance(DAY);
  }
  await api.ok("POST", `${scene.path}/resume`);
  await app.settle();
  app.clock.advance(26 * DAY + MINUTE);
  for (const left of [6, 4, 2, 0]) {
    await app.service.purgeTick();
    assert.equal((await filedDeliveries(app)).length, left);
    app.clock.advance(DAY);
  }
});

Deno.test("a first attempt that was asked for by hand is still listed as a redelivery", async () => {
  await using scene = await startScene(hang);
  await scene.publish();
  await scene.receiver.waitFor(1);
  const [pending] = await scene.deliveries();
  await scene.api.ok("POST", `${scene.path}/deliveries/${pending!.id}/redeliver`);
  scene.receiver.respond = () => 204;
  await scene.app.restart();
  await scene.app.settle();
  const [delivered] = await scene.deliveries();
  assert.deepEqual(delivered!.attempts.map(({ redelivery }) => redelivery), [true]);
});
