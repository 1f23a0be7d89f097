import { ApiError, notFound } from "../../platform/errors.ts";
import type { Platform } from "../../platform/platform.ts";
import { countDaily } from "../../platform/store/daily_counts.ts";
import type { ReadingTransaction } from "../../platform/store/store.ts";
import { DAILY_LIMIT, mayAcknowledge } from "../delivery/acknowledgement.ts";
import { planDeliveries } from "../delivery/plan.ts";
import { asItStands, ended, isClaimed, obstacleTo } from "../delivery/policy.ts";
import { findSwitch, readSettings, type Settings } from "../settings/settings.ts";
import { readContent, readTargets, writeContent } from "./content.ts";
import {
  deliveryAgenda,
  type FormDelivery,
  readable,
  type Receipt,
  receiptKey,
  receivedSeries,
  saveReceipt,
  undeliveredPrefix,
  withDelivery,
} from "./receipt.ts";

type Parts = Pick<Platform, "store" | "sealer" | "clock" | "newId">;

/** Commits that are made together share one wait for the disk. */
const REQUEUES_AT_ONCE = 50;

/** Queues one failed delivery again, and answers with its receipt. */
export function retryDelivery(
  parts: Parts,
  site: string,
  id: string,
  deliveryId: string,
): Promise<Receipt> {
  const { store, clock } = parts;
  return store.transact(async (transaction) => {
    const receipt = await transaction.read<Receipt>(receiptKey(site, id));
    const stored = receipt?.deliveries.find((delivery) => delivery.id === deliveryId);
    if (!receipt || !stored) throw notFound("delivery");
    const settings = await readSettings(parts, site, transaction);
    assertRetryable(asItStands(stored, receipt, settings, clock.now()), clock.now());
    const next = withDelivery(
      receipt,
      await requeued(parts, transaction, receipt, stored, settings),
    );
    saveReceipt(transaction, receipt, next);
    return next;
  });
}

/** Queues every undelivered delivery of a site that can still go. */
export async function retryUndelivered(
  parts: Parts,
  site: string,
): Promise<{ requeued: number; skipped: number }> {
  const { store } = parts;
  const ids = new Set<string>();
  for await (const { key } of store.scan(undeliveredPrefix(site))) ids.add(key.at(-1) as string);
  // A delivery that a pause has ended stays in the agenda until it falls due.
  for await (const { subject: [id] } of deliveryAgenda(site).dueBy(store, Infinity)) ids.add(id);
  const tally = { requeued: 0, skipped: 0 };
  for (const waiting = [...ids]; waiting.length > 0;) {
    const batch = waiting.splice(0, REQUEUES_AT_ONCE);
    const outcomes = await Promise.all(batch.map((id) => retryUndeliveredOf(parts, site, id)));
    for (const { status } of outcomes.flat()) {
      tally[status === "pending" ? "requeued" : "skipped"]++;
    }
  }
  return tally;
}

function retryUndeliveredOf(parts: Parts, site: string, id: string): Promise<FormDelivery[]> {
  const { store, clock } = parts;
  return store.transact(async (transaction) => {
    const before = (await transaction.read<Receipt>(receiptKey(site, id)))!;
    const settings = await readSettings(parts, site, transaction);
    const failed = before.deliveries.filter((each) =>
      asItStands(each, before, settings, clock.now()).status === "undelivered" &&
      !isClaimed(each, clock.now())
    );
    const outcomes = await Promise.all(
      failed.map((each) => requeued(parts, transaction, before, each, settings)),
    );
    const queued = outcomes.filter(({ status }) => status === "pending");
    if (queued.length > 0) saveReceipt(transaction, before, queued.reduce(withDelivery, before));
    return outcomes;
  });
}

/** Gives a held submission the deliveries that the settings now owe it. Doing so twice changes nothing. */
export function releaseHeld(parts: Parts, site: string, id: string): Promise<Receipt> {
  const { store, clock } = parts;
  return store.transact(async (transaction) => {
    const receipt = await transaction.read<Receipt>(receiptKey(site, id));
    if (receipt === null) throw notFound("submission");
    if (receipt.held === null) return receipt;
    const kept = readable(receipt, clock.now());
    const content = kept && await readContent(parts, receipt, kept);
    if (!content) {
      throw new ApiError(
        409,
        "values_erased",
        "This submission's values are erased, so there is nothing to release.",
      );
    }
    const settings = await readSettings(parts, site, transaction);
    const { deliveries, snapshots } = await planDeliveries(
      parts,
      transaction,
      settings,
      receipt,
      content,
    );
    const released = {
      ...receipt,
      held: null,
      deliveries,
      kept: writeContent(parts, transaction, receipt, { ...content, snapshots }, kept),
    };
    saveReceipt(transaction, receipt, released);
    countDaily(transaction, receivedSeries(site), receipt.receivedAt);
    return released;
  });
}

async function requeued(
  parts: Parts,
  transaction: ReadingTransaction,
  receipt: Receipt,
  stored: FormDelivery,
  settings: Settings,
): Promise<FormDelivery> {
  const now = parts.clock.now();
  const queued: FormDelivery = {
    ...stored,
    onSince: findSwitch(settings, stored.switchId)?.onSince ?? stored.onSince,
    status: "pending",
    detail: null,
    failures: 0,
    resends: stored.resends + 1,
    claim: null,
    dueAt: now,
  };
  const obstacle = obstacleTo(queued, receipt, settings, now);
  // One that the daily limit held back has yet to be counted, and stays marked until it is.
  if (stored.detail !== DAILY_LIMIT) return obstacle ? ended(queued, obstacle) : queued;
  if (obstacle) return stored;
  const address = readTargets(parts, receipt, receipt.kept!)[stored.id]!;
  return await mayAcknowledge(parts, transaction, receipt.site, address) ? queued : stored;
}

function assertRetryable(delivery: FormDelivery, now: number): void {
  if (isClaimed(delivery, now)) {
    const message = "This delivery is being sent right now. Check it again in a few minutes.";
    throw new ApiError(409, "delivery_in_progress", message);
  }
  if (delivery.status === "retrying" || delivery.status === "undelivered") return;
  const message =
    `This delivery is ${delivery.status}. Only one that has failed can be sent again.`;
  throw new ApiError(409, "delivery_not_retryable", message);
}
