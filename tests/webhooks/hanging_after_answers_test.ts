import assert from "node:assert/strict";
import { SECOND } from "../../src/platform/clock.ts";
import { eventually } from "../support/eventually.ts";
import { hang, Receiver } from "../support/receiver.ts";
import { gate } from "./scene.ts";
import { startParallelScene, upTo } from "./parallel_scene.ts";

const BUSY_WEBHOOKS = 14;
const ANSWERS_EACH = 100;

Deno.test("busy receivers that begin to hang leave a healthy one its concurrency", async () => {
  const seen = new Map<string, number>();
  await using busy = new Receiver(({ path }) => {
    seen.set(path, (seen.get(path) ?? 0) + 1);
    return seen.get(path)! <= ANSWERS_EACH ? 200 : hang();
  });
  // The healthy receiver answers only once twice as many requests wait as the time before.
  let [waiting, wanted, most, round] = [0, 1, 0, gate()];
  await using scene = await startParallelScene({ order: "none" }, () => {
    const { respond, open } = round;
    most = Math.max(most, ++waiting);
    if (waiting >= wanted) {
      [waiting, wanted, round] = [0, 2 * wanted, gate()];
      open(200);
    }
    return respond();
  });

  const events = upTo(100).map((id) => ({
    type: "card.created",
    object: { type: "card", id },
    data: { card: { id } },
  }));
  const settings = { events: ["card.*"], order: "none", concurrency: 256, timeout_seconds: 60 };
  for (const customer of upTo(BUSY_WEBHOOKS)) {
    const org = await scene.api.newOrg({ private_networks: true });
    const url = `${busy.url}/${customer}`;
    const { id } = await org.ok("POST", "/v1/webhooks", { ...settings, url });
    for (const _ of upTo(4)) await org.ok("POST", "/v1/events/batch", { events });
    await eventually(async () => {
      const { events_waiting } = await org.ok("GET", `/v1/webhooks/${id}`);
      return events_waiting === 4 * events.length - ANSWERS_EACH;
    });
    scene.app.clock.advance(3 * SECOND);
  }

  await scene.about(upTo(127));
  await eventually(() => {
    assert.equal(most, 64);
    return true;
  }, 10_000);
});
