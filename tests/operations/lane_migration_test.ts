import assert from "node:assert/strict";
import { MIGRATION_STEPS } from "../../src/migrations/steps.ts";
import { DAY } from "../../src/platform/clock.ts";
import { type DeliveryRecord, membersOf } from "../../src/webhooks/history/delivery.ts";
import { deliveriesPrefix } from "../../src/webhooks/history/delivery_store.ts";
import { findByPosition } from "../../src/webhooks/history/runs.ts";
import { refOf, type Webhook } from "../../src/webhooks/webhook.ts";
import { hang, Receiver } from "../support/receiver.ts";
import { goOn } from "./format_one_lanes.ts";

import { lanes, startMigrated } from "./migrated_lanes.ts";

function sequencesAt(receiver: Receiver, name: string) {
  return receiver.requests.filter(({ path }) => path === `/${name}`)
    .flatMap(({ body }) => body.events ?? [body]).map(({ sequence }) => sequence);
}

Deno.test("migrated lanes show the state and the history that they had", async (t) => {
  await using receiver = new Receiver(hang);
  await using app = await startMigrated(receiver);
  for (const [name, { view, history }] of Object.entries(lanes)) {
    await t.step(name, async () => {
      const { data } = await app.ask(name, "GET", "/deliveries");
      assert.partialDeepStrictEqual(data, history);
      const fields = [
        "status",
        "status_reason",
        "consecutive_failures",
        "failing_since",
        "next_attempt_at",
        "blocking_delivery_id",
        "missed_events",
        "oldest_waiting_at",
      ];
      const now = await app.ask(name, "GET");
      for (const field of fields) assert.deepEqual([field, now[field]], [field, view[field]]);
    });
  }
});

Deno.test("migrated lanes go on as the old release does from the same store", async (t) => {
  await using receiver = new Receiver();
  await using app = await startMigrated(receiver);
  const next = await goOn(app, receiver, lanes);
  for (const name in lanes) {
    await t.step(name, () => assert.deepEqual(next[name], lanes[name]!.next));
  }

  await t.step("each delivery is found by its events", async () => {
    const { store } = app.storage;
    for await (const { value: webhook } of store.scan<Webhook>(["webhook"])) {
      for await (const { value } of store.scan<DeliveryRecord>(deliveriesPrefix(refOf(webhook)))) {
        for (const [position] of value.sequence === 0 ? [] : membersOf(value)) {
          const found = await findByPosition(store, refOf(webhook), position);
          assert.ok(found.some(({ id }) => id === value.id), value.id);
        }
      }
    }
  });

  await t.step("the purge takes nothing early, and leaves nothing in the end", async () => {
    await app.service.purgeTick();
    const { history } = lanes["long-answers"]!;
    assert.partialDeepStrictEqual(
      (await app.ask("long-answers", "GET", "/deliveries")).data,
      history,
    );
    await app.advance(61 * DAY);
    await app.service.purgeTick();
    const left = (await app.keys()).filter(([kind]) =>
      /^(delivery|streak|lane_)/.test(String(kind))
    );
    assert.deepEqual(left, []);
  });
});

Deno.test("they do so too when each step is run again, as after a kill", async () => {
  await using receiver = new Receiver();
  const twice = MIGRATION_STEPS.flatMap((step) => [step, { ...step, name: `${step.name} again` }]);
  await using app = await startMigrated(receiver, twice);
  const next = await goOn(app, receiver, lanes);
  for (const name in lanes) assert.deepEqual([name, next[name]], [name, lanes[name]!.next]);
});

Deno.test("cancelling a migrated replay drops no event that has yet to arrive once", async () => {
  await using receiver = new Receiver();
  await using app = await startMigrated(receiver);
  const [split, across] = ["split-then-replayed", "batch-across-the-end-of-a-replay"];
  for (const name of [split, across]) {
    await app.ask(name, "DELETE", "/replay");
    // This puts what no longer fits a request into the queue, where a cancelling takes effect.
    await app.ask(name, "PATCH", "", { batch_size: 1 });
  }
  await app.settle();
  await app.advance(DAY);
  assert.deepEqual(
    [sequencesAt(receiver, split), sequencesAt(receiver, across).slice(-2)],
    [[1, 2, 3, 4, 5], [5, 6]],
  );
});
