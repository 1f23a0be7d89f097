import { z } from "zod";
import { DAY, isoTime } from "../platform/clock.ts";
import { timestamp } from "../platform/http/validation.ts";
import { type Ulid, ulidTime } from "../platform/ids.ts";
import type { Audience } from "./visibility.ts";

export const RETENTION = 30 * DAY;
export const DEFAULT_API_VERSION = "1.60.0";

/** All of an event that is sent out, apart from its data. */
export interface Envelope {
  /** Grows along the log, and carries the time at which the event was stored. */
  ulid: Ulid;
  orgId: number;
  type: string;
  /** Null stands for the time stored. */
  createdAt: string | null;
  apiVersion: string;
  /** JSON text, as is `data`, so that numbers keep their digits. */
  object: string;
}

/** An event that has passed its checks and has no place in the log yet. */
export interface Draft extends Omit<Envelope, "ulid" | "orgId"> {
  audience: Audience;
  data: string;
}

export interface StoredEvent extends Envelope {
  position: number;
  audience: Audience;
  /** Its JSON, or the number of chunks that hold it. */
  data: string | number;
  /** The hash of the idempotency key whose row goes when this event does. */
  publishKey: string | null;
}

export const eventView = z.object({
  id: z.string().regex(/^evt_[0-9a-f]{32}$/),
  type: z.string(),
  created_at: timestamp,
  org_id: z.int(),
  api_version: z.string(),
  object: z.object({ type: z.string(), id: z.union([z.string(), z.number()]) }),
  data: z.record(z.string(), z.unknown()),
}).meta({ id: "Event" });

export function eventId({ ulid }: Pick<Envelope, "ulid">): string {
  return `evt_${ulid}`;
}

export function expiresAt({ ulid }: Pick<Envelope, "ulid">): number {
  return ulidTime(ulid) + RETENTION;
}

/** The event's JSON. Null `data` leaves that field out, and `extra` adds those of a delivery. */
export function renderEvent(event: Envelope, data: string | null, extra?: object): string {
  const fields = JSON.stringify({
    id: eventId(event),
    type: event.type,
    created_at: event.createdAt ?? isoTime(ulidTime(event.ulid)),
    org_id: event.orgId,
    api_version: event.apiVersion,
    ...extra,
  });
  return `${fields.slice(0, -1)},"object":${event.object}${
    data === null ? "" : `,"data":${data}`
  }}`;
}

/** A JSON object that has the rendered events as its first member, followed by `rest`. */
export function renderList(name: string, events: string[], rest: object = {}): string {
  const tail = JSON.stringify(rest).slice(1);
  return `{"${name}":[${events.join(",")}]${tail === "}" ? "" : ","}${tail}`;
}
