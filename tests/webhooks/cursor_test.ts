import assert from "node:assert/strict";
import * as fc from "fast-check";
import {
  addReplay,
  afterReading,
  cancelReplay,
  endReplayIfDone,
  nextSpan,
  passOver,
  readsReplay,
  START,
} from "../../src/webhooks/lanes/state/cursor.ts";

const kind = fc.constantFrom("publish", "read", "replay", "cancel", "disable");
const actions = fc.array(fc.tuple(kind, fc.nat(12), fc.nat(12)), { maxLength: 40, size: "max" });

Deno.test("whatever is replayed or cancelled, each event that is owed is read once as new", () => {
  const property = fc.property(actions, (actions) => {
    let [cursor, head] = [START, 0];
    const [owed, readAsNew]: number[][] = [[], []];
    const read = (most: number) => {
      const { after, through } = nextSpan(cursor);
      const reached = Math.min(after + most, through, head);
      for (let at = after + 1; at <= reached && !readsReplay(cursor); at++) readAsNew.push(at);
      cursor = endReplayIfDone(afterReading(cursor, reached, 0), 0);
    };
    for (const [kind, a, b] of actions) {
      if (kind === "publish") { for (let left = a; left > 0; left--) owed.push(++head); }
      if (kind === "read") read(a);
      if (kind === "replay") cursor = addReplay(cursor, { after: a * 3, through: (a + b) * 3 });
      if (kind === "cancel") cursor = cancelReplay(cursor);
      if (kind === "disable") cursor = passOver(cursor, { after: head, through: head += a });
    }
    while (cursor.replay !== null || cursor.position < head) read(Infinity);
    assert.deepEqual(readAsNew, owed);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

Deno.test("a stuck endpoint that is disabled and enabled again and again keeps a small cursor", () => {
  let [missing, idle] = [START, START];
  for (let after = 1; after < 5000; after += 2) {
    missing = passOver(missing, { after, through: after + 1 });
    idle = passOver(idle, { after, through: after });
  }
  assert.equal(missing.replay!.spans.length, 100);
  assert.equal(missing.position, 200, "it will send the rest, rather than lose any");
  assert.deepEqual(idle, START);
});
