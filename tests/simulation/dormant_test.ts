import assert from "node:assert/strict";
import { simulate } from "../../scripts/simulation/run.ts";
import { SECOND } from "../../src/platform/clock.ts";
import { decide } from "../../src/webhooks/lanes/decision/decide.ts";
import type { LaneState } from "../../src/webhooks/lanes/state/lane_state.ts";
import { answering, publishMany, stageWith, statusesOf } from "./scene.ts";

const awake = ({ record, open, queue, dormant }: LaneState): LaneState => ({
  record,
  open: new Map([...open, ...dormant?.deliveries.map((each) => [each.id, each] as const) ?? []]),
  queue: [...queue, ...dormant?.queue ?? []].sort((a, b) => a.sequence - b.sequence),
});

/** Two functions that give the same values, in the order in which `source` does. */
function twice<Args extends unknown[], Value>(source: (...args: Args) => Value) {
  const values: Value[] = [];
  const reader = (next = 0) => (...args: Args) => values[next++] ??= source(...args);
  return [reader(), reader()];
}

Deno.test("a lane decides the same with part of its backlog dormant as with all of it awake", async () => {
  const stayed = { deliveries: 0, queue: 0 };
  const comparing: typeof decide = (state, webhook, input, world) => {
    if (!state.dormant) return decide(state, webhook, input, world);
    const [randoms, ids] = [twice(world.random), twice(world.newId)];
    const [actual, expected] = [state, awake(state)].map((each, index) =>
      decide(each, webhook, input, { ...world, random: randoms[index], newId: ids[index] })
    );
    assert.deepEqual(
      { ...actual, state: awake(actual.state) },
      { ...expected, state: awake(expected.state) },
    );
    if (actual.state.dormant === state.dormant) {
      stayed.deliveries++;
      stayed.queue += Number(state.dormant.queue.length > 0);
    }
    return actual;
  };
  // The last two reach a reopened delivery of a held object, and a clock that is set back.
  for (const seed of [...Array(2000).keys(), 5171, 11997].slice(1)) await simulate(seed, comparing);
  assert.ok(stayed.deliveries > 500 && stayed.queue > 50, JSON.stringify(stayed));
});

Deno.test("a dormant delivery does not hold an earlier event of its object", async () => {
  const stage = await stageWith({ order: "none" });
  stage.receiver = ([event]) => ({
    status: 503,
    afterMs: SECOND,
    retryAfterSeconds: event!.position === 1 ? 10 : 60,
  });
  publishMany(stage, 2, 1);
  await stage.pass(SECOND / 2);
  await stage.revise({ order: "object" });
  await stage.pass(10 * SECOND);
  stage.receiver = answering(200);
  stage.publish("order.paid", 1);
  await stage.pass(SECOND);
  assert.deepEqual(await statusesOf(stage), ["delivered", "retrying", "delivered"]);
});
