import assert from "node:assert/strict";
import { PostgresServer } from "../../scripts/support/postgres.ts";
import { EventLog } from "../../src/events/log/event_log.ts";
import { Buffer } from "node:buffer";
import type { Head } from "../../src/events/log/appender.ts";
import { headKey } from "../../src/events/log/keys.ts";
import { SecretKey } from "../../src/platform/keys/secret_key.ts";
import { systemClock } from "../../src/platform/clock.ts";
import { Pool } from "../../src/platform/store/postgres/pool.ts";
import { ClockWatch } from "../../src/platform/clock_watch.ts";
import { Meters } from "../../src/platform/meters.ts";
import { eventually } from "../support/eventually.ts";
import { Receiver } from "../support/receiver.ts";
import {
  addWebhook,
  assertFeedArrives,
  Cluster,
  type Node,
  NODE_SECRET,
  storeAt,
} from "./cluster.ts";
import { startPgBouncer } from "./pgbouncer.ts";

const WEBHOOKS = 160;

/** The attempts that a node has made, by its own metrics. */
async function attemptsOf({ api }: Node) {
  const { text } = await api.get("/metrics");
  const counts = text.matchAll(/^postern_delivery_attempts_total\S* (\d+)/gm);
  return [...counts].reduce((sum, [, count]) => sum + Number(count), 0);
}

Deno.test("webhooks spread over the nodes, wherever their events are published", async (t) => {
  await using receiver = new Receiver();
  await using cluster = await Cluster.start("PostgreSQL");
  const nodes = await cluster.threeNodes();
  const [publisher, second, third] = nodes;
  const orgs = await Promise.all(Array.from({ length: WEBHOOKS / 20 }, async () => {
    const org = await publisher.api.newOrg({ private_networks: true });
    for (let n = 0; n < 20; n++) await addWebhook(org, receiver);
    return org;
  }));

  /** Has each webhook sent one event, exactly once, and answers with each node's part. */
  async function shares(among: Node[]) {
    const before = await Promise.all(among.map(attemptsOf));
    const arrived = receiver.requests.length;
    await Promise.all(orgs.map((org) => org.publish()));
    await receiver.waitFor(arrived + WEBHOOKS);
    return await eventually(async () => {
      const sent = (await Promise.all(among.map(attemptsOf))).map((now, n) => now - before[n]!);
      assert.equal(sent.reduce((a, b) => a + b), WEBHOOKS);
      return sent.map((count) => count / WEBHOOKS);
    });
  }
  const spreads = (among: Node[], least: number) =>
    eventually(async () => (await shares(among)).every((share) => share >= least));

  await t.step("each of three does a fifth or more", () => spreads(nodes, 0.2).then(() => {}));

  await t.step("and again once every connection has been cut", async () => {
    await cluster.store.kill();
    await cluster.store.start();
    const listening = "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'LISTEN%'";
    await eventually(async () =>
      (await (cluster.store as PostgresServer).query(listening)).length === 3
    );
    await spreads(nodes, 0.2);
  });

  await t.step("the share of one that stops or is killed goes to the others", async () => {
    assert.equal(await third.process.stop(), 0);
    await spreads([publisher, second], 0.3);
    await eventually(async () => {
      for (const org of orgs) {
        for (const { id } of (await org.ok("GET", "/v1/webhooks")).data) {
          const [last] = (await org.ok("GET", `/v1/webhooks/${id}/deliveries?limit=1`)).data;
          assert.equal(last.status, "delivered");
        }
      }
      return true;
    });
    await second.process.stop("SIGKILL");
    assert.deepEqual(await shares([publisher]), [1]);
  });
});

