import assert from "node:assert/strict";
import { fullGrant } from "../../src/access/grants.ts";
import { Orgs } from "../../src/access/orgs.ts";
import { DAY, HOUR } from "../../src/platform/clock.ts";
import { Erasure } from "../../src/webhooks/upkeep/erasure.ts";
import type { WebhookParts } from "../../src/webhooks/managing/parts.ts";
import { Registry } from "../../src/webhooks/managing/registry.ts";
import { assertRefused, cardEvent } from "../support/api.ts";
import { TestApp } from "../support/app.ts";
import { eventually } from "../support/eventually.ts";
import { aroundCommits } from "../support/kv_faults.ts";
import { type Received, Receiver } from "../support/receiver.ts";

const SECRET = "a-patients-diagnosis";
const titled = (title: string) => cardEvent({ data: { card: { id: "c1", title } } });
const statusOf = ({ status }: { status: string | number }) => status;
const erase = (app: TestApp, id: string) => app.api.delete(`/v1/webhook-events/${id}/data`);

/** Answers with what it is sent, if that is the secret. */
const quoting = (status: number) => ({ text }: Received) =>
  new Response(text.includes(SECRET) ? SECRET : "other", { status });

async function addWebhook(app: TestApp, { url }: Receiver, settings: object = {}) {
  const { id } = await app.api.ok("POST", "/v1/webhooks", { url, events: ["card.*"], ...settings });
  const path = `/v1/webhooks/${id}`;
  const deliveries = async () => (await app.api.ok("GET", `${path}/deliveries`)).data.reverse();
  const statuses = async () => (await deliveries()).map(({ status }: { status: string }) => status);
  return { id, path, deliveries, statuses };
}

/** The kinds of row that hold the secret, as text or as bytes. */
async function rowsWithSecret(app: TestApp) {
  const decode = (_: string, value: unknown) =>
    value instanceof Uint8Array
      ? new TextDecoder().decode(value)
      : typeof value === "bigint"
      ? 0
      : value;
  const rows = await Array.fromAsync(app.kv.list({ prefix: [] }));
  const holding = rows.filter(({ value }) => JSON.stringify(value, decode).includes(SECRET));
  return [...new Set(holding.map(({ key }) => key[0]))];
}

async function publishThree(app: TestApp, middle = SECRET) {
  const events = ["before", middle, "after"].map(titled);
  await app.api.ok("POST", "/v1/events/batch", { events });
  return (await app.api.ok("GET", "/v1/webhook-events")).data;
}

Deno.test("erased data leaves the store and the feed, and nothing sends it again", async (t) => {
  for (const [row, title] of [["event", SECRET], ["chunk", SECRET.repeat(2000)]] as const) {
    await t.step(row, async () => {
      await using receiver = new Receiver(quoting(200));
      await using app = await TestApp.start();
      const hook = await addWebhook(app, receiver);
      const [first, event, last] = await publishThree(app, title);
      await app.settle();
      assert.deepEqual(await rowsWithSecret(app), [row, "delivery"].sort());

      for (const _ of [1, 2]) assert.equal((await erase(app, event.id)).status, 204);
      assert.deepEqual(await rowsWithSecret(app), []);
      const erased = { ...event, erased: true, data: {} };
      assert.deepEqual((await app.api.ok("GET", "/v1/webhook-events")).data, [first, erased, last]);
      assert.deepEqual(await app.api.ok("GET", `/v1/webhook-events/${event.id}`), erased);
      const [kept, { id }] = await hook.deliveries();
      assert.equal(kept.attempts[0].response, "other");
      const { request, attempts } = await app.api.ok("GET", `${hook.path}/deliveries/${id}`);
      assert.deepEqual([request, attempts[0].response, attempts[0].erased], [null, null, true]);

      assertRefused(await app.api.post(`${hook.path}/deliveries/${id}/redeliver`), 409);
      await app.api.ok("POST", `${hook.path}/replay`, { since: first.created_at });
      await app.settle();
      assert.deepEqual(receiver.requests.slice(3).map(({ body }) => body.id), [first.id, last.id]);
      app.clock.advance(31 * DAY);
      await app.service.purgeTick();
      app.clock.advance(2 * HOUR);
      await app.service.purgeTick();
      assert.deepEqual([await app.keys("event"), await app.keys("chunk", "event")], [[], []]);
    });
  }
});

