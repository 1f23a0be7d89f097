import type { Reader } from "../access/grants.ts";
import { DAY } from "../platform/clock.ts";
import type { DeliveryId, OrgId, WebhookId } from "../platform/ids.ts";
import type { Sealer } from "../platform/keys/sealer.ts";
import type { CustomHeaders } from "../platform/outbound/custom_headers.ts";
import type { Sealed } from "../platform/sealing.ts";

export const STATUSES = ["active", "paused", "disabled"] as const;
export type Status = typeof STATUSES[number];

export const ORDERS = ["strict", "object", "none"] as const;
export type Order = typeof ORDERS[number];

export const PAYLOADS = ["full", "thin", "raw"] as const;
export type Payload = typeof PAYLOADS[number];

export interface Secret {
  text: string;
  /** When it stops signing; null for the newest. */
  until: number | null;
}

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
  /** Null for events of any channel or none. */
  channels: string[] | null;
  ownTypesOnly: boolean;
}

/**
 * What its owner has asked of a webhook. The lane never writes this record, so a busy lane never
 * makes a change wait.
 */
export interface Webhook extends Selection, WebhookSettings, Provenance {
  id: WebhookId;
  orgId: OrgId;
  endpoint: Sealed<Endpoint>;
  status: Status;
  /** The log's head when Svix's API disabled it. There, a disabled endpoint misses later events. */
  disabledAfter?: number;
  createdAt: number;
  /** When its owner last changed a setting, the status or the secret. */
  updatedAt: number;
  /** It rises with each change, command or erasure, which tells the lane to look again. */
  revision: number;
  /**
   * The owner's commands to the lane, not HTTP requests. Each stays until the lane has applied it.
   */
  requests: (Command & { revision: number })[];
}

/** Svix's API and its importer show some things that Postern's own API hides. This says which. */
export interface Provenance {
  /** Its id in the service that it was imported from. It never changes. */
  importedId: string | null;
  isSecretReadable: boolean;
  /** The custom headers whose values can be read back, by their names in lower case. */
  openHeaders: string[];
}

/**
 * A new setting also goes in `DEFAULT_SETTINGS`, in `schemas.ts`, `change.ts` and `views.ts` under
 * `managing/`, and in the console's form. Stored webhooks need a migration to get it.
 */
export interface WebhookSettings {
  uid: string | null;
  metadata: Record<string, string>;
  description: string;
  payload: Payload;
  svixHeaders: boolean;
  batchSize: number;
  maxPerSecond: number | null;
  order: Order;
  concurrency: number;
  timeoutSeconds: number;
  /** The refusals after which a delivery is given up as `failed`. Null for the order's default. */
  skipAfter: number | null;
  redirectIsSuccess: boolean;
}

export const DEFAULT_SETTINGS:
  & WebhookSettings
  & Provenance
  & Pick<Selection, "channels" | "ownTypesOnly"> = {
    importedId: null,
    isSecretReadable: false,
    openHeaders: [],
    channels: null,
    ownTypesOnly: false,
    uid: null,
    metadata: {},
    description: "",
    payload: "full",
    svixHeaders: false,
    batchSize: 1,
    maxPerSecond: null,
    order: "strict",
    concurrency: 64,
    timeoutSeconds: 10,
    skipAfter: null,
    redirectIsSuccess: false,
  };

export const MAX_CONCURRENCY = 256;
export const MAX_TIMEOUT_SECONDS = 60;

/** The positions of the log that follow `after`, up to and including `through`. */
export interface Span {
  after: number;
  through: number;
}

/**
 * Times at which events were stored: `since` or later, and before `until`. Null leaves an end open.
 */
export interface Period {
  since: number | null;
  until: number | null;
}

/** Something that the owner wants the lane to do once. */
export type Command =
  | { kind: "resume" | "cancel_replay" }
  /** Both end any wait for a retry. A new URL also starts the retry schedule anew. */
  | { kind: "retry_now" | "url_changed" }
  | { kind: "skip" | "redeliver"; deliveryId: DeliveryId }
  | { kind: "replay"; span: Span }
  /** Leaves out the events that were stored while the webhook was disabled. */
  | { kind: "pass_over"; span: Span }
  | { kind: "redeliver_failed"; period: Period };

/** How long before its oldest waiting event expires a webhook counts as in trouble. */
export const CLOSE_TO_MISSING = 3 * DAY;

export type WebhookRef = [orgId: OrgId, webhookId: WebhookId];

export const refOf = ({ orgId, id }: Webhook): WebhookRef => [orgId, id];

/** Whether the event came after Svix's API disabled the webhook. */
export function cameWhileDisabled(
  { disabledAfter = Infinity }: Webhook,
  position: number,
): boolean {
  return position > disabledAfter;
}

/**
 * Opened endpoints are cached, because a lane sends thousands of requests from one reading of its
 * webhook.
 */
const opened = new WeakMap<Sealed<Endpoint>, Endpoint>();

export function openEndpoint(sealer: Sealer, { id, endpoint }: Webhook): Endpoint {
  if (!opened.has(endpoint)) opened.set(endpoint, sealer.openJson(endpoint, id));
  return opened.get(endpoint)!;
}
