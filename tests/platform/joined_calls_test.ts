import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import { joinCalls } from "../../src/platform/store/postgres/joined_calls.ts";
import { FakeClock } from "../support/fake_clock.ts";

function doubling(maxRows: number) {
  const clock = new FakeClock();
  const calls: { inputs: number[]; end(): void; fail(error: Error): void }[] = [];
  const double = joinCalls(
    clock,
    (inputs: readonly number[]) =>
      new Promise<number[]>((resolve, fail) => {
        calls.push({ inputs: [...inputs], end: () => resolve(inputs.map((n) => 2 * n)), fail });
      }),
    maxRows,
  );
  async function made() {
    for (let turn = 0; turn < 3; turn++) await setImmediate();
    return calls.map(({ inputs }) => inputs);
  }
  return { clock, calls, double, made };
}

Deno.test("calls of one turn share a statement as far as they fit, and each gets its own results", async () => {
  const { calls, double, made } = doubling(3);
  const results = Promise.all([double([1, 2]), double([3]), double([4])]);
  assert.deepEqual(await made(), [[1, 2, 3], [4]]);
  for (const call of calls) call.end();
  assert.deepEqual(await results, [[2, 4], [6], [8]]);
});

Deno.test("calls gather behind a statement that is under way, even one that then fails", async () => {
  const { calls, double, made } = doubling(10);
  const failure = assert.rejects(double([1]), /lost/);
  await made();
  const second = double([2]);
  await made();
  const third = double([3]);
  calls[0]!.fail(new Error("lost"));
  await failure;
  assert.deepEqual(await made(), [[1], [2, 3]]);
  calls[1]!.end();
  assert.deepEqual([await second, await third], [[4], [6]]);
});

Deno.test("a statement that hangs holds the next up only for a moment", async () => {
  const { clock, calls, double, made } = doubling(10);
  double([1]);
  await made();
  const second = double([2]);
  assert.deepEqual(await made(), [[1]]);
  clock.advance(5);
  assert.deepEqual(await made(), [[1], [2]]);
  calls[1]!.end();
  assert.deepEqual(await second, [4]);
});
