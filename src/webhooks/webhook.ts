import type { Reader } from "../access/grants.ts";
import type { Sealed, Sealer } from "../platform/sealing.ts";
import { DueIndex } from "../platform/store/due_index.ts";
import type { Key, Transaction } from "../platform/store/transaction.ts";
import type { CustomHeaders } from "./custom_headers.ts";
import type { Secret } from "./signing.ts";

export const STATUSES = ["active", "paused", "disabled"] as const;
export type Status = typeof STATUSES[number];

/** Sealed as a whole, because a URL can be a secret too. */
export interface Endpoint {
  url: string;
  /** Newest first. */
  secrets: Secret[];
  headers: CustomHeaders;
}

/** Which events a webhook gets. */
export interface Selection {
  events: string[];
  filter: { collections: string[]; tags: string[] };
  access: Reader;
}

/**
 * What its owner has asked of a webhook. Only the API writes this record, and only the lane writes
 * the lane's, so a busy lane never makes a change wait. A one-off request is a counter that goes
 * up here, and that the lane catches up with.
 */
export interface Webhook extends Selection {
  id: string;
  orgId: number;
  description: string;
  payload: "full" | "thin";
  batchSize: number;
  maxPerSecond: number | null;
  endpoint: Sealed<Endpoint>;
  status: Status;
  createdAt: number;
  revision: number;
  requests: Requests;
  /** The delivery to give up on, if it still blocks the line. */
  skip: string | null;
  /** The position that the latest replay goes back to. */
  replayFrom: number;
  /** Those with a ticket above the lane's count are still owed. */
  redeliveries: { ticket: number; deliveryId: string }[];
}

export interface Requests {
  resumes: number;
  /** Changes of URL. */
  moves: number;
  /** Requests to retry now. */
  nudges: number;
  replays: number;
  redeliveries: number;
}

export const NO_REQUESTS: Requests = {
  resumes: 0,
  moves: 0,
  nudges: 0,
  replays: 0,
  redeliveries: 0,
};

/** One row for each organisation that has ever had a webhook. */
export const COUNTS_PREFIX: Key = ["webhook_count"];
export const webhooksPrefix = (orgId: number): Key => ["webhook", orgId];
export const webhookKey = (orgId: number, id: string): Key => ["webhook", orgId, id];
export const lanesPrefix = (orgId: number): Key => ["lane", orgId];
export const laneKey = (orgId: number, id: string): Key => ["lane", orgId, id];

/** Webhooks that are failing, stopped or far behind, so that alerts need look at no others. */
export const TROUBLED_PREFIX: Key = ["webhook_troubled"];

export type WebhookRef = [orgId: number, webhookId: string];

/** Lanes by when they next need a worker: for a retry, or because a lease runs out. */
export const laneAgenda = new DueIndex<WebhookRef>("lane_due");

/** Where a changed webhook stands in the agenda until its lane has seen the change. */
export const AT_ONCE = 0;

/** Writes the next revision, with a wake-up for the lane that survives a crash. */
export function saveWebhook(transaction: Transaction, webhook: Webhook): Webhook {
  const { orgId, id } = webhook;
  const saved = { ...webhook, revision: webhook.revision + 1 };
  transaction.set(webhookKey(orgId, id), saved);
  laneAgenda.add(transaction, AT_ONCE, [orgId, id]);
  return saved;
}

export function withRequest(webhook: Webhook, request: keyof Requests): Webhook {
  return {
    ...webhook,
    requests: { ...webhook.requests, [request]: webhook.requests[request] + 1 },
  };
}

/** A lane sends thousands of times from one reading of its webhook. */
const opened = new WeakMap<Sealed<Endpoint>, Endpoint>();

export function openEndpoint(sealer: Sealer, { id, endpoint }: Webhook): Endpoint {
  if (!opened.has(endpoint)) opened.set(endpoint, sealer.openJson(endpoint, id));
  return opened.get(endpoint)!;
}
