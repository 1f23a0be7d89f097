import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import { HOUR, SECOND } from "../../src/platform/clock.ts";
import { GroupQueue } from "../../src/platform/store/group_queue.ts";
import { FakeClock } from "../support/fake_clock.ts";

/** A queue that never gets through. Like real timers, its own ignore a change of the time of day. */
function stuckQueue() {
  const timers = new FakeClock();
  let offset = 0;
  const clock = {
    now: () => timers.now() + offset,
    elapsed: () => timers.elapsed(),
    after: timers.after.bind(timers),
  };
  const queue = new GroupQueue<string, void>(clock, () => new Promise(() => {}));
  const refused: string[] = [];
  return {
    submit: (name: string) => void queue.submit(name).catch(() => refused.push(name)),
    step: (ms: number) => void (offset += ms),
    async refusedAfter(seconds: number) {
      for (let second = 0; second < seconds; second++) timers.advance(SECOND);
      await setImmediate();
      return refused;
    },
  };
}

Deno.test("each caller of a stuck queue is refused after its own five seconds", async () => {
  const { submit, refusedAfter } = stuckQueue();
  submit("first");
  assert.deepEqual(await refusedAfter(3), []);
  submit("second");
  assert.deepEqual(await refusedAfter(2), ["first"]);
  assert.deepEqual(await refusedAfter(2), ["first"]);
  assert.deepEqual(await refusedAfter(1), ["first", "second"]);
});

for (const [way, ms] of Object.entries({ back: -HOUR, forward: HOUR })) {
  Deno.test(`a clock that is set ${way} leaves each caller its five seconds`, async () => {
    const { submit, step, refusedAfter } = stuckQueue();
    submit("first");
    await refusedAfter(1);
    submit("second");
    step(ms);
    assert.deepEqual(await refusedAfter(4), ["first"]);
    assert.deepEqual(await refusedAfter(1), ["first", "second"]);
  });
}
