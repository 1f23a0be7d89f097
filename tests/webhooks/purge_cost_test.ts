import assert from "node:assert/strict";
import { DAY, MINUTE } from "../../src/platform/clock.ts";
import { aroundCommits } from "../support/kv_faults.ts";
import { filedDeliveries, startScene } from "./scene.ts";

/** Counts what is asked of a real store. */
function meter() {
  const counts = { commits: 0, logReads: 0, logBytes: 0 };
  const wrapKv = (kv: Deno.Kv) => {
    const list = kv.list.bind(kv);
    kv.list = async function* (selector: Deno.KvListSelector, options: Deno.KvListOptions) {
      const isLog = ("start" in selector ? selector.start : selector.prefix)[0] === "event";
      if (isLog) counts.logReads++;
      for await (const row of list<Uint8Array>(selector, options)) {
        if (isLog) counts.logBytes += row.value.length;
        yield row;
      }
    } as unknown as Deno.Kv["list"];
    return aroundCommits((commit) => (counts.commits++, commit()))(kv);
  };
  const during = async (work: () => Promise<void>) => {
    Object.assign(counts, { commits: 0, logReads: 0, logBytes: 0 });
    await work();
    return { ...counts };
  };
  return { wrapKv, during };
}

Deno.test("the purges of many customers share their commits", async () => {
  const { wrapKv, during } = meter();
  await using scene = await startScene(undefined, { wrapKv });
  const { app, api, receiver } = scene;
  const customers = 120;
  for (let count = 0; count < customers; count++) {
    const org = await api.newOrg({ private_networks: true });
    await org.ok("POST", "/v1/webhooks", { url: receiver.url, events: ["card.*"] });
    await org.publish();
  }
  await app.settle();
  assert.equal((await filedDeliveries(app)).length, customers);

  await app.advance(30 * DAY + MINUTE);
  const { commits } = await during(() => app.service.purgeTick());
  for (const kind of ["event", "log_expiry", "delivery", "delivery_run", "delivery_expiry"]) {
    assert.deepEqual(await app.keys(kind), [], kind);
  }
  assert.ok(commits < customers, `${commits} commits`);
});

Deno.test("a purge of a few events reads little of the log that stays", async () => {
  const { wrapKv, during } = meter();
  await using scene = await startScene(undefined, { wrapKv, webhook: { batch_size: 500 } });
  const { app, api } = scene;
  await scene.publish(3);
  await app.settle();
  await app.advance(DAY);
  const [kept] = await scene.publish(1000);
  await app.settle();
  await app.advance(29 * DAY + MINUTE);
  const whole = await during(async () => void await app.keys("event"));

  const { logBytes } = await during(() => app.service.purgeTick());
  assert.equal((await api.ok("GET", "/v1/webhook-events?limit=1")).data[0].id, kept);
  assert.equal((await app.kv.get<{ position: number }>(["log_floor", 1])).value?.position, 3);
  assert.ok(logBytes > 0 && logBytes < whole.logBytes / 4, `${logBytes} of ${whole.logBytes}`);
});

Deno.test("a long history of batches is purged without a commit or a read of the log for each", async () => {
  const { wrapKv, during } = meter();
  await using scene = await startScene(undefined, { wrapKv, webhook: { batch_size: 100 } });
  const { app } = scene;
  await scene.publish(15_000);
  await app.settle();
  const runs = (await app.keys("delivery_run")).length;
  assert.ok(runs > 100);

  await app.advance(30 * DAY + MINUTE);
  const { commits, logReads } = await during(() => app.service.purgeTick());
  for (const kind of ["event", "delivery", "delivery_run", "delivery_expiry"]) {
    assert.deepEqual(await app.keys(kind), [], kind);
  }
  assert.ok(commits < runs / 2 && logReads < runs / 2, `${commits} commits, ${logReads} reads`);
});

Deno.test("on a full disk, a batch that outlives its first event holds up no other purge", async () => {
  await using scene = await startScene(undefined, { webhook: { batch_size: 500 } });
  const { api, app, path } = scene;
  await api.ok("PATCH", path, { status: "paused" });
  await scene.publish();
  app.clock.advance(DAY);
  await scene.publish();
  await api.ok("POST", `${path}/resume`);
  await app.settle();
  const [batch] = await filedDeliveries(app);
  await api.ok("POST", `${path}/replay`, {
    since: "2020-01-01T00:00:00Z",
    until: new Date(app.clock.now() - MINUTE).toISOString(),
  });
  await app.settle();
  assert.equal((await filedDeliveries(app)).length, 2);

  await app.advance(29 * DAY + MINUTE);
  const reserve = app.storage.store.reserve!;
  reserve.noteFull();
  reserve.hasRoom = () => Promise.resolve(false);
  await app.service.purgeTick();
  assert.deepEqual(await filedDeliveries(app), [batch]);
});
