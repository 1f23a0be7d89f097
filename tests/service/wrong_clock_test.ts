import assert from "node:assert/strict";
import { DAY, HOUR, isoTime, MINUTE, SECOND } from "../../src/platform/clock.ts";
import { readFeed } from "../events/helpers.ts";
import type { TestApp } from "../support/app.ts";
import { CONTACT, saveSettings, submission, SUBMISSIONS, submit } from "../support/forms.ts";
import { startScene } from "../webhooks/scene.ts";

const YEAR = 365 * DAY;

/** Time passes, and the minute's ticks run. */
async function pass(app: TestApp, ms: number) {
  await app.settle();
  await app.advance(ms);
  await app.service.purgeTick();
}

const WAYS: Record<string, (app: TestApp, by: number) => unknown> = {
  "while running": (app, by) => app.clock.set(app.clock.now() + by),
  "between two runs": async (app, by) => {
    await app.stop();
    app.clock.set(app.clock.now() + by);
    await app.start();
  },
};

/** A failing webhook with two events waiting, and one submission. */
async function busyScene() {
  const scene = await startScene(() => 500);
  await saveSettings(scene.app, { accepting: true });
  const ids = await scene.publish(2);
  await scene.waitAfter(1);
  const post = async (name: string) => (await submit(scene.app, { ...CONTACT, name })).body.receipt;
  return Object.assign(scene, { before: ids, post, receipt: await post("before") });
}

