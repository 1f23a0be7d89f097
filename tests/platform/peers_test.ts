import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import { createLogger } from "../../src/platform/log.ts";
import { Peers } from "../../src/platform/peers.ts";
import { sha256 } from "../../src/platform/sealing.ts";
import { FakeClock } from "../support/fake_clock.ts";

const NAMES = Array.from({ length: 600 }, (_, n) => `wh_${n}`);

async function threePeers() {
  const clock = new FakeClock();
  const listeners = new Set<(text: string) => void>();
  const sent: string[] = [];
  const channel = {
    send(text: string) {
      sent.push(text);
      for (const hear of listeners) hear(text);
      return Promise.resolve();
    },
    listen(hear: (text: string) => void) {
      listeners.add(hear);
      return { isPossible: Promise.resolve(true), cancel: () => void listeners.delete(hear) };
    },
  };
  const peers = [0, 1, 2].map(() =>
    new Peers(channel, clock, createLogger(clock, () => {}), (hints) => sha256(`key ${hints}`))
  );
  for (const peer of peers) await peer.join();
  await setImmediate();
  const shares = () => peers.map((peer) => NAMES.filter((name) => peer.isMine(name)));
  async function pass(seconds: number) {
    for (; seconds > 0; seconds--) await setImmediate(clock.advance(1000));
  }
  return { peers: peers as [Peers, Peers, Peers], channel, listeners, sent, shares, pass };
}

Deno.test("each name is one node's, and a node that leaves moves only its own", async () => {
  const { peers, shares } = await threePeers();
  const before = shares();
  assert.deepEqual(before.flat().sort(), NAMES.toSorted());
  await peers[2].leave();
  const after = shares().slice(0, 2);
  assert.deepEqual(after.flat().sort(), NAMES.toSorted());
  after.forEach((share, n) => assert.ok(new Set(share).isSupersetOf(new Set(before[n]))));
});

Deno.test("nodes that hear nothing take all work, and then find each other again", async () => {
  const { peers, listeners, shares, pass } = await threePeers();
  const before = shares();
  listeners.clear();
  await pass(4);
  assert.deepEqual(shares(), [NAMES, NAMES, NAMES]);
  assert.ok(!peers[0].areHeard);
  await pass(4);
  assert.deepEqual(shares(), before);
  assert.ok(peers[0].areHeard);
});

Deno.test("hints reach the others in few messages that fit, and stray text is ignored", async () => {
  const { peers, channel, sent } = await threePeers();
  const heard = peers.map((peer) => {
    const ids: string[] = [];
    peer.on("webhook", (id) => ids.push(id));
    return ids;
  });
  for (const text of ["", "null", '{"node":1}']) await channel.send(text);
  sent.length = 0;
  const ids = NAMES.map((name) => name.padEnd(52, "0") + name.length);
  for (const id of [...ids, ...ids]) peers[0].tell("webhook", id);
  peers[0].tell("events", "1");
  await setImmediate();
  assert.deepEqual(heard, [[], ids, ids]);
  assert.equal(sent.length, 11);
  assert.ok(sent.every(({ length }) => length < 8000));
});

Deno.test("a hint's latest detail is passed on, and only if it is signed", async () => {
  const { peers, channel, sent } = await threePeers();
  const heard: unknown[] = [];
  peers[1].on("events", (...hint) => heard.push(hint));
  peers[0].tell("events", "1", "first");
  peers[0].tell("events", "1", "second");
  await setImmediate();
  await channel.send(sent.at(-1)!.replace("second", "changed"));
  assert.deepEqual(heard, [["1", "second"], ["1", undefined]]);
});

Deno.test("the longest hints still fit a message", async () => {
  const { peers, sent } = await threePeers();
  const most = Number.MAX_SAFE_INTEGER;
  const head = [most, "f".repeat(32), -most, "9".repeat(20)].join();
  for (let n = 0; n < 200; n++) peers[0].tell("events", String(most - n), head);
  await setImmediate();
  const longest = Math.max(...sent.map(({ length }) => length));
  assert.ok(longest > 6000 && longest < 8000, String(longest));
});