Deno.test("a hint that is unsigned, outdated or lost neither loses an event nor stops a lane", async () => {
  await using receiver = new Receiver();
  await using cluster = await Cluster.start("PostgreSQL");
  const database = cluster.store as PostgresServer;
  const { api, process } = await cluster.node();
  await addWebhook(api, receiver);
  await api.publish();
  await receiver.waitFor(1);
  const store = await cluster.openStore();
  const { clock } = store;
  const clockWatch = await ClockWatch.start(store, clock);
  const silentLog = new EventLog({ store, clock, clockWatch, meters: new Meters() });
  const template = (await silentLog.at(1, 1))!;
  const draft = { ...template, data: template.data as string };

  const key = new SecretKey(Buffer.from(NODE_SECRET));
  const hintFor = (
    { value, versionstamp }: Head,
    position: number,
  ) => [`events 1 ${position},${value.ulid},0,${versionstamp}`];
  const signed = (hints: string[]) => ({ hints, signature: key.keyedHash("hints", hints) });
  const messages = {
    // If it were believed, the next event would take the place of an earlier one.
    unsigned: (head: Head) => ({ hints: hintFor(head, head.value.position - 1) }),
    "from before a failover that lost commits": (head: Head) =>
      signed(hintFor({ ...head, versionstamp: "0".repeat(20) }, 1000)),
    "without a head": () => signed(["events 1"]),
    lost: () => signed([]),
  };
  for (const messageFor of Object.values(messages)) {
    const arrived = receiver.requests.length;
    await silentLog.append(1, [draft]);
    const head = await store.get(headKey(1)) as Head;
    const message = JSON.stringify({ node: "other", takesWork: false, ...messageFor(head) });
    await database.query(
      `SELECT pg_notify('postern_' || 'postern_rows'::regclass::oid, '${message}')`,
    );
    await receiver.waitFor(arrived + 1);
    await api.publish();
    await receiver.waitFor(arrived + 2);
  }
  assert.equal((await assertFeedArrives(api, receiver)).length, 9);
  assert.equal(receiver.requests.length, 9);
  assert.doesNotMatch(process.output, /"level":"error"/);
});

Deno.test("nodes work through PgBouncer in transaction mode, by polling", async () => {
  await using receiver = new Receiver();
  await using cluster = await Cluster.start("PostgreSQL");
  await using pooler = await startPgBouncer((cluster.store as PostgresServer).port);
  const nodes = await cluster.threeNodes(storeAt(pooler));
  await addWebhook(nodes[0].api, receiver);
  await Promise.all([...nodes, ...nodes].map(async ({ api }) => {
    for (let n = 0; n < 15; n++) await api.publish();
  }));
  assert.equal((await assertFeedArrives(nodes[1].api, receiver)).length, 90);
  assert.equal(receiver.requests.length, 90);

  const { next_cursor } = await nodes[1].api.ok("GET", "/v1/webhook-events?limit=100");
  const waiting = nodes[1].api.ok("GET", `/v1/webhook-events?after=${next_cursor}&wait=20`);
  const { id } = await nodes[2].api.publish();
  assert.equal((await waiting).data[0].id, id);
  for (const { process } of nodes) {
    assert.match(process.output, /behind a pooler/);
    assert.doesNotMatch(process.output, /"level":"error"/);
  }
  assert.doesNotMatch(pooler.log(), /WARNING/);
});

Deno.test("a pool that prepares statements recovers when it comes to a pooler", async () => {
  await using server = await new PostgresServer().start();
  await using pooler = await startPgBouncer(server.port);
  const pool = new Pool(pooler.url, systemClock, true);
  try {
    const numbers = Array.from({ length: 50 }, (_, n) => n);
    const ask = async (n: number) =>
      (await pool.run((sql) => sql`SELECT ${n}::integer AS n`))[0]!.n;
    // Some of these hang until the pool gives their connections up.
    for (let round = 0; round < 3; round++) await Promise.allSettled(numbers.map(ask));
    for (let round = 0; round < 10; round++) {
      assert.deepEqual(await Promise.all(numbers.map(ask)), numbers);
    }
  } finally {
    pool.close();
  }
});