Deno.test("a delivery still owed is withheld, whether it is retrying, queued, read ahead or in a batch", async (t) => {
  const cases: [object, number, string[]][] = [
    [{}, 0, ["withheld", "delivered", "delivered"]],
    [{}, 1, ["delivered", "withheld", "delivered"]],
    [{ order: "object" }, 1, ["delivered", "withheld", "delivered"]],
    [{ batch_size: 10 }, 1, ["delivered", "withheld"]],
  ];
  for (const [settings, index, expected] of cases) {
    await t.step(`${JSON.stringify(settings)} ${index}`, async () => {
      await using receiver = new Receiver(quoting(503));
      await using app = await TestApp.start();
      const hook = await addWebhook(app, receiver, settings);
      const events = [0, 1, 2].map((each) => titled(each === index ? SECRET : "plain"));
      await app.api.ok("POST", "/v1/events/batch", { events });
      await app.settle();
      const { id } = (await app.api.ok("GET", "/v1/webhook-events")).data[index];
      await erase(app, id);
      await app.settle();
      assert.deepEqual(await rowsWithSecret(app), []);
      const outcome = async () =>
        (await app.api.ok("GET", `/v1/webhook-events/${id}/deliveries`)).data[0].status;
      assert.equal(await outcome(), "withheld");
      receiver.requests.length = 0;
      receiver.respond = () => 200;
      await app.advance(HOUR / 2);
      assert.equal(receiver.requests.flatMap(({ body }) => body.events ?? [body]).length, 2);
      assert.ok(!receiver.requests.some(({ text }) => text.includes(id)));
      assert.deepEqual((await hook.statuses()).sort(), expected.sort());
      assert.equal(await outcome(), "withheld");
    });
  }
});

Deno.test("an answer that comes after the erasure is not kept, and what was read ahead is not sent", async () => {
  const answer = Promise.withResolvers<void>();
  await using receiver = new Receiver((request) =>
    answer.promise.then(() => quoting(200)(request))
  );
  await using app = await TestApp.start();
  const hook = await addWebhook(app, receiver);
  await app.api.ok("POST", "/v1/events/batch", { events: [SECRET, SECRET, "plain"].map(titled) });
  await eventually(() => receiver.requests.length === 1);
  const [first, second, third] = (await app.api.ok("GET", "/v1/webhook-events")).data;
  await Promise.all([erase(app, first.id), erase(app, second.id)]);
  answer.resolve();
  await app.settle();
  assert.deepEqual(receiver.requests.map(({ body }) => body.id), [first.id, third.id]);
  assert.deepEqual(await hook.statuses(), ["delivered", "withheld", "delivered"]);
  assert.deepEqual(await rowsWithSecret(app), []);
});

Deno.test("the answers to a batch go too, after it has been split", async () => {
  await using receiver = new Receiver((request) =>
    quoting(request.text.includes(SECRET) ? 400 : 200)(request)
  );
  await using app = await TestApp.start();
  const hook = await addWebhook(app, receiver, { batch_size: 10, skip_after: 1 });
  const [, event] = await publishThree(app);
  await app.settle();
  for (const _ of [1, 2, 3]) await app.advance(HOUR / 4);
  const [first] = await hook.deliveries();
  assert.deepEqual([first.status, first.attempts[0].response], ["delivered", SECRET]);
  await erase(app, event.id);
  assert.deepEqual(await rowsWithSecret(app), []);
  const sent = receiver.requests.length;
  await app.api.ok("POST", `${hook.path}/redeliver-failed`, {});
  await app.settle();
  assert.equal(receiver.requests.length, sent);
});

Deno.test("publishing again under the same key does not bring the data back", async () => {
  await using app = await TestApp.start();
  const publish = () =>
    app.api.with({ "idempotency-key": "k" }).publish({ ...titled(SECRET), uid: "visit-1" });
  const { id } = await publish();
  assert.equal((await erase(app, "visit-1")).status, 204);
  const again = await publish();
  assert.deepEqual([again.id, again.data], [id, {}]);
  assert.deepEqual(await rowsWithSecret(app), []);
});

Deno.test("an erasure that was cut off ends after a restart", async () => {
  await using receiver = new Receiver(quoting(200));
  let commitsLeft = Infinity;
  const wrapKv = aroundCommits((commit) =>
    commitsLeft-- > 0 ? commit() : Promise.reject(new Error("The disk has gone."))
  );
  await using app = await TestApp.start({ wrapKv });
  await addWebhook(app, receiver);
  const [, event] = await publishThree(app);
  await app.settle();
  commitsLeft = 1;
  assert.ok((await erase(app, event.id)).status >= 500);
  assert.deepEqual(await rowsWithSecret(app), ["delivery"]);
  commitsLeft = Infinity;
  await app.restart();
  await app.service.purgeTick();
  assert.deepEqual([await rowsWithSecret(app), await app.keys("event_erasure")], [[], []]);
});

