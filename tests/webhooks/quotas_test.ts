import assert from "node:assert/strict";
import { KIB, MIB } from "../../src/platform/bytes.ts";
import { SECOND } from "../../src/platform/clock.ts";
import { LaneQuota, Pools } from "../../src/webhooks/lanes/sharing/quotas.ts";
import type { Send } from "../../src/webhooks/lanes/decision/protocol.ts";
import { eventually } from "../support/eventually.ts";
import { FakeClock } from "../support/fake_clock.ts";
import { hang, Receiver } from "../support/receiver.ts";
import { startParallelScene, upTo } from "./parallel_scene.ts";

/** A lane at concurrency 256 with a backlog, which takes all that it is offered. */
function greedyLane(pools: Pools, bytes: number) {
  const share = new LaneQuota(pools);
  const sends: Send[] = [];
  return {
    share,
    sends,
    fill() {
      const left = { ...share.offer() };
      while (
        sends.length === 0 || (sends.length < 256 && left.requests > 0 && left.bytes > 0)
      ) {
        sends.push({ bytes } as Send);
        share.take(sends.at(-1)!);
        left.requests--;
        left.bytes -= bytes;
      }
    },
    end(isAnswered: boolean) {
      share.noteOutcome(isAnswered, sends.length);
      for (const send of sends.splice(0)) share.release(send);
    },
  };
}

for (const bytes of [KIB, 100 * KIB, MIB]) {
  Deno.test(`all lanes together keep within the pools, with requests of ${bytes} bytes`, () => {
    const pools = new Pools(new FakeClock());
    const lanes = upTo(300).map(() => greedyLane(pools, bytes));
    for (const _round of upTo(12)) {
      for (const lane of lanes) {
        lane.end(true);
        lane.fill();
        const further = lanes.reduce((sum, { sends }) => sum + Math.max(0, sends.length - 1), 0);
        assert.ok(further <= 2048, `${further} requests`);
        // Each pool's last request may reach past its end.
        assert.ok(further * bytes <= 64 * MIB + 2 * bytes, `${further * bytes} bytes`);
      }
    }
    for (const lane of lanes) lane.end(false);
    assert.deepEqual(pools, new Pools(new FakeClock()));
  });
}

Deno.test("receivers that hang, whether or not they answered before, leave a healthy one its concurrency", () => {
  const pools = new Pools(new FakeClock());
  const quiet = upTo(3000).map(() => greedyLane(pools, KIB));
  for (const { share } of quiet.slice(0, 400)) share.noteOutcome(true, 1);
  const healthy = greedyLane(pools, KIB);
  for (const _round of upTo(10)) {
    for (const lane of quiet) lane.fill();
    healthy.end(true);
    healthy.fill();
  }
  assert.equal(healthy.sends.length, 256);
});

for (const bytes of [KIB, MIB]) {
  Deno.test(`busy lanes that hang in turn keep within a bound, with requests of ${bytes} bytes`, () => {
    const clock = new FakeClock();
    const pools = new Pools(clock);
    const lanes = upTo(100).map(() => greedyLane(pools, bytes));
    for (const lane of lanes) {
      for (const _round of upTo(12)) {
        lane.end(true);
        lane.fill();
      }
      clock.advance(2 * SECOND);
    }
    if (bytes === KIB) assert.equal(lanes[27]!.sends.length, 256);
    const further = lanes.reduce((sum, { sends }) => sum + sends.length - 1, 0);
    assert.ok(further <= 8192 && further * bytes <= 96 * MIB + 2 * bytes, `${further} requests`);
    for (const lane of lanes) lane.end(false);
    assert.deepEqual(pools, new Pools(clock));
  });
}

Deno.test("hanging parallel webhooks hold a bounded number of requests, and slow no other", async () => {
  // Its answers come only once twice as many requests are waiting as the time before.
  let [waiting, wanted, most] = [0, 1, 0];
  let round = Promise.withResolvers<number>();
  await using stuck = new Receiver(hang);
  await using scene = await startParallelScene(
    { order: "none", concurrency: 32, events: ["card.updated"] },
    () => {
      const { promise, resolve } = round;
      most = Math.max(most, ++waiting);
      if (waiting >= wanted) {
        [waiting, wanted, round] = [0, 2 * wanted, Promise.withResolvers<number>()];
        resolve(200);
      }
      return promise;
    },
  );
  const hanging = { url: stuck.url, events: ["card.created"], order: "none", concurrency: 256 };
  for (const _ of upTo(19)) await scene.api.ok("POST", "/v1/webhooks", hanging);
  await scene.about(upTo(300));
  await stuck.waitFor(1000);

  const events = upTo(63).map((id) => ({
    type: "card.updated",
    object: { type: "card", id },
    data: { card: { id } },
  }));
  await scene.api.ok("POST", "/v1/events/batch", { events });
  await eventually(async () => (await scene.withStatus("delivered")).length === 63);
  assert.equal(most, 32);
  assert.ok(stuck.requests.length <= 1024 + 19, `${stuck.requests.length} requests hang`);
  await stuck[Symbol.asyncDispose]();
});
