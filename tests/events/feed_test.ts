import assert from "node:assert/strict";
import { join } from "node:path";
import { KIB, MIB } from "../../src/platform/bytes.ts";
import { HOUR, isoTime, SECOND } from "../../src/platform/clock.ts";
import { TestApp } from "../support/app.ts";
import {
  assertCursorExpired,
  assertInvalid,
  card,
  FEED,
  publishMany,
  readFeed,
  readPages,
} from "./helpers.ts";

Deno.test("pages in either order hold exactly the events within types, since and until", async () => {
  await using app = await TestApp.start();
  const start = app.clock.now();
  const stored: { id: string; type: string; second: number }[] = [];
  for (const second of [0, 1, 2]) {
    for (const type of ["card.created", "job.failed", "card.deleted"]) {
      const { id } = await app.api.publish({ type, created_at: "2001-01-01T00:00:00Z" });
      stored.push({ id, type, second });
    }
    app.clock.advance(SECOND);
  }
  for (
    const [from, to] of [[-1, 9], [1, 2], [0, 1], [2, 3], [1, 1], [2, 1], [5, 9], [-9, 0]] as const
  ) {
    for (const [types, limit] of [["*", 3], ["job.*, card.deleted", 2]] as const) {
      const expected = stored.filter(({ second }) => second >= from && second < to)
        .filter(({ type }) => types === "*" || type !== "card.created").map(({ id }) => id);
      const [since, until] = [isoTime(start + from * SECOND), isoTime(start + to * SECOND)];
      const query = { types, limit, since, until };
      assert.deepEqual((await readPages(app.api, query)).flat(), expected);
      const backward = await readPages(app.api, { ...query, order: "desc" });
      assert.deepEqual(backward.flat(), expected.toReversed());
    }
  }
});

Deno.test("an empty page has a cursor that picks up what comes next", async () => {
  await using app = await TestApp.start();
  let { next_cursor: after } = await readFeed(app.api);
  for (const count of [2, 0, 1]) {
    const ids = await publishMany(app.api, count);
    const page = await readFeed(app.api, { after });
    assert.deepEqual([page.ids, page.has_more], [ids, false]);
    after = page.next_cursor;
  }
});

Deno.test("a malformed query is refused by name, and a malformed id is not found", async () => {
  await using app = await TestApp.start();
  const query = { after: "evt_1", since: "today", until: "1", order: "up", limit: "0" };
  for (const [name, value] of Object.entries(query)) {
    assertInvalid(await app.api.get(`${FEED}?${name}=${value}`), name);
  }
  await app.api.publish();
  for (const id of ["1", `evt_${"0".repeat(32)}`, `evt_${"f".repeat(32)}`]) {
    assert.equal((await app.api.get(`${FEED}/${id}`)).status, 404);
  }
  await assertCursorExpired(app.api, "_".repeat(30));
});

Deno.test("a page stops at 4 MiB and the next one goes on from there", async () => {
  await using app = await TestApp.start();
  const ids = [];
  const large = card({ title: "x".repeat(250 * KIB) });
  while (ids.length < 18) ids.push((await app.api.publish(large)).id);
  assert.ok((await app.api.get(FEED)).text.length <= 4 * MIB);
  for (const [order, all] of [["asc", ids], ["desc", ids.toReversed()]] as const) {
    assert.deepEqual(await readPages(app.api, { order }), [all.slice(0, 16), all.slice(16)]);
  }
});

Deno.test("a page stops after scanning 5,000 events, even if it is empty", async () => {
  await using app = await TestApp.start();
  const first = await app.api.publish({ type: "job.failed" });
  await publishMany(app.api, 4999);
  const last = await app.api.publish({ type: "job.completed" });
  const read = (types: string, order: string) => readPages(app.api, { types, order });
  assert.deepEqual(await read("job.completed", "asc"), [[], [last.id]]);
  assert.deepEqual(await read("job.failed", "desc"), [[], [first.id]]);
  assert.deepEqual(
    await read("card.created,job.failed", "desc").then((pages) => pages.flat().length),
    5000,
  );
});

Deno.test("200 publishers at once are all accepted, and a polling reader sees each event once", async () => {
  await using app = await TestApp.start();
  let page = await readFeed(app.api);
  let publishing = true;
  const publishers = Promise.all(Array.from({ length: 200 }, async () => {
    return [(await app.api.publish()).id, (await app.api.publish()).id];
  })).finally(() => publishing = false);
  const poll = async () => {
    const seen: string[] = [];
    for (let more = true; more;) {
      const wasPublishing = publishing;
      page = await readFeed(app.api, { after: page.next_cursor, limit: 37 });
      seen.push(...page.ids);
      more = wasPublishing || page.has_more;
    }
    return seen;
  };
  const [published, seen] = await Promise.all([publishers, poll()]);
  assert.equal(new Set(seen).size, 400);
  assert.deepEqual(seen, published.flat().sort());
});

Deno.test("a cursor from after a backup is gone once that backup is restored", async () => {
  await using app = await TestApp.start();
  await app.api.publish();
  const { next_cursor: kept } = await readFeed(app.api);
  const backup = join(app.folder, "backup");
  const copyStore = async (from: string, to: string) => {
    await app.stop();
    const files = (folder: string) =>
      [...Deno.readDirSync(folder)].map(({ name }) => name).filter((n) =>
        n.startsWith("postern.db")
      );
    for (const name of files(to)) Deno.removeSync(join(to, name));
    for (const name of files(from)) Deno.copyFileSync(join(from, name), join(to, name));
    await app.start();
  };
  Deno.mkdirSync(backup);
  await copyStore(app.folder, backup);
  await publishMany(app.api, 2);
  const { next_cursor: lost } = await readFeed(app.api);
  await copyStore(backup, app.folder);

  const ids = [];
  // The new log falls short of the lost cursor's position, then reaches it, then passes it.
  for (const count of [0, 2, 1]) {
    ids.push(...await publishMany(app.api, count));
    for (const order of ["asc", "desc"]) await assertCursorExpired(app.api, lost, order);
  }
  assert.deepEqual((await readFeed(app.api, { after: kept })).ids, ids);
});

Deno.test("time stored does not fall when the clock steps back, even over a restart", async () => {
  await using app = await TestApp.start();
  const start = app.clock.now();
  const ids = await publishMany(app.api, 1);
  const { next_cursor: after } = await readFeed(app.api);
  app.clock.set(start - HOUR);
  ids.push(...await publishMany(app.api, 1));
  await app.restart();
  ids.push(...await publishMany(app.api, 1));
  assert.deepEqual((await readFeed(app.api, { after })).ids, ids.slice(1));
  assert.deepEqual((await readFeed(app.api, { since: isoTime(start) })).ids, ids);
  assert.deepEqual((await readFeed(app.api, { until: isoTime(start) })).ids, []);
  for (const id of ids) assert.equal((await app.api.ok("GET", `${FEED}/${id}`)).id, id);
});
