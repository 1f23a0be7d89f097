import { dirname } from "node:path";
import { DatabaseSync, type SQLInputValue } from "node:sqlite";
import { setImmediate } from "node:timers/promises";
import { free, MIB } from "../bytes.ts";
import { orMissing, syncFolder } from "../data_folder.ts";

// What Deno KV offers no call for is done here, on the SQLite file beneath an embedded store.

/** This lets a database give its free pages back without a second copy. It must precede any table. */
const SHRINKABLE = "PRAGMA auto_vacuum = INCREMENTAL";

const PAGES_AT_ONCE = 256;

const unfinishedCopy = (path: string): string => `${path}.compacting`;

async function withDatabase<T>(
  path: string,
  use: (database: DatabaseSync) => T | Promise<T>,
): Promise<T> {
  const database = new DatabaseSync(path);
  try {
    return await use(database);
  } finally {
    database.close();
  }
}

/**
 * Makes an empty store. Deno KV creates its tables, and the compaction lays them out anew. The file
 * gets its name last, so a kill or a full disk cannot leave it in use with Deno's layout.
 */
export async function createDatabase(path: string): Promise<void> {
  const draft = `${path}.new`;
  await removeDatabase(draft);
  try {
    await createFile(draft);
    (await Deno.openKv(draft)).close();
    await compactDatabase(draft);
    // The log of a lost database must never be applied to this one.
    await removeDatabase(path);
    await Deno.rename(draft, path);
    await syncFolder(dirname(path));
  } finally {
    await removeDatabase(draft);
  }
}

/** Only its owner can read it. SQLite gives its log the same mode. */
async function createFile(path: string): Promise<void> {
  await Deno.writeFile(path, new Uint8Array(), { mode: 0o600 });
  await withDatabase(path, (database) => database.exec(SHRINKABLE));
}

/**
 * Replaces the database with a copy of its rows, which leaves out every deleted byte in its free
 * pages and its log. A kill leaves either the old file or the new one. Nothing else may have the
 * database open.
 */
export async function compactDatabase(path: string): Promise<void> {
  const copy = unfinishedCopy(path);
  await removeUnfinishedCopy(path);
  try {
    await withDatabase(path, async (source) => {
      // This empties and deletes the log, which must never be applied to the new file.
      source.exec("PRAGMA journal_mode = DELETE");
      await createFile(copy);
      await withDatabase(copy, (target) => copyTables(source, target));
    });
    await keepOwner(path, copy);
    await Deno.rename(copy, path);
    await syncFolder(dirname(path));
  } finally {
    await removeUnfinishedCopy(path);
  }
}

/** Deletes what a killed compaction left behind. */
export function removeUnfinishedCopy(path: string): Promise<void> {
  return removeDatabase(unfinishedCopy(path));
}

async function removeDatabase(path: string): Promise<void> {
  for (const ending of ["-journal", "-wal", "-shm", ""]) {
    await orMissing(Deno.remove(path + ending));
  }
}

/** Deno allows `VACUUM` only to a program that has every permission. */
function copyTables(source: DatabaseSync, target: DatabaseSync): void {
  const schema = source
    .prepare("SELECT type, name, sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY type DESC")
    .all() as { type: string; name: string; sql: string }[];
  target.exec("BEGIN");
  for (const { sql } of schema) target.exec(forLargeRows(sql));
  for (const { name } of schema.filter(({ type }) => type === "table")) {
    const columns = source.prepare(`PRAGMA table_info("${name}")`).all();
    const insert = target.prepare(`INSERT INTO "${name}" VALUES (${columns.map(() => "?")})`);
    const select = source.prepare(`SELECT * FROM "${name}"`);
    select.setReadBigInts(true);
    for (const row of select.iterate()) {
      const values = Object.values(row as Record<string, SQLInputValue>);
      insert.run(...values);
      for (const value of values) {
        if (value instanceof Uint8Array) free(value as Uint8Array<ArrayBuffer>);
      }
    }
  }
  target.exec("COMMIT");
  target.exec("PRAGMA journal_mode = WAL");
}

/**
 * Changes how SQLite keeps Deno KV's rows, and nothing that a statement can see.
 *
 * A table without rowids holds its values in the tree of its keys, so each lookup reads the large
 * rows that it passes, and each insert moves its neighbours. With rowids, new rows go at the end.
 * The index of expiry times would list every row, although none of Postern's has such a time.
 */
function forLargeRows(definition: string): string {
  return definition
    .replace(/^(create table kv \(.*\)) without rowid$/is, "$1")
    .replace(/^create index \w+ on kv \(expiration_ms\)$/i, "$& where expiration_ms >= 0");
}

/** A compaction that root runs must leave a file that the server's user can open. */
async function keepOwner(path: string, copy: string): Promise<void> {
  const [original, made] = await Promise.all([Deno.stat(path), Deno.stat(copy)]);
  if (made.uid === 0 && original.uid !== 0) await Deno.chown(copy, original.uid, original.gid);
}

/** Whether the database or its log holds room that it does not use. */
export async function canShrink(path: string): Promise<boolean> {
  if ((await orMissing(Deno.stat(`${path}-wal`)))?.size) return true;
  return await withDatabase(path, (database) => freePages(database) > 0);
}

/** Gives as much unused room as it can back to the file system, while the store stays open. */
export function shrinkDatabase(path: string): Promise<void> {
  return withDatabase(path, async (database) => {
    try {
      for (let left = Infinity;;) {
        database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
        const free = freePages(database);
        if (free === 0 || free >= left) return;
        left = free;
        database.exec(`PRAGMA incremental_vacuum(${PAGES_AT_ONCE})`);
        await setImmediate();
      }
    } catch (error) {
      // Each round is whole, so the next call carries on from here.
      if (!mayBeDiskFull(error) && !/is locked/.test(causeOf(error))) throw error;
    }
  });
}

function freePages(database: DatabaseSync): number {
  return Number(database.prepare("PRAGMA freelist_count").get()!.freelist_count);
}

/** Whether Deno KV has rows that it will delete by itself. It ends the process if it cannot. */
export function hasSelfExpiringRows(path: string): Promise<boolean> {
  return withDatabase(
    path,
    (database) =>
      database.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'kv'").get() !== undefined &&
      database.prepare("SELECT 1 FROM kv WHERE expiration_ms >= 0").get() !== undefined,
  );
}

/** The bytes that the database and its log take up. */
export async function databaseSize(path: string): Promise<number> {
  const sizeOf = async (file: string): Promise<number> =>
    (await orMissing(Deno.stat(file)))?.size ?? 0;
  return await sizeOf(path) + await sizeOf(`${path}-wal`);
}

export function inMebibytes(bytes: number): string {
  return `${(bytes / MIB).toFixed(1)} MiB`;
}

/** Whether SQLite, or a call to the file system, failed for lack of room. */
export function isDiskFull(error: unknown): boolean {
  return /disk is full|No space left|quota exceeded|not enough space/i.test(causeOf(error));
}

/**
 * A lack of room can also show in two other ways. SQLite reports a full quota as an I/O error. And when it rolls
 * a large commit back half way, Deno KV reports only that nothing is left to commit.
 */
export function mayBeDiskFull(error: unknown): boolean {
  return isDiskFull(error) || /disk I\/O error|no transaction is active/.test(causeOf(error));
}

/** Whether SQLite has found that the file is not as it wrote it. */
export function isDamage(error: unknown): boolean {
  return /disk image is malformed|file is not a database|malformed database/.test(causeOf(error));
}

function causeOf(error: unknown): string {
  return String(error instanceof Error ? error.cause ?? error : error);
}
