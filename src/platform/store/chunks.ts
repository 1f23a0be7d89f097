import { concatBytes, KIB } from "../bytes.ts";
import type { Store } from "./store.ts";
import type { Key, Transaction } from "./transaction.ts";

/** Bytes kept inside their record, or the number of rows that they were split into. */
export type Chunked = Uint8Array | number;

// A value holds 64 KiB, and the record needs room for its other fields.
const INLINE_BYTES = 24 * KIB;

/** The size to aim for in rows that are many. It fills two of SQLite's overflow pages. */
export const ROW_BYTES = 9000;

function chunkKeys(owner: Key, chunked: Chunked): Key[] {
  if (typeof chunked !== "number") return [];
  return Array.from({ length: chunked }, (_, index) => ["chunk", ...owner, index]);
}

/** Answers with what to keep in the record at `owner`, which must be in the same transaction. */
export function writeChunks(transaction: Transaction, owner: Key, bytes: Uint8Array): Chunked {
  return bytes.length <= INLINE_BYTES ? bytes : writeRows(transaction, owner, bytes);
}

/** Like `writeChunks`, for bytes that should stay out of their record however few they are. */
export function writeRows(transaction: Transaction, owner: Key, bytes: Uint8Array): number {
  const count = Math.ceil(bytes.length / ROW_BYTES);
  chunkKeys(owner, count).forEach((key, index) => {
    transaction.set(key, bytes.slice(index * ROW_BYTES, (index + 1) * ROW_BYTES));
  });
  return count;
}

/**
 * Null when the chunks were deleted after their record was read. They are not read at one moment,
 * so new bytes need a new `owner`.
 */
export async function readChunks(
  store: Store,
  owner: Key,
  chunked: Chunked,
): Promise<Uint8Array | null> {
  if (typeof chunked !== "number") return chunked;
  const entries = await store.getMany<Uint8Array>(chunkKeys(owner, chunked));
  const chunks = entries.map(({ value }) => value);
  return chunks.every((chunk) => chunk !== null) ? concatBytes(chunks) : null;
}

export function deleteChunks(transaction: Transaction, owner: Key, chunked: Chunked): void {
  for (const key of chunkKeys(owner, chunked)) transaction.delete(key);
}

/** For an owner whose record is damaged, so that the number of its chunks is not known. */
export async function deleteStrayChunks(
  store: Store,
  transaction: Transaction,
  owner: Key,
): Promise<void> {
  for await (const { key } of store.scan(["chunk", ...owner])) transaction.delete(key);
}
