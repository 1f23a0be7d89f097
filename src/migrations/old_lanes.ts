// Webhooks and lanes as format 1 stored them.
import { ulidOf, ulidTime } from "../platform/ids.ts";
import type { Attempt, DeliveryRecord, Member } from "../webhooks/history/delivery.ts";
import type { Webhook } from "../webhooks/webhook.ts";
import type { StoredRecord } from "../webhooks/lanes/store/stored_record.ts";

/** A request was a counter in the webhook, which its lane caught up with. */
type Counters = Record<"resumes" | "moves" | "nudges" | "replays" | "redeliveries", number>;

export interface OldWebhook extends Omit<Webhook, "requests"> {
  requests: Counters;
  skip: string | null;
  replayFrom: number;
  redeliveries: { ticket: number; deliveryId: string }[];
}

export interface OldHalt {
  status: "paused" | "disabled";
  reason: "too_many_failures" | "gone";
  afterResumes: number;
}

type StoredDelivery = [
  id: string,
  eventId: string | null,
  eventType: string | null,
  position: number,
  sequence: number,
  members: Member[] | null,
  status: "pending" | "retrying",
  attempts: Attempt[],
  attemptCount: number,
  expiresAt: number,
];

export type StoredLane = [
  position: number,
  sequence: number,
  lastDeliveryId: string,
  current: StoredDelivery | null,
  queued: Member[],
  streak: string,
  replay: { from: number; through: number } | null,
  failures: number,
  failingSince: number | null,
  retryAt: number | null,
  lastSentAt: number,
  troubled: boolean,
  halt: OldHalt | null,
  unannounced: OldHalt | null,
  missed: number,
  revision: number,
  obeyed: [resumes: number, moves: number, nudges: number, replays: number, redeliveries: number],
  lease: unknown,
  dueAt: number | null,
];

export interface OldLane {
  /** A replay moved it back. */
  cursor: number;
  current: DeliveryRecord | null;
  queued: Member[];
  streak: string;
  replay: { from: number; through: number } | null;
  halt: OldHalt | null;
  unannounced: OldHalt | null;
  obeyed: StoredLane[16];
  /** These mean in format 2 what they meant then. */
  unchanged: Pick<
    Required<StoredRecord>,
    | "sequence"
    | "lastDeliveryId"
    | "failures"
    | "failingSince"
    | "retryAt"
    | "lastSentAt"
    | "troubled"
    | "missed"
    | "dueAt"
  >;
}

export function readLane(stored: StoredLane): OldLane {
  const [
    cursor,
    sequence,
    lastDeliveryId,
    current,
    queued,
    streak,
    replay,
    failures,
    failingSince,
    retryAt,
    lastSentAt,
    troubled,
    halt,
    unannounced,
    missed,
    ,
    obeyed,
    ,
    dueAt,
  ] = stored;
  return {
    cursor,
    current: current && readDelivery(current),
    queued,
    streak,
    replay,
    halt,
    unannounced,
    obeyed,
    unchanged: {
      sequence,
      lastDeliveryId,
      failures,
      failingSince,
      retryAt,
      lastSentAt,
      troubled,
      missed,
      dueAt,
    },
  };
}

function readDelivery(stored: StoredDelivery): DeliveryRecord {
  const [
    id,
    eventId,
    eventType,
    position,
    sequence,
    members,
    status,
    attempts,
    attemptCount,
    expiresAt,
  ] = stored;
  return {
    id,
    createdAt: ulidTime(ulidOf(id)),
    eventId,
    eventType,
    position,
    sequence,
    ...members && { members },
    status,
    attempts,
    attemptCount,
    expiresAt,
  };
}
