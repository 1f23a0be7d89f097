import assert from "node:assert/strict";
import type { Socket } from "node:net";
import { HOUR, MINUTE } from "../../../src/platform/clock.ts";
import { assertRefused } from "../../support/api.ts";
import type { TestApp } from "../../support/app.ts";
import { eventually } from "../../support/eventually.ts";
import { saveSettings, startWithForm } from "../../support/forms.ts";
import { aroundCommits } from "../../support/kv_faults.ts";
import { rawServer } from "../../support/raw_server.ts";
import {
  deliveryOf,
  erase,
  heldAnswer,
  hook,
  post,
  reaches,
  resend,
  secondService,
  stateOf,
  withWebhook,
} from "./support.ts";

/** A delivery whose retry is due, though no alarm has rung, and a way to hold up claims. */
async function dueRetry() {
  const gate = { room: 0, held: 0, ...Promise.withResolvers<void>() };
  const wrapKv = aroundCommits(async (commit, written) => {
    if (gate.held < gate.room && written.some(([kind]) => kind === "receipt")) {
      gate.held++;
      await gate.promise;
    }
    return commit();
  });
  const setup = await withWebhook(() => 503, { wrapKv });
  const receipt = await post(setup.app);
  await setup.app.settle();
  setup.receiver.respond = () => 200;
  setup.app.clock.set(setup.app.clock.now() + MINUTE);
  return { ...setup, receipt, gate };
}

const pause = (app: TestApp, target: { url: string }) =>
  saveSettings(app, { destinations: [hook(target, { enabled: false })] });

Deno.test("of two rounds that claim one delivery at once, one sends it", async () => {
  await using setup = await dueRetry();
  const { app, receiver, receipt, gate } = setup;
  gate.room = 2;
  await using other = await secondService(app);
  const rounds = Promise.all([app.settle(), other.tick()]);
  await eventually(() => gate.held === 2);
  gate.resolve();
  await rounds;
  assert.equal(receiver.requests.length, 2);
  assert.deepEqual(await stateOf(app, receipt), ["delivered", "HTTP 200"]);
});

for (const [change, detail] of [["an erasure", null], ["a pause", "destination paused"]]) {
  Deno.test(`${change} between a claim's checks and its commit stops the send`, async () => {
    await using setup = await dueRetry();
    const { app, receiver, receipt, gate } = setup;
    gate.room = 1;
    await using other = await secondService(app);
    await eventually(() => gate.held === 1);
    await (detail ? pause(app, receiver) : erase(app, receipt));
    gate.resolve();
    await other.tick();
    assert.equal(receiver.requests.length, 1);
    assert.deepEqual(await stateOf(app, receipt), ["undelivered", detail]);
  });
}

Deno.test("a round that stood still until its claim had all but run out does not send", async () => {
  await using setup = await dueRetry();
  const { app, receiver, gate } = setup;
  gate.room = 1;
  const round = app.settle();
  await eventually(() => gate.held === 1);
  app.clock.set(app.clock.now() + 5 * MINUTE - 1);
  gate.resolve();
  await round;
  assert.equal(receiver.requests.length, 1);
  app.clock.advance(1);
  await receiver.waitFor(2);
});

Deno.test("a claim that runs out mid-send is taken over, and its late outcome is not recorded", async () => {
  const late = heldAnswer();
  await using setup = await withWebhook(() => late.promise);
  const { app, receiver } = setup;
  const receipt = await post(app);
  await receiver.waitFor(1);
  receiver.respond = () => 503;
  app.clock.set(app.clock.now() + 5 * MINUTE - 1);
  await using other = await secondService(app);
  await other.tick();
  assert.equal(receiver.requests.length, 1);
  app.clock.set(app.clock.now() + 1);
  await other.tick();
  late.resolve(400);
  await app.settle();
  assert.equal(receiver.requests.length, 2);
  assert.deepEqual(await stateOf(app, receipt), ["retrying", "HTTP 503"]);
});

Deno.test("a re-send during a claim is refused and changes nothing", async () => {
  await using setup = await dueRetry();
  const { app, receiver, receipt } = setup;
  const answer = heldAnswer();
  receiver.respond = () => answer.promise;
  const round = app.settle();
  await receiver.waitFor(2);
  const before = await deliveryOf(app, receipt);
  const reply = await resend(app, receipt);
  assertRefused(reply, 409, "delivery_in_progress");
  assert.equal(
    reply.body.error.message,
    "This delivery is being sent right now. Check it again in a few minutes.",
  );
  assert.deepEqual(await deliveryOf(app, receipt), before);
  answer.resolve(200);
  await round;
  assert.equal(receiver.requests.length, 2);
});

for (const [status, end] of [[200, "delivered"], [503, "undelivered"]] as const) {
  Deno.test(`a send under way at an erasure that gets ${status} ends ${end}`, async () => {
    const answer = heldAnswer();
    await using setup = await withWebhook(() => answer.promise);
    const { app, receiver } = setup;
    const receipt = await post(app);
    await receiver.waitFor(1);
    await erase(app, receipt);
    answer.resolve(status);
    await app.settle();
    await app.advance(HOUR);
    assert.deepEqual(await stateOf(app, receipt), [end, null]);
    assert.equal(receiver.requests.length, 1);
  });
}

for (const change of ["paused", "removed"]) {
  Deno.test(`a destination ${change} and brought back gets nothing that was waiting`, async () => {
    await using setup = await dueRetry();
    const { app, receiver, receipt } = setup;
    await (change === "paused" ? pause(app, receiver) : saveSettings(app, { destinations: [] }));
    await saveSettings(app, { destinations: [hook(receiver)] });
    await app.settle();
    assert.deepEqual(await stateOf(app, receipt), ["undelivered", `destination ${change}`]);
    assert.equal(receiver.requests.length, 1);
  });
}

for (const change of ["nothing", "an erasure", "a pause"]) {
  Deno.test(`a closed, reused connection is replaced only if the checks still pass: ${change}`, async () => {
    const stale = Promise.withResolvers<Socket>();
    await using server = await rawServer((socket, request) => {
      if (request === 2) stale.resolve(socket);
      else socket.write("HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n");
    });
    await using app = await startWithForm({ destinations: [hook(server)] });
    await reaches(app, await post(app), "delivered", "HTTP 200");
    const receipt = await post(app);
    const socket = await stale.promise;
    assert.equal(server.connections, 1);
    if (change === "an erasure") await erase(app, receipt);
    if (change === "a pause") await pause(app, server);
    socket.destroy();
    await app.settle();
    assert.deepEqual(
      [server.requests, (await deliveryOf(app, receipt)).status],
      change === "nothing" ? [3, "delivered"] : [2, "undelivered"],
    );
  });
}
