import { Buffer } from "node:buffer";
import type { ISql } from "postgres";
import { KIB } from "../../bytes.ts";
import type { Commit, CommitResult, Entry, Range } from "../database.ts";
import type { Key } from "../transaction.ts";
import { decodeKey, decodeValue, encodeKey, encodeValue } from "./encoding.ts";

// Each function here checks and encodes its input, and answers with the query to send or send again.

export type Statement<T> = (sql: ISql) => Promise<T>;

type Row = [key: Buffer, version: string, counter: string | null, value: Buffer | null];

// Deno KV's limits hold here too, so that whatever is stored can be moved to any store.
const MAX_KEY_BYTES = 2 * KIB;
const MAX_VALUE_BYTES = 64 * KIB;
const MAX_COMMIT_BYTES = 800 * KIB;
const MAX_MUTATIONS = 1000;
const MAX_CHECKS = 100;

// Types' numbers in PostgreSQL's catalogue, for arrays that may be empty.
const BOOLEAN_ARRAY = 1000;
const BYTEA_ARRAY = 1001;
const BIGINT_ARRAY = 1016;
const NUMERIC_ARRAY = 1231;

export function readStatement(keys: readonly Key[]): Statement<Entry<unknown>[]> {
  const encoded = keys.map(storedKey);
  return async (sql) => {
    const rows = await sql`SELECT * FROM postern_read(${sql.typed(encoded, BYTEA_ARRAY)})`.values();
    const found = new Map((rows as unknown as Row[]).map((row) => [nameOf(row[0]), row]));
    return keys.map((key, index) => {
      const row = found.get(nameOf(encoded[index]!));
      return row ? toEntry(key, row) : { key, value: null, versionstamp: null };
    });
  };
}

export interface Listing extends Range {
  prefix: Key;
}

/** Answers with the rows of each listing. */
export function listStatement(listings: readonly Listing[]): Statement<Entry<unknown>[][]> {
  const lows = listings.map(({ prefix, from }) => boundOf(prefix, from, 0x00));
  const highs = listings.map(({ prefix, before }) => boundOf(prefix, before, 0xff));
  const limits = listings.map(({ limit }) => String(Math.min(limit, Number.MAX_SAFE_INTEGER)));
  const reversed = listings.map(({ reverse = false }) => reverse);
  return async (sql) => {
    const rows = await sql`SELECT listing::integer, place::integer, key, version, counter, value
      FROM unnest(
        ${sql.typed(lows, BYTEA_ARRAY)}, ${sql.typed(highs, BYTEA_ARRAY)},
        ${sql.typed(limits, BIGINT_ARRAY)}, ${sql.typed(reversed, BOOLEAN_ARRAY)}
      ) WITH ORDINALITY AS l (low, high, most, backwards, listing),
      postern_list(low, high, most, backwards)
        WITH ORDINALITY AS r (key, version, counter, value, place)`.values();
    const lists = listings.map((): Entry<unknown>[] => []);
    for (const [listing, place, ...row] of rows as unknown as [number, number, ...Row][]) {
      lists[listing - 1]![place - 1] = toEntry(decodeKey(row[0]), row);
    }
    return lists;
  };
}

function boundOf(prefix: Key, parts: Key | undefined, otherwise: number): Buffer {
  return parts
    ? encodeKey([...prefix, ...parts])
    : Buffer.concat([encodeKey(prefix), Uint8Array.of(otherwise)]);
}

export function commitStatement({ checks, writes, sums, token }: Commit): Statement<CommitResult> {
  if (token) writes = [...writes, { type: "set", key: token, value: new Uint8Array() }];
  assertAtMost(MAX_CHECKS, checks.length, "Count of checks");
  assertAtMost(MAX_MUTATIONS, writes.length + sums.length, "Count of mutations");
  // One statement cannot write a row twice, so only the last write of each key is kept.
  const last = new Map(writes.map((write) => {
    const key = storedKey(write.key);
    return [nameOf(key), { key, write }];
  }));
  const deleted: Buffer[] = [];
  const written: Buffer[] = [];
  const values: (Buffer | null)[] = [];
  const counters: (string | null)[] = [];
  let bytes = 0;
  for (const { key, write } of last.values()) {
    bytes += key.length;
    if (write.type === "delete") {
      deleted.push(key);
      continue;
    }
    const counter = write.value instanceof Deno.KvU64 ? String(write.value.value) : null;
    const value = counter === null ? storedValue(write.value) : null;
    written.push(key);
    values.push(value);
    counters.push(counter);
    bytes += value?.length ?? 0;
  }
  assertAtMost(MAX_COMMIT_BYTES, bytes, "Commit");
  const checked = checks.map(({ key }) => storedKey(key));
  const expected = checks.map(({ versionstamp }) => versionstamp && versionOf(versionstamp));
  const summed = sums.map(({ key }) => storedKey(key));
  const amounts = sums.map(({ amount }) => String(amount));
  return async (sql) => {
    const [row] = await sql<{ version: string | null }[]>`SELECT postern_commit(
      ${encodeKey(token ?? [])},
      ${sql.typed(checked, BYTEA_ARRAY)}, ${sql.typed(expected, BIGINT_ARRAY)},
      ${sql.typed(deleted, BYTEA_ARRAY)}, ${sql.typed(written, BYTEA_ARRAY)},
      ${sql.typed(values, BYTEA_ARRAY)}, ${sql.typed(counters, NUMERIC_ARRAY)},
      ${sql.typed(summed, BYTEA_ARRAY)}, ${sql.typed(amounts, NUMERIC_ARRAY)}
    ) AS version`;
    return row!.version && versionstampOf(row!.version);
  };
}

function toEntry(key: Key, [, version, counter, value]: Row): Entry<unknown> {
  return {
    key,
    value: value ? decodeValue(value) : new Deno.KvU64(BigInt(counter!)),
    versionstamp: versionstampOf(version),
  };
}

/** Twenty digits, so that it has the form of Deno KV's and sorts as text. */
function versionstampOf(version: string): string {
  return version.padStart(20, "0");
}

/** One that another store gave, as in a page from before a move, matches no row. */
function versionOf(versionstamp: string): string {
  return /^0[0-8]\d{18}$/.test(versionstamp) ? versionstamp : "-1";
}

function nameOf(key: Buffer): string {
  return key.toString("latin1");
}

function storedKey(key: Key): Buffer {
  const bytes = encodeKey(key);
  assertAtMost(MAX_KEY_BYTES, bytes.length, "Key");
  return bytes;
}

function storedValue(value: unknown): Buffer {
  const bytes = encodeValue(value);
  // The byte for its kind does not count.
  assertAtMost(MAX_VALUE_BYTES, bytes.length - 1, "Value");
  return bytes;
}

function assertAtMost(limit: number, amount: number, what: string): void {
  if (amount > limit) throw new TypeError(`${what} too large (max ${limit})`);
}
