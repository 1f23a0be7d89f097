import assert from "node:assert/strict";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/platform/clock.ts";
import { smtpServer } from "../support/smtp_server.ts";
import { upTo } from "./parallel_scene.ts";
import { startScene } from "./scene.ts";

/** A webhook that has given up on `count` events, and whose alerts so far have been mailed. */
async function startGivenUp(count: number, settings: object = {}) {
  const cleanup = new AsyncDisposableStack();
  const smtp = cleanup.use(await smtpServer());
  const webhook = { events: ["card.*"], order: "none", skip_after: 1, ...settings };
  const scene = cleanup.use(await startScene(() => 400, { webhook, env: smtp.env }));
  const { api, app, path, receiver } = scene;
  const mailsAfter = async (ms: number) => {
    await app.settle();
    await app.advance(ms);
    await app.service.alertTick();
    return smtp.mails.splice(0).map(({ text }) => text).join("\n");
  };
  await api.ok("PUT", "/v1/alerts", { alert_email: "ops@example.com" });
  await api.ok("PATCH", path, { status: "paused" });
  await scene.publish(count);
  do {
    await api.ok("POST", `${path}/resume`);
    await app.settle();
  } while ((await scene.view()).events_waiting > 0);
  assert.match(await mailsAfter(0), new RegExp(`Events given up: ${count}\\.`));
  return {
    ...scene,
    mailsAfter,
    resume: () => api.ok("POST", `${path}/resume`),
    async redeliverTo(status: number) {
      receiver.respond = () => status;
      await api.ok("POST", `${path}/redeliver-failed`);
      await app.settle();
    },
    [Symbol.asyncDispose]: () => cleanup.disposeAsync(),
  };
}

Deno.test("a webhook whose failed events have all been delivered is not told as failing", async () => {
  await using scene = await startGivenUp(5);
  await scene.redeliverTo(200);
  assert.ok((await scene.deliveries()).every(({ status }) => status === "delivered"));
  assert.doesNotMatch(await scene.mailsAfter(HOUR), /has been failing|counts as down/);
  assert.partialDeepStrictEqual(await scene.view(), { failing_since: null, probing: false });
});

Deno.test("a webhook that ten refusals paused has recovered once all are delivered", async () => {
  await using scene = await startGivenUp(10);
  await scene.resume();
  await scene.redeliverTo(200);
  assert.match(await scene.mailsAfter(HOUR), /has recovered/);
});

Deno.test("no mail says that events are retried when all were given up", async () => {
  await using scene = await startGivenUp(10);
  await scene.resume();
  assert.doesNotMatch(await scene.mailsAfter(HOUR), /Each failed event is retried/);
});

Deno.test("a mail tells of events that are given up again after redeliver-failed", async () => {
  await using scene = await startGivenUp(1);
  await scene.mailsAfter(DAY);
  await scene.redeliverTo(400);
  assert.deepEqual(await scene.outcomes(), ["1 failed"]);
  assert.match(await scene.mailsAfter(HOUR), /Refusals of events that were sent again: 1\./);
});

Deno.test("a mail warns before events that wait to be sent again expire", async () => {
  await using scene = await startGivenUp(1);
  await scene.redeliverTo(503);
  let mails = "";
  for (const _ of upTo(29)) mails += await scene.mailsAfter(DAY);
  assert.equal((await scene.view()).events_waiting, 1);
  assert.match(mails, /within 3 days of missing events/);
});

Deno.test("a delivery that is being sent again shows its next retry, also while paused", async () => {
  await using scene = await startGivenUp(1);
  const { api, app, path, receiver } = scene;
  const latest = async () => (await api.ok("GET", `${path}/deliveries`)).data[0];
  await api.ok("PATCH", path, { status: "paused" });
  await scene.redeliverTo(503);
  const wait = Date.parse((await latest()).next_attempt_at) - app.clock.now();
  receiver.respond = () => 200;
  await app.advance(wait - 1);
  assert.equal((await latest()).status, "retrying");
  await app.advance(1);
  assert.partialDeepStrictEqual(await latest(), { status: "delivered", next_attempt_at: null });
});

Deno.test("two days of outage during redeliver-failed cost a few hundred requests", async () => {
  await using scene = await startGivenUp(300, { concurrency: 256 });
  await scene.redeliverTo(503);
  const waits = [5 * SECOND, MINUTE, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 6 * HOUR, 14 * HOUR, DAY];
  for (const wait of waits) await scene.app.advance(wait);
  const requests = scene.receiver.requests.length - 300;
  assert.ok(requests <= 500, `${requests} requests`);
});

Deno.test("a redelivery by hand that arrives ends the failures of a webhook with nothing open", async () => {
  await using scene = await startGivenUp(5);
  scene.receiver.respond = () => 200;
  const [latest] = await scene.deliveries();
  await scene.api.ok("POST", `${scene.path}/deliveries/${latest!.id}/redeliver`);
  await scene.app.settle();
  assert.partialDeepStrictEqual(await scene.view(), { failing_since: null, probing: false });
});

Deno.test("events that expire while they are being sent again are told as missed", async () => {
  await using scene = await startGivenUp(3);
  await scene.redeliverTo(503);
  let mails = "";
  for (const _ of upTo(33)) mails += await scene.mailsAfter(DAY);
  assert.doesNotMatch(mails, /has recovered/);
  assert.equal(mails.match(/has missed events/g)?.length, 1);
  assert.partialDeepStrictEqual(await scene.view(), { events_waiting: 0, missed_events: 3 });
});

Deno.test("a delivery that is sent again starts the retry schedule afresh", async () => {
  await using scene = await startGivenUp(1);
  await scene.redeliverTo(503);
  scene.receiver.respond = () => 200;
  await scene.app.advance(5 * SECOND);
  assert.deepEqual(await scene.outcomes(), ["1 delivered"]);
});
