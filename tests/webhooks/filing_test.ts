import assert from "node:assert/strict";
import { DAY, MINUTE } from "../../src/platform/clock.ts";
import { readDaily } from "../../src/platform/store/daily_counts.ts";
import { deliveredSeries } from "../../src/webhooks/history/delivery_store.ts";
import { created, startBatchScene } from "./batch_scene.ts";
import { filedDeliveries, startScene } from "./scene.ts";

Deno.test("successes each count on the day they were sent", async () => {
  await using scene = await startScene();
  const { app, receiver } = scene;
  const midnight = (Math.floor(app.clock.now() / DAY) + 2) * DAY;
  await app.advance(midnight - 1 - app.clock.now());
  receiver.respond = ({ body }) => {
    if (body.sequence === 3) app.clock.advance(1);
    return 204;
  };
  await scene.publish(5);
  await app.settle();
  assert.deepEqual(await readDaily(app.storage.store, deliveredSeries(1), midnight, 2), [3, 2]);
});

Deno.test("a withheld delivery that was redelivered keeps no older record past its time", async () => {
  await using scene = await startBatchScene({ batch_size: 5 }, 500);
  const { app } = scene;
  await scene.change({ status: "paused" });
  await scene.store(created(3));
  await app.advance(DAY);
  await scene.store(["deleted"]);
  await scene.ask("resume");
  scene.answer(200);
  await scene.change({ batch_size: 1, events: ["card.created"] });
  assert.deepEqual(await scene.rows(), ["3 delivered", "2 delivered", "4 withheld", "1 delivered"]);
  const withheld = (await scene.deliveries())[2]!.id;
  await scene.change({ events: ["*"] });
  await scene.ask(`deliveries/${withheld}/redeliver`);

  await app.advance(29 * DAY + MINUTE);
  await app.service.purgeTick();
  assert.deepEqual((await filedDeliveries(app)).map(({ id }) => id), [withheld]);
});
