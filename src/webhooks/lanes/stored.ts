import type { Lease } from "../../platform/store/lease.ts";
import type { Entry, Store } from "../../platform/store/store.ts";
import type { Delivery } from "../delivery.ts";
import { laneKey, type Requests, type Webhook, webhookKey, type WebhookRef } from "../webhook.ts";
import type { LaneState } from "./state.ts";

/**
 * A lane is written for every delivery, so it is stored without its field names, which would take
 * half of the kilobyte that SQLite keeps within a page. The orders below are the stored format.
 */
export type StoredLane = unknown[];

/** With the rest of a busy lane, a streak of this length still fits that kilobyte. */
export const RECENT_LENGTH = 520;

interface Part {
  write(value: unknown): unknown;
  read(stored: unknown): unknown;
}

/** Stores an object as the list of its fields, in the order given, and null as null. */
function layout<T>(fields: Record<keyof T, Part>): Part {
  const order = Object.entries<Part>(fields);
  return {
    write: (value: Record<string, unknown> | null) =>
      value && order.map(([name, part]) => part.write(value[name])),
    read: (stored: unknown[] | null) =>
      stored &&
      Object.fromEntries(order.map(([name, part], index) => [name, part.read(stored[index])])),
  };
}

const AS_IS: Part = { write: (value) => value, read: (stored) => stored };
/** A list cannot hold `undefined` through a backup. */
const OPTIONAL: Part = { write: (value) => value ?? null, read: (stored) => stored ?? undefined };

const LANE = layout<LaneState>({
  position: AS_IS,
  sequence: AS_IS,
  lastDeliveryId: AS_IS,
  current: layout<Delivery>({
    id: AS_IS,
    eventId: AS_IS,
    eventType: AS_IS,
    position: AS_IS,
    sequence: AS_IS,
    members: OPTIONAL,
    status: AS_IS,
    attempts: AS_IS,
    attemptCount: AS_IS,
    expiresAt: AS_IS,
  }),
  queued: AS_IS,
  recent: AS_IS,
  replay: AS_IS,
  failures: AS_IS,
  failingSince: AS_IS,
  retryAt: AS_IS,
  lastSentAt: AS_IS,
  troubled: AS_IS,
  halt: AS_IS,
  unannounced: AS_IS,
  missed: AS_IS,
  revision: AS_IS,
  obeyed: layout<Requests>({
    resumes: AS_IS,
    moves: AS_IS,
    nudges: AS_IS,
    replays: AS_IS,
    redeliveries: AS_IS,
  }),
  lease: layout<Lease>({ holder: AS_IS, until: AS_IS }),
  dueAt: AS_IS,
  runExpiresAt: AS_IS,
});

export const toStored = (lane: LaneState): StoredLane => LANE.write(lane) as StoredLane;
export const fromStored = (stored: StoredLane): LaneState => LANE.read(stored) as LaneState;

export interface Snapshot {
  webhook: Entry<Webhook>;
  lane: Entry<LaneState>;
}

/** A webhook and its lane as they were at one moment. Null once it is deleted. */
export async function readSnapshot(store: Store, ref: WebhookRef): Promise<Snapshot | null> {
  const [webhook, lane] = await store
    .getPair<Webhook, StoredLane>(webhookKey(...ref), laneKey(...ref));
  if (webhook.value === null || lane.value === null) return null;
  return { webhook: webhook as Entry<Webhook>, lane: { ...lane, value: fromStored(lane.value) } };
}
