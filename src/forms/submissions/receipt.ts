import { type Page, type PageQuery, readPage } from "../../platform/http/paging.ts";
import type { Sealed } from "../../platform/sealing.ts";
import type { Chunked } from "../../platform/store/chunks.ts";
import { DueIndex } from "../../platform/store/due_index.ts";
import type { Lease } from "../../platform/store/lease.ts";
import type { Store } from "../../platform/store/store.ts";
import type { Key, Transaction } from "../../platform/store/transaction.ts";
import type { FormAddress } from "../definitions/page.ts";

export const DELIVERY_STATUSES = ["pending", "retrying", "delivered", "undelivered"] as const;

export const HOLD_REASONS = ["honeypot", "no_proof_of_work"] as const;

export interface FormDelivery {
  id: string;
  channel: "email" | "webhook";
  acknowledgement: boolean;
  /** The destination or acknowledgement in the settings, as it was switched when this was queued. */
  switchId: string;
  onSince: number;
  status: typeof DELIVERY_STATUSES[number];
  detail: string | null;
  failures: number;
  /** Whether it was ever claimed, so that its destination may have a copy. */
  sent: boolean;
  /** How often it was sent again by hand. */
  resends: number;
  claim: Lease | null;
  /** The next attempt, or the end of the claim. Null once it has ended. */
  dueAt: number | null;
}

/** What goes when a submission is erased. */
export interface Kept {
  /** `Content`, sealed. It has a row of its own, so that lists stay light. */
  content: Chunked;
  /** Counts the times that it was written again, as on release. */
  revision: number;
  /** Where each delivery goes, by its id, as lists show it. */
  targets: Sealed<Record<string, string>>;
  fileIds: string[];
}

/**
 * A submission without its values. Its deliveries are part of it, so that one check settles any
 * race between a claim, a re-send and an erasure.
 */
export interface Receipt extends FormAddress {
  id: string;
  receivedAt: number;
  expiresAt: number;
  kept: Kept | null;
  /** Why it has no deliveries until someone releases it. */
  held: typeof HOLD_REASONS[number] | null;
  deliveries: FormDelivery[];
}

export const ALL_RECEIPTS: Key = ["receipt"];
export const receiptsPrefix = (site: string): Key => [...ALL_RECEIPTS, site];
export const receiptKey = (site: string, id: string): Key => [...ALL_RECEIPTS, site, id];

export const AGENDAS_PREFIX: Key = ["form_due"];

/** One for each site, so that no site's backlog stands in front of another's. */
export function deliveryAgenda(site: string): DueIndex<[receipt: string, delivery: string]> {
  return new DueIndex(...AGENDAS_PREFIX, site);
}

export const contentExpiry = new DueIndex<[site: string, receipt: string]>("submission_expiry");

/** Submissions that are still kept and have an undelivered delivery: a row each, and a count. */
export const undeliveredPrefix = (site: string): Key => ["undelivered", site];
export const UNDELIVERED_COUNTS: Key = ["undelivered_count"];
export const undeliveredCountKey = (site: string): Key => [...UNDELIVERED_COUNTS, site];

/** For each site, how many deliveries ended undelivered since the last alert. */
export const UNANNOUNCED_FAILURES: Key = ["undelivered_unannounced"];

/** Held submissions that are still kept. */
export const heldPrefix = (site: string): Key => ["held", site];

export const receivedSeries = (site: string): Key => ["submissions", site];

/** A page, newest first, of the receipts that an index of `{id}` rows names. */
export async function readIndexedReceipts(
  store: Store,
  site: string,
  index: Key,
  query: PageQuery,
): Promise<Page<Receipt>> {
  const page = await readPage<{ id: string }>(store, index, query, "newest first");
  const receipts = await store.getMany<Receipt>(page.data.map(({ id }) => receiptKey(site, id)));
  return { ...page, data: receipts.flatMap(({ value }) => value ?? []) };
}

/** What is kept of a submission and may still be read. */
export function readable({ kept, expiresAt }: Receipt, now: number): Kept | null {
  return expiresAt > now ? kept : null;
}

export function withDelivery(receipt: Receipt, delivery: FormDelivery): Receipt {
  const deliveries = receipt.deliveries.map((each) => each.id === delivery.id ? delivery : each);
  return { ...receipt, deliveries };
}

/** Writes a receipt and keeps every index in step. `transaction` must have read `before`. */
export function saveReceipt(
  transaction: Transaction,
  before: Receipt | null,
  receipt: Receipt,
): void {
  const { site, id } = receipt;
  transaction.set(receiptKey(site, id), receipt);
  for (const [index, delivery] of receipt.deliveries.entries()) {
    const wasDue = before?.deliveries[index]?.dueAt ?? null;
    deliveryAgenda(site).move(transaction, wasDue, delivery.dueAt, [id, delivery.id]);
    const justEnded = delivery.status === "undelivered" &&
      before?.deliveries[index]?.status !== "undelivered";
    if (justEnded && receipt.kept) transaction.add([...UNANNOUNCED_FAILURES, site], 1);
  }
  contentExpiry.move(transaction, purgeTime(before), purgeTime(receipt), [site, id]);
  if (receipt.held && receipt.kept) transaction.set([...heldPrefix(site), id], { id });
  else if (before?.held) transaction.delete([...heldPrefix(site), id]);
  const change = Number(needsAttention(receipt)) - Number(needsAttention(before));
  if (change === 0) return;
  transaction.add(undeliveredCountKey(site), change);
  if (change > 0) transaction.set([...undeliveredPrefix(site), id], { id });
  else transaction.delete([...undeliveredPrefix(site), id]);
}

function purgeTime(receipt: Receipt | null): number | null {
  return receipt?.kept ? receipt.expiresAt : null;
}

function needsAttention(receipt: Receipt | null): boolean {
  return receipt?.kept ? receipt.deliveries.some(({ status }) => status === "undelivered") : false;
}