Deno.test("no publisher, portal link or other organisation may erase an event", async () => {
  await using app = await TestApp.start();
  const org = await app.api.newOrg();
  const { id } = await org.publish();
  const path = `/v1/webhook-events/${id}/data`;
  const publisher = await org.newKey({ role: "admin", scopes: ["events:publish"] });
  const { token } = await app.api.ok("POST", `/v1/orgs/${org.id}/portal-links`, {
    access: { role: "admin" },
  });
  for (const api of [publisher, app.api.as(token)]) assertRefused(await api.delete(path), 403);
  assertRefused(await app.api.delete(path), 404);
  assert.equal((await org.ok("GET", `/v1/webhook-events/${id}`)).erased, undefined);
});

Deno.test("one attempt's answer is erased, and the others stay", async () => {
  await using receiver = new Receiver(quoting(503));
  await using app = await TestApp.start();
  const hook = await addWebhook(app, receiver);
  await app.api.publish();
  await app.settle();
  await app.advance(HOUR / 2);
  const { store } = app.storage;
  const registry = new Registry(store, new Orgs({ store, clock: app.clock }));
  const erasure = new Erasure({ registry, clock: app.clock } as unknown as WebhookParts);
  const actor = { ...fullGrant("admin"), orgId: 1 };
  const [{ id }] = await hook.deliveries();
  await erasure.eraseAnswer(actor, hook.id, id, 2);
  await assert.rejects(erasure.eraseAnswer(actor, hook.id, id, 3), { status: 404 });
  await app.advance(HOUR / 2);
  const [{ attempts }] = await hook.deliveries();
  const responses = attempts.map(({ response }: { response: string }) => response);
  assert.deepEqual(responses, ["other", null, "other"]);
});

Deno.test("no count includes an erased event", async (t) => {
  for (const settings of [{}, { order: "object" }, { batch_size: 10 }]) {
    await t.step(JSON.stringify(settings), async () => {
      await using receiver = new Receiver(() => 503);
      await using app = await TestApp.start();
      const { path } = await addWebhook(app, receiver, settings);
      const [first, second] = await publishThree(app);
      await app.settle();
      const waiting = async () => (await app.api.ok("GET", path)).events_waiting;
      assert.equal(await waiting(), 3);
      await erase(app, second.id);
      await app.settle();
      assert.equal(await waiting(), 2);
      receiver.respond = () => 200;
      await app.advance(HOUR / 2);
      const replay = { since: first.created_at, dry_run: true };
      assert.deepEqual(await app.api.ok("POST", `${path}/replay`, replay), { events: 2 });
    });
  }
  await t.step("failed deliveries", async () => {
    await using receiver = new Receiver(() => 400);
    await using app = await TestApp.start();
    const { path, deliveries } = await addWebhook(app, receiver, { order: "none", skip_after: 1 });
    const [, second] = await publishThree(app);
    await app.settle();
    assert.deepEqual((await deliveries()).map(statusOf), ["failed", "failed", "failed"]);
    await erase(app, second.id);
    const { redelivering } = await app.api.ok("POST", `${path}/redeliver-failed`, {});
    assert.deepEqual(redelivering, { deliveries: 2, events: 2 });
  });
});

Deno.test("erasures that meet each other and appends lose and bring back nothing", async () => {
  await using app = await TestApp.start();
  await app.api.ok("POST", "/v1/events/batch", { events: Array(8).fill(titled(SECRET)) });
  const first: { id: string }[] = (await app.api.ok("GET", "/v1/webhook-events")).data;
  const append = () => app.api.ok("POST", "/v1/events", titled("plain"));
  const erasing = Promise.all(first.map(({ id }) => erase(app, id)));
  const [replies] = await Promise.all([erasing, append(), append(), append()]);
  assert.deepEqual(replies.map(statusOf), Array(8).fill(204));
  const { data } = await app.api.ok("GET", "/v1/webhook-events");
  assert.deepEqual(
    data.map(({ erased }: { erased?: true }) => erased ?? false),
    [...Array(8).fill(true), false, false, false],
  );
  assert.deepEqual(await rowsWithSecret(app), []);
});

Deno.test("an erasure that the purge overtakes does not bring the segment back", async () => {
  const [reached, purged] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  const wrapKv = aroundCommits(async (commit, written) => {
    if (!written.some(([kind]) => kind === "event_erasure")) return await commit();
    reached.resolve();
    await purged.promise;
    return await commit();
  });
  await using app = await TestApp.start({ wrapKv });
  const [, event] = await publishThree(app);
  const erasing = erase(app, event.id);
  await reached.promise;
  // As the purge on another node would, since this node's commits take turns.
  for (const key of await app.keys("event")) await app.kv.delete(key);
  purged.resolve();
  assert.equal((await erasing).status, 204);
  assert.deepEqual([await app.keys("event"), await app.keys("log_erased")], [[], []]);
});
