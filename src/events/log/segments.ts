import { Buffer } from "node:buffer";
import { crc32 } from "node:zlib";
import { free, KIB, toBytes, toText } from "../../platform/bytes.ts";
import type { OrgId } from "../../platform/ids.ts";
import { ROW_BYTES } from "../../platform/store/chunks.ts";
import type { Store } from "../../platform/store/store.ts";
import type { Key, Transaction, Version } from "../../platform/store/transaction.ts";
import type { StoredEvent } from "../event.ts";

/**
 * Events that commit together share rows, called segments: a row of its own costs a 1 KiB event
 * four times its size on disk. A segment is filed under its last position. It is UTF-8 text with a
 * line for each event: a checksum of the rest, its fields as a JSON array, a tab, and its data.
 */
const SEGMENT_EVENTS = 16;
const CHECKSUM_DIGITS = 8;
const NEWLINE = 0x0a;
/** Stands for a line feed in verbatim data. JSON never holds this character unescaped. */
const STORED_NEWLINE = "\x1e";

/** Larger data is kept in chunks, so that reading a page of the log stays cheap. */
export const INLINE_DATA_BYTES = 24 * KIB;

export const SEGMENTS_PREFIX: Key = ["event"];

export const segmentKey = (orgId: OrgId, last: number): Key => [...SEGMENTS_PREFIX, orgId, last];

/** An event as a segment holds it. */
export interface Encoded {
  event: StoredEvent;
  text: string;
  bytes: number;
}

export interface Segment {
  row: Version;
  last: number;
  /** Without any whose line is damaged. */
  events: StoredEvent[];
}

export function encode(event: StoredEvent): Encoded {
  const { position, ulid, offset = 0, type, createdAt, apiVersion, object, data } = event;
  const { role, profiles, collection, tags, channels, exempt } = event.audience;
  const { uid, verbatim, erased } = event;
  const fields = JSON.stringify([
    [position, ulid, offset],
    [type, createdAt, apiVersion, object],
    [role, profiles, collection, tags],
    event.publishKey,
    typeof data === "string" ? null : data,
    ...uid || channels || verbatim || erased || exempt
      ? [{ uid, channels, verbatim, erased, exempt }]
      : [],
  ]);
  const inline = typeof data === "string" ? data : "";
  const line = `${fields}\t${verbatim ? inline.replaceAll("\n", STORED_NEWLINE) : inline}`;
  const text = `${crc32(line).toString(16).padStart(CHECKSUM_DIGITS, "0")}${line}\n`;
  return { event, text, bytes: CHECKSUM_DIGITS + Buffer.byteLength(line) + 1 };
}

function decode(orgId: OrgId, bytes: Uint8Array): StoredEvent | null {
  if (bytes.length <= CHECKSUM_DIGITS) return null;
  const line = toText(bytes);
  const checksum = parseInt(line.slice(0, CHECKSUM_DIGITS), 16);
  if (checksum !== crc32(bytes.subarray(CHECKSUM_DIGITS))) return null;
  const tab = line.indexOf("\t");
  const [
    [position, ulid, offset],
    [type, createdAt, apiVersion, object],
    [role, profiles, collection, tags],
    publishKey,
    chunked,
    optional,
  ] = JSON.parse(line.slice(CHECKSUM_DIGITS, tab));
  const inline = line.slice(tab + 1);
  const event: StoredEvent = {
    orgId,
    position,
    ulid,
    offset,
    type,
    createdAt,
    apiVersion,
    object,
    audience: { role, profiles, collection, tags },
    publishKey,
    data: chunked ?? (optional?.verbatim ? inline.replaceAll(STORED_NEWLINE, "\n") : inline),
  };
  if (optional?.uid) event.uid = optional.uid;
  if (optional?.channels) event.audience.channels = optional.channels;
  if (optional?.exempt) event.audience.exempt = true;
  if (optional?.verbatim) event.verbatim = true;
  if (optional?.erased) event.erased = true;
  return event;
}

function eventsIn(orgId: OrgId, row: Uint8Array): StoredEvent[] {
  const events: StoredEvent[] = [];
  for (let start = 0, end; start < row.length; start = end + 1) {
    end = row.indexOf(NEWLINE, start);
    if (end === -1) end = row.length;
    const event = decode(orgId, row.subarray(start, end));
    if (event) events.push(event);
  }
  return events;
}

export function toRow(events: Encoded[]): Uint8Array {
  return toBytes(events.map(({ text }) => text).join(""));
}

/** `events` must follow each other in one log. */
export function writeSegments(transaction: Transaction, events: Encoded[]): void {
  let start = 0;
  let size = 0;
  for (const [index, { event, bytes }] of events.entries()) {
    size += bytes;
    const next = events[index + 1];
    if (next && size + next.bytes <= ROW_BYTES && index + 1 - start < SEGMENT_EVENTS) continue;
    transaction.set(segmentKey(event.orgId, event.position), toRow(events.slice(start, index + 1)));
    [start, size] = [index + 1, 0];
  }
}

/** The segments that hold positions `first` to `last`, as far as they have not been purged. */
export function readSegments(
  store: Store,
  orgId: OrgId,
  first: number,
  last: number,
): Promise<Segment[]> {
  return listSegments(store, orgId, first, last, last + SEGMENT_EVENTS);
}

/** The first segment that ends at `position` or later, however far on that is. */
export async function segmentFrom(
  store: Store,
  orgId: OrgId,
  position: number,
): Promise<Segment | undefined> {
  return (await listSegments(store, orgId, position, position, Infinity))[0];
}

async function listSegments(
  store: Store,
  orgId: OrgId,
  first: number,
  last: number,
  before: number,
): Promise<Segment[]> {
  const range = { from: [first], before: [before], limit: last - first + 1 };
  const rows = await store.list([...SEGMENTS_PREFIX, orgId], range);
  const segments: Segment[] = [];
  for (const { key, versionstamp, value } of rows) {
    const isBytes = value instanceof Uint8Array;
    if ((segments.at(-1)?.last ?? 0) < last) {
      const events = isBytes ? eventsIn(orgId, value) : [];
      segments.push({ row: { key, versionstamp }, last: key.at(-1) as number, events });
    }
    if (isBytes) free(value as Uint8Array<ArrayBuffer>);
  }
  return segments;
}
