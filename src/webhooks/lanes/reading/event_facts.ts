// What a stored event is to one webhook.
import { Buffer } from "node:buffer";
import { crc32 } from "node:zlib";
import type { EventTypes } from "../../../events/catalog/event_type.ts";
import { eventId, expiresAt, type StoredEvent } from "../../../events/event.ts";
import type { LogEntry } from "../../../events/log/entries.ts";
import { ROW_BYTES } from "../../../platform/store/chunks.ts";
import { selects } from "../../selection.ts";
import type { Webhook } from "../../webhook.ts";
import type { EventFacts } from "../state/event.ts";

/** The names and punctuation of a rendered event, with its id, time and numbers. */
const ENVELOPE_BYTES = 240;

/** The webhook and the catalogue, which together decide what an event is to it. */
export interface SelectionContext {
  webhook: Webhook;
  types: EventTypes;
  steadyNow: number;
}

export function factsOf(
  entry: LogEntry,
  { webhook, types, steadyNow }: SelectionContext,
): EventFacts {
  const { position } = entry;
  const expiry = expiresAt(entry);
  const isGone = expiry <= steadyNow;
  if (entry.damaged) {
    const obstacle = isGone ? "expired" : "damaged";
    return { position, id: null, type: null, object: 0, bytes: 0, expiresAt: expiry, obstacle };
  }
  const facts: EventFacts = {
    position,
    id: eventId(entry),
    type: entry.type,
    object: objectHash(entry),
    bytes: bytesOf(entry, webhook),
    expiresAt: expiry,
    obstacle: isGone ? "expired" : selects(webhook, entry, types) ? null : "withheld",
  };
  return entry.erased && facts.obstacle === null
    ? { ...facts, obstacle: "withheld", erased: true }
    : facts;
}

/** A hash of an event's object, in which the id 1001 and the id "1001" are the same. */
export function objectHash({ object }: StoredEvent): number {
  return crc32(object.replaceAll('"', "")) | 0;
}

/** An upper bound on the bytes that the event takes in a request. */
export function bytesOf(
  { type, apiVersion, object, uid, audience: { channels }, data }: StoredEvent,
  { payload }: Pick<Webhook, "payload">,
): number {
  const optional = uid || channels ? JSON.stringify({ uid, channels }) : "";
  const envelope = ENVELOPE_BYTES +
    Buffer.byteLength(type + JSON.stringify(apiVersion) + object + optional);
  if (payload === "thin") return envelope;
  return envelope + (typeof data === "string" ? Buffer.byteLength(data) : data.chunks * ROW_BYTES);
}