for (const [way, step] of Object.entries(WAYS)) {
  Deno.test(`a clock that is a year ahead for 70 seconds ${way} loses nothing`, async () => {
    await using scene = await busyScene();
    const { app, api, before, receipt } = scene;
    const keyed = api.with({ "idempotency-key": "once" });
    const once = await keyed.publish();

    await step(app, YEAR);
    await pass(app, 70 * SECOND);
    assert.deepEqual((await readFeed(api)).ids, []);
    assert.equal((await submission(app, receipt)).values, null);
    assert.equal(scene.receiver.requests.length, 1);
    assert.equal((await scene.view()).missed_events, 0);
    assert.equal((await keyed.publish()).id, once.id);
    const during = await api.with({ "idempotency-key": "during" }).publish();
    assert.deepEqual((await readFeed(api)).ids, [during.id]);
    const sentDuring = await scene.post("during");

    scene.receiver.respond = () => 200;
    await step(app, -YEAR);
    const now = isoTime(app.clock.now());
    const after = await api.publish();
    assert.equal(after.created_at, now);
    assert.equal((await api.with({ "idempotency-key": "during" }).publish()).id, during.id);
    await pass(app, MINUTE);
    const all = [...before, once.id, during.id, after.id];
    assert.deepEqual((await readFeed(api)).ids, all);
    assert.deepEqual((await readFeed(api, { since: now })).ids, [during.id, after.id]);
    assert.deepEqual(scene.ids().slice(1), all);
    assert.equal((await scene.view()).missed_events, 0);
    assert.equal((await submission(app, receipt)).values.name, "before");
    assert.equal((await submission(app, sentDuring)).received_at, now);
    const sentAfter = await scene.post("after");
    assert.deepEqual(
      (await api.ok("GET", SUBMISSIONS)).data.map(({ id }: { id: string }) => id),
      [sentAfter, sentDuring, receipt],
    );

    await pass(app, 30 * DAY + MINUTE);
    assert.deepEqual([await app.keys("event"), await app.keys("publish")], [[], []]);
    assert.deepEqual([await app.keys("chunk"), await app.keys("delivery")], [[], []]);
  });

  Deno.test(`a return ${way} to a little before the jump moves no earlier delivery`, async () => {
    await using scene = await busyScene();
    const { app, api, path } = scene;
    await app.service.purgeTick();
    const before = await api.ok("GET", `${path}/deliveries`);
    await step(app, YEAR);
    await pass(app, SECOND);
    await step(app, -YEAR - MINUTE);
    await pass(app, SECOND);
    assert.deepEqual(await api.ok("GET", `${path}/deliveries`), before);
  });

  Deno.test(`a jump ${way} is believed once it has held for an hour`, async () => {
    await using scene = await busyScene();
    const { app, api } = scene;
    await step(app, 40 * DAY);
    scene.receiver.respond = () => 200;
    const since = isoTime(app.clock.now());
    const during = await api.publish();
    const sentDuring = await scene.post("during");
    await pass(app, HOUR - SECOND);
    await app.restart();
    await pass(app, 0);
    assert.equal((await app.keys("event")).length, 2);
    assert.equal((await app.keys("submission_expiry")).length, 2);
    assert.equal((await scene.view()).missed_events, 0);

    await pass(app, MINUTE);
    assert.equal((await app.keys("event")).length, 1);
    assert.equal((await app.keys("submission_expiry")).length, 1);
    assert.equal((await scene.view()).missed_events, 2);
    assert.deepEqual([scene.ids().slice(1), during.created_at], [[during.id], since]);
    assert.equal((await scene.outcomes())[0], "2 delivered");
    const exported = await api.get(`${SUBMISSIONS}/export?format=jsonl&since=${since}`);
    assert.ok(exported.text.includes(sentDuring), exported.text);
  });

  Deno.test(`a quota, a secret's overlap and counts from a jump ${way} do not last a year`, async () => {
    await using scene = await startScene();
    const { app, api, path } = scene;
    await saveSettings(app, { accepting: true });
    const post = (n: number) => submit(app, { ...CONTACT, name: `Visitor ${n}` });
    await step(app, YEAR);
    for (let n = 0; n < 10; n++) await post(n);
    assert.equal((await post(10)).status, 429);
    await api.ok("POST", `${path}/rotate-secret`, { overlap_hours: 1 });

    await step(app, -YEAR);
    assert.equal((await post(11)).status, 201);
    const days = (await app.keys("daily")).map((key) => key.at(-1));
    assert.deepEqual(days, [Math.floor(app.clock.now() / DAY)]);
    await api.publish();
    await pass(app, HOUR);
    await api.publish();
    await app.settle();
    const signatures = scene.receiver.requests.map(({ headers }) =>
      headers.get("webhook-signature")!.split(" ").length
    );
    assert.deepEqual(signatures, [2, 1]);
  });

  for (const held of [70 * SECOND, 3 * HOUR]) {
    Deno.test(`a retry set in a jump of ${held / SECOND} s ${way} follows the true time`, async () => {
      await using scene = await startScene(() => 500);
      const { app, api } = scene;
      await step(app, YEAR);
      await pass(app, held);
      await api.publish();
      await scene.waitAfter(1);

      await step(app, -YEAR);
      const now = isoTime(app.clock.now());
      assert.equal(await scene.waitAfter(1), 5 * SECOND);
      scene.receiver.respond = () => 200;
      await app.advance(5 * SECOND);
      assert.equal((await api.publish()).created_at, isoTime(app.clock.now()));
      await app.settle();
      const [second, first] = await scene.deliveries();
      assert.deepEqual([first!.status, first!.created_at], ["delivered", now]);
      assert.deepEqual([second!.status, second!.created_at], [
        "delivered",
        isoTime(app.clock.now()),
      ]);
      await pass(app, 30 * DAY + 2 * MINUTE);
      assert.deepEqual([await app.keys("event"), await app.keys("delivery")], [[], []]);
    });
  }

  Deno.test(`a submission received while the clock is years behind ${way} keeps its 30 days`, async () => {
    await using scene = await busyScene();
    const { app, api, receipt } = scene;
    await pass(app, SECOND);
    await step(app, -10 * YEAR);
    await pass(app, MINUTE);
    const during = await scene.post("during");
    await pass(app, 2 * HOUR);
    await step(app, 10 * YEAR);
    const receivedAt = app.clock.now() - 2 * HOUR;
    await pass(app, 0);
    const after = await scene.post("after");
    assert.ok(after > receipt);

    await pass(app, 30 * DAY - 2 * HOUR - SECOND);
    const { values, received_at } = await submission(app, during);
    assert.deepEqual([values?.name, received_at], ["during", isoTime(receivedAt)]);
    const forget = { email: CONTACT.email, dry_run: true };
    const { receipts } = await api.ok("POST", "/v1/submissions/forget", forget);
    assert.ok(JSON.stringify(receipts).includes(during));
    await pass(app, SECOND);
    assert.equal((await app.keys("submission_expiry")).length, 1);
    assert.deepEqual(await app.keys("early_id"), []);
  });

  Deno.test(`a step back ${way} that was right keeps no submission longer`, async () => {
    await using scene = await busyScene();
    const { app } = scene;
    await step(app, -3 * HOUR);
    const receipt = await scene.post("during");
    const { expires_at } = await submission(app, receipt);
    await pass(app, 4 * HOUR);
    await WAYS["between two runs"]!(app, 12 * HOUR);
    await pass(app, 2 * HOUR);
    assert.equal((await submission(app, receipt)).expires_at, expires_at);
  });

  Deno.test(`a clock that keeps falling back to 1970 ${way} makes nothing look old`, async () => {
    await using scene = await busyScene();
    const { app, api, before, receipt } = scene;
    for (let round = 0; round < 2; round++) {
      const by = app.clock.now() - DAY;
      await step(app, -by);
      await pass(app, 2 * HOUR);
      await step(app, by);
      await pass(app, 2 * HOUR);
    }
    assert.deepEqual((await readFeed(api)).ids, before);
    assert.equal((await submission(app, receipt)).values.name, "before");
  });
}
