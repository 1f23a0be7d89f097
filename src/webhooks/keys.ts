// Where webhooks and their lanes lie in the store.
import type { OrgId, WebhookId } from "../platform/ids.ts";
import { DueIndex } from "../platform/store/due_index.ts";
import type { Key } from "../platform/store/transaction.ts";
import type { WebhookRef } from "./webhook.ts";

/** One row for each organisation that has ever had a webhook. */
export const COUNTS_PREFIX: Key = ["webhook_count"];
export const countKey = (orgId: OrgId): Key => [...COUNTS_PREFIX, orgId];
export const webhooksPrefix = (orgId: OrgId): Key => ["webhook", orgId];
export const webhookKey = (orgId: OrgId, id: WebhookId): Key => ["webhook", orgId, id];
export const lanesPrefix = (orgId: OrgId): Key => ["lane", orgId];
export const laneKey = (orgId: OrgId, id: WebhookId): Key => ["lane", orgId, id];

/**
 * Webhooks that are failing, stopped or far behind, so that alerts need look at no others. The
 * value is false for one that is known not to be failing, or was stopped by hand.
 */
export const TROUBLED_PREFIX: Key = ["webhook_troubled"];

/** Lanes by when they next need a worker: for a retry, or because a lease runs out. */
export const laneAgenda = new DueIndex<WebhookRef>("lane_due");

/** The time under which a changed webhook is in the agenda, until its lane has seen the change. */
export const AT_ONCE = 0;
