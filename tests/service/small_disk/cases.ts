// Run by ../full_disk_test.ts, in a namespace where it may mount file systems.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { KIB, MIB } from "../../../src/platform/bytes.ts";
import { DAY, HOUR } from "../../../src/platform/clock.ts";
import { RESERVE_BYTES } from "../../../src/platform/store/reserve.ts";
import { Transaction } from "../../../src/platform/store/transaction.ts";
import { startWithUploads, textFile, upload } from "../../forms/attachments/helpers.ts";
import { erase } from "../../forms/delivery/support.ts";
import { formatOne, postern, SECRET_KEY } from "../../operations/support.ts";
import { type Api, assertRefused, cardEvent, type Reply, replyOf } from "../../support/api.ts";
import { TestApp } from "../../support/app.ts";
import { eventually } from "../../support/eventually.ts";
import { CONTACT, startWithForm, SUBMISSIONS, submit } from "../../support/forms.ts";
import { Receiver } from "../../support/receiver.ts";
import { ServiceProcess } from "../../support/service_process.ts";
import { SmallDisk } from "./disk.ts";

const largeEvent = () =>
  cardEvent({ data: { card: { id: "c1", text: randomBytes(100 * KIB).toString("hex") } } });

/** The answers that were a success, before the first that was not. That one must be a 503. */
async function untilRefused(write: () => Promise<Reply>) {
  const accepted = [];
  for (let reply = await write();; reply = await write()) {
    if (reply.status >= 300) return assertRefused(reply, 503), accepted;
    accepted.push(reply.body);
  }
}

/**
 * Answers with the ids of the events that found room. A first refusal need not last, since the
 * server then empties the database's log, which can leave room again.
 */
async function publishUntilFull(api: Api, disk: SmallDisk) {
  const ids: string[] = [];
  const publish = async () =>
    ids.push(
      ...(await untilRefused(() => api.post("/v1/events", largeEvent()))).map(({ id }) => id),
    );
  const isLogEmpty = () => Deno.statSync(join(disk.folder, "postern.db-wal")).size === 0;
  await eventually(async () => {
    const wasEmpty = isLogEmpty();
    await publish();
    return wasEmpty && isLogEmpty();
  });
  disk.fill();
  return ids;
}

async function feedIds(api: Api) {
  const ids = [];
  for (let after = "";;) {
    const page = await api.ok("GET", `/v1/webhook-events${after}`);
    ids.push(...page.data.map(({ id }: { id: string }) => id));
    if (!page.has_more) return ids;
    after = `?after=${page.next_cursor}`;
  }
}

const untilPublished = (api: Api) => eventually(() => api.publish());

const untilUploaded = (app: TestApp) =>
  eventually(async () => (await upload(app, textFile(2 * MIB))).status < 300);

Deno.test("a server reads on, starts again and refuses writes until there is room", async () => {
  using disk = new SmallDisk(40);
  await using first = new ServiceProcess(disk.folder);
  const started = await first.ready();
  const ids = [(await started.api.publish()).id];
  assert.equal((await started.api.get("/readyz")).status, 200);
  disk.fill();
  ids.push(...await publishUntilFull(started.api, disk));

  async function assertOnlyReads(api: Api) {
    await eventually(async () => (await api.get("/readyz")).status === 503);
    const refusal = await api.post("/v1/events", cardEvent());
    assertRefused(refusal, 503, "store_unavailable");
    assert.match(refusal.body.error.message, /disk is full/);
    assert.deepEqual(await feedIds(api), ids);
  }
  await assertOnlyReads(started.api);
  await first.stop("SIGKILL");

  disk.fill();
  await using second = new ServiceProcess(disk.folder, {}, ["--dev"]);
  await assertOnlyReads((await second.ready()).api.as(started.key));
  assert.equal(await second.stop(), 0);

  disk.fill();
  await using third = new ServiceProcess(disk.folder);
  const api = (await third.ready()).api.as(started.key);
  await assertOnlyReads(api);
  disk.makeRoom();
  ids.push((await untilPublished(api)).id);
  await eventually(async () => (await api.get("/readyz")).status === 200);
  assert.deepEqual(await feedIds(api), ids);
  assert.equal(Deno.statSync(join(disk.folder, "reserve")).size, RESERVE_BYTES);
});

Deno.test("a first start that finds no room leaves no half-made database to the next", async () => {
  using disk = new SmallDisk(40);
  disk.fill(64 * KIB);
  await using first = new ServiceProcess(disk.folder);
  assert.equal(await first.exited, 1);
  assert.match(first.output, /too full/);

  disk.makeRoom();
  await using second = new ServiceProcess(disk.folder);
  await (await second.ready()).api.publish();
  assert.equal(await second.stop(), 0);
  using database = new DatabaseSync(join(disk.folder, "postern.db"));
  assert.equal(database.prepare("PRAGMA table_list(kv)").get()!.wr, 0, "its table has no rowids");
});

Deno.test("a first start names the lack of room, wherever it runs out", async () => {
  for (const free of [0, 8, 24, 40]) {
    using disk = new SmallDisk(40);
    disk.fill(free * KIB);
    await using service = new ServiceProcess(disk.folder);
    assert.equal(await service.exited, 1);
    assert.match(service.output, /too full/, `with ${free} KiB: ${service.output}`);
  }
});

