import { Buffer } from "node:buffer";
import { free, KIB, toBytes, toText } from "../../platform/bytes.ts";
import { ROW_BYTES } from "../../platform/store/chunks.ts";
import type { Store } from "../../platform/store/store.ts";
import type { Key, Transaction } from "../../platform/store/transaction.ts";
import type { StoredEvent } from "../event.ts";

/**
 * Events that commit together share rows, called segments: a row of its own costs a 1 KiB event
 * four times its size on disk. A segment is filed under its last position. It is UTF-8 text with
 * two lines for each event: its other fields as a JSON array, then its data or a count of chunks.
 */
const SEGMENT_EVENTS = 16;

/** Larger data is kept in chunks, so that reading a page of the log stays cheap. */
export const INLINE_DATA_BYTES = 24 * KIB;

const prefix = (orgId: number): Key => ["event", orgId];

export const segmentKey = ({ orgId, position }: StoredEvent): Key => [...prefix(orgId), position];

/** An event as a segment holds it. */
export interface Encoded {
  event: StoredEvent;
  text: string;
  bytes: number;
}

export function encode(event: StoredEvent): Encoded {
  const { ulid, type, createdAt, apiVersion, object, audience, publishKey, data } = event;
  const { role, profiles, collection, tags } = audience;
  const fields = [
    ulid,
    type,
    createdAt,
    apiVersion,
    object,
    role,
    profiles,
    collection,
    tags,
    publishKey,
  ];
  const text = `${JSON.stringify(fields)}\n${data}\n`;
  return { event, text, bytes: Buffer.byteLength(text) };
}

function decode(orgId: number, last: number, segment: Uint8Array): StoredEvent[] {
  const lines = toText(segment).split("\n");
  const count = (lines.length - 1) / 2;
  return Array.from({ length: count }, (_, index) => {
    const [
      ulid,
      type,
      createdAt,
      apiVersion,
      object,
      role,
      profiles,
      collection,
      tags,
      publishKey,
    ] = JSON.parse(lines[2 * index]!);
    const line = lines[2 * index + 1]!;
    const data = line.startsWith("{") ? line : Number(line);
    const audience = { role, profiles, collection, tags };
    return {
      orgId,
      position: last - count + 1 + index,
      ulid,
      type,
      createdAt,
      apiVersion,
      object,
      audience,
      publishKey,
      data,
    };
  });
}

/** `events` must follow each other in one log. */
export function writeSegments(transaction: Transaction, events: Encoded[]): void {
  let start = 0;
  let size = 0;
  for (const [index, { event, bytes }] of events.entries()) {
    size += bytes;
    const next = events[index + 1];
    if (next && size + next.bytes <= ROW_BYTES && index + 1 - start < SEGMENT_EVENTS) continue;
    transaction.set(
      segmentKey(event),
      toBytes(events.slice(start, index + 1).map(({ text }) => text).join("")),
    );
    [start, size] = [index + 1, 0];
  }
}

/** The segments that hold positions `first` to `last`, as far as they have not been purged. */
export async function readSegments(
  store: Store,
  orgId: number,
  first: number,
  last: number,
): Promise<StoredEvent[][]> {
  const range = { from: [first], before: [last + SEGMENT_EVENTS], limit: last - first + 1 };
  const segments: StoredEvent[][] = [];
  const rows = await store.list<Uint8Array<ArrayBuffer>>(prefix(orgId), range);
  for (const { key, value } of rows) {
    const end = key.at(-1) as number;
    segments.push(decode(orgId, end, value));
    if (end >= last) break;
  }
  for (const { value } of rows) free(value);
  return segments;
}
