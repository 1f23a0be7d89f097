import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { MIB } from "../../src/platform/bytes.ts";
import { DAY, systemClock } from "../../src/platform/clock.ts";
import { createDatabase } from "../../src/platform/store/database_file.ts";
import { compactStorage, openStorageForCommand } from "../../src/platform/store/storage.ts";
import { cardEvent } from "../support/api.ts";
import { TestApp } from "../support/app.ts";
import { eventually } from "../support/eventually.ts";
import { namesIn, postern, SECRET_KEY, startCommand, workplace } from "./support.ts";

const databaseIn = (folder: string) => join(folder, "postern.db");
const settingsFor = (folder: string) => ({ kind: "embedded", folder, secretKey: null } as const);

async function everyRow(folder: string) {
  using kv = await Deno.openKv(databaseIn(folder));
  return await Array.fromAsync(kv.list({ prefix: [] }, { batchSize: 500 }));
}

function publishMany(app: TestApp, text: string) {
  const events = Array(100).fill(cardEvent({ data: { card: { id: "c1", text } } }));
  return app.api.ok("POST", "/v1/events/batch", { events });
}

Deno.test("compact gives the space back, and leaves no expired event in the folder", async () => {
  using place = workplace();
  await using app = await TestApp.start({ env: { POSTERN_DATA: place.path } });
  for (let times = 0; times < 5; times++) await publishMany(app, "expired words ".repeat(300));
  await app.advance(31 * DAY);
  const { id } = await app.api.publish();
  await app.service.purgeTick();
  await app.stop();
  const isReadable = () => Object.values(place.contents()).join().includes("expired words");
  const size = () => Deno.statSync(databaseIn(place.path)).size;
  assert.deepEqual([isReadable(), size() > 2 * MIB], [true, true]);
  const rows = await everyRow(place.path);

  const { code, output } = await postern(place.path, ["compact"]);
  assert.deepEqual([code, /from [2-9]\.\d MiB to 0\.\d MiB/.test(output)], [0, true], output);
  assert.deepEqual([isReadable(), size() < MIB / 4], [false, true]);
  assert.equal(Deno.statSync(databaseIn(place.path)).mode! & 0o777, 0o600);
  assert.deepEqual(await everyRow(place.path), rows);

  await app.start();
  const later = await app.api.publish();
  const { data } = await app.api.ok("GET", "/v1/webhook-events");
  assert.deepEqual(data.map((event: { id: string }) => event.id), [id, later.id]);
  const newest = rows.map(({ versionstamp }) => versionstamp).sort().at(-1)!;
  assert.ok((await app.kv.set(["new"], 0)).versionstamp > newest);
});

Deno.test("compact keeps what only the log of a killed server holds, and survives kills", async () => {
  using place = workplace();
  await using server = startCommand(place.path, []);
  const { api } = await server.ready();
  const events = Array(100).fill(
    cardEvent({ data: { card: { id: "c1", text: "x".repeat(4000) } } }),
  );
  for (let times = 0; times < 60; times++) await api.ok("POST", "/v1/events/batch", { events });
  const { id } = await api.publish();
  await server.stop("SIGKILL");
  assert.ok(Deno.statSync(`${databaseIn(place.path)}-wal`).size > 0);

  const copy = `${databaseIn(place.path)}.compacting`;
  await using compacting = startCommand(place.path, ["compact"]);
  await eventually(() => existsSync(copy), 120_000);
  await compacting.stop("SIGKILL");

  await using restarted = startCommand(place.path, []);
  const again = new URL(`/v1/webhook-events/${id}`, (await restarted.ready()).url);
  const response = await fetch(again, { headers: api.headers });
  assert.equal((await response.json()).id, id);
  assert.deepEqual(namesIn(place.path).filter((name) => name.includes("compacting")), []);
  await restarted.stop("SIGKILL");

  assert.equal((await postern(place.path, ["compact"])).code, 0);
  const head = (await everyRow(place.path)).find(({ key }) => key[0] === "log_head")!;
  assert.equal((head.value as { position: number }).position, 6001);
});

Deno.test("compact refuses a folder that is in use or has no store, and a remote store", async () => {
  await using app = await TestApp.start();
  const settings = settingsFor(app.folder);
  await assert.rejects(compactStorage(settings), /Another Postern/);
  await app.stop();
  const visit = await openStorageForCommand(settings, { clock: systemClock, openKv: Deno.openKv });
  await assert.rejects(compactStorage(settings), /such as a backup/).finally(visit.close);

  using place = workplace();
  await assert.rejects(compactStorage(settingsFor(place.path)), /no store here/);
  const remote = { ...SECRET_KEY, POSTERN_KV_URL: app.url, DENO_KV_ACCESS_TOKEN: "a-token" };
  const { code, output } = await postern(place.path, ["compact"], remote);
  assert.deepEqual([code, /remote/.test(output), existsSync(place.path)], [1, true, false]);
});

/** How SQLite would run two of Deno KV's statements, and how many rows the expiry index lists. */
function layoutOf(folder: string) {
  using database = new DatabaseSync(databaseIn(folder));
  const plan = (sql: string) => database.prepare(`EXPLAIN QUERY PLAN ${sql}`).get()!.detail;
  return {
    range: plan("select v from kv where k >= x'01' and k < x'02' order by k"),
    expiry: plan("delete from kv where expiration_ms >= 0 and expiration_ms <= 1"),
    isPartial: database.prepare("PRAGMA index_list(kv)").all().some(({ partial }) => partial),
  };
}

Deno.test("a new store, and one that is compacted, keep values out of the tree of keys", async () => {
  await using app = await TestApp.start();
  using place = workplace();
  Deno.mkdirSync(place.path);
  {
    using kv = await Deno.openKv(databaseIn(place.path));
    await kv.set(["kept"], 1);
    await kv.set(["expired"], 2, { expireIn: DAY });
  }
  assert.match(String(layoutOf(place.path).range), /PRIMARY KEY/);
  await compactStorage(settingsFor(place.path));
  for (const folder of [app.folder, place.path]) {
    const { range, expiry, isPartial } = layoutOf(folder);
    assert.match(String(range), /USING INDEX \w+ \(k>\? AND k<\?\)/);
    assert.match(String(expiry), /INDEX kv_expiration_ms_idx/);
    assert.ok(isPartial);
  }

  {
    using database = new DatabaseSync(databaseIn(place.path));
    database.exec("UPDATE kv SET expiration_ms = 1 WHERE expiration_ms >= 0");
  }
  assert.deepEqual((await everyRow(place.path)).map(({ key }) => key), [["kept"]]);
});

Deno.test("a new database takes nothing from the log of a lost one, or from a killed start", async () => {
  using lost = workplace();
  using place = workplace();
  for (const { path } of [lost, place]) Deno.mkdirSync(path);
  const path = databaseIn(place.path);
  {
    using kv = await Deno.openKv(databaseIn(lost.path));
    await kv.set(["lost"], 1);
    for (const name of [path, `${path}.new`]) {
      Deno.copyFileSync(`${databaseIn(lost.path)}-wal`, `${name}-wal`);
    }
  }
  await createDatabase(path);
  assert.deepEqual([...Deno.readDirSync(place.path)].map(({ name }) => name), ["postern.db"]);
  assert.deepEqual(await everyRow(place.path), []);
});
