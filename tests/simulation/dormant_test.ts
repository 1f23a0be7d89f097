import assert from "node:assert/strict";
import { simulate } from "../../scripts/simulation/run.ts";
import { decide } from "../../src/webhooks/lanes/decision/decide.ts";
import type { LaneState } from "../../src/webhooks/lanes/decision/protocol.ts";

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
  for (let seed = 1; seed < 400; seed++) await simulate(seed, comparing);
  assert.ok(stayed.deliveries > 500 && stayed.queue > 50, JSON.stringify(stayed));
});