Deno.test("a server whose log is on the full disk lives, and starts again", async () => {
  using disk = new SmallDisk(32);
  const log = join(disk.root, "log");
  const serve = (PORT: string) =>
    new Deno.Command("sh", {
      args: ["-c", 'exec "$0" run --quiet -A main.ts >>"$1"', Deno.execPath(), log],
      cwd: new URL("../../..", import.meta.url),
      env: { ...disk.env, PORT },
    }).spawn();
  await using first = serve("0");
  const url = await eventually(
    () => /listening on (\S+)/.exec(Deno.readTextFileSync(log))?.[1],
    120_000,
  );
  const health = async () => (await replyOf(await fetch(`${url}/healthz`))).status;
  disk.fill();
  for (let times = 0; times < 100; times++) assert.equal(await health(), 200);
  first.kill();
  assert.equal((await first.status).code, 0);

  disk.fill();
  await using second = serve(new URL(url).port);
  await eventually(health, 120_000);
  second.kill();
  assert.equal((await second.status).code, 0);
});

Deno.test("when events fill the disk, their purge makes room, time after time", async () => {
  using disk = new SmallDisk(48);
  await using app = await TestApp.start({ env: disk.env });
  for (let round = 0; round < 3; round++) {
    await untilPublished(app.api);
    const published = await publishUntilFull(app.api, disk);
    assert.ok(published.length > 90, `round ${round} took ${published.length} events`);
    await app.advance(31 * DAY);
    await app.service.purgeTick();
    assert.deepEqual(await app.keys("event"), []);
    disk.makeRoom();
  }
});

Deno.test("a deletion of many scattered rows, too large for SQLite's cache, finds room", async () => {
  using disk = new SmallDisk(36);
  await using app = await TestApp.start({ env: disk.env });
  const { store } = app.storage;
  const deletion = new Transaction();
  for (let row = 0; row < 9000;) {
    const writes = new Transaction();
    do {
      writes.set(["row", row], new Uint8Array(700));
      if (row % 10 === 0) deletion.delete(["row", row]);
    } while (++row % 900 !== 0);
    await store.commit(writes);
  }
  await publishUntilFull(app.api, disk);
  assert.ok(await store.commit(deletion));
  assert.equal((await app.keys("row")).length, 8100);
});

Deno.test("the room that purged events leave can be used by attachments", async () => {
  using disk = new SmallDisk(48);
  await using app = await startWithUploads({}, { env: disk.env });
  await publishUntilFull(app.api, disk);
  await app.advance(31 * DAY);
  await app.service.purgeTick();
  for (let files = 0; files < 9; files++) {
    await untilUploaded(app);
  }
});

Deno.test("when attachments fill the disk, they can be read and erased, which makes room", async () => {
  using disk = new SmallDisk(40);
  await using app = await startWithUploads({}, { env: disk.env });
  const stored = await untilRefused(() => upload(app, textFile(2 * MIB)));
  assert.ok(stored.length >= 8);
  await publishUntilFull(app.api, disk);
  for (const { receipt } of stored) {
    const path = `${SUBMISSIONS}/${receipt}`;
    const [{ id }] = (await app.api.ok("GET", path)).attachments.cv;
    assert.equal((await app.api.get(`${path}/attachments/${id}`)).text.length, 2 * MIB);
    await erase(app, receipt);
  }
  await app.advance(HOUR);
  await app.service.purgeTick();
  assert.deepEqual([...Deno.readDirSync(join(disk.folder, "files"))], []);
  await untilUploaded(app);
});

Deno.test("posts get 503, temporary rows still expire, and webhooks catch up later", async () => {
  using disk = new SmallDisk(32);
  await using receiver = new Receiver();
  await using app = await startWithForm({}, { env: disk.env });
  await app.api.ok("POST", "/v1/webhooks", { url: receiver.url, events: ["card.*"] });
  assert.ok((await submit(app, CONTACT)).status < 300);
  const ids = await publishUntilFull(app.api, disk);
  assertRefused(await submit(app, { ...CONTACT, message: "Another" }), 503);
  assert.equal((await app.keys("temporary", "form_quota")).length, 1);
  app.clock.advance(HOUR);
  await app.service.purgeTick();
  assert.deepEqual(await app.keys("temporary", "form_quota"), []);

  disk.grow(64);
  ids.push((await untilPublished(app.api)).id);
  await app.advance(HOUR);
  assert.deepEqual([...new Set(receiver.bodies.map(({ id }) => id))], ids);
});

Deno.test("a migration or compaction that lacks room says so, and loses nothing", async () => {
  using disk = new SmallDisk(48);
  const { store } = formatOne();
  cpSync(store, disk.folder, { recursive: true });
  {
    using kv = await Deno.openKv(join(disk.folder, "postern.db"));
    await kv.set(["temporary", "probe"], true, { expireIn: 0 });
  }
  disk.fill(MIB);
  const refused = await postern(disk.folder, [], SECRET_KEY);
  assert.deepEqual([refused.code, /^The disk .* too full.*\n$/.test(refused.output)], [1, true]);
  disk.makeRoom();

  await using app = await TestApp.start({ env: { ...disk.env, ...SECRET_KEY } });
  await publishUntilFull(app.api, disk);
  const ids = await feedIds(app.api);
  await app.stop();
  disk.fill();
  const { code, output } = await postern(disk.folder, ["compact"]);
  assert.deepEqual([code, /^The disk .* too full.*\n$/.test(output)], [1, true], output);
  await app.start();
  assert.deepEqual(await feedIds(app.api), ids);
});
