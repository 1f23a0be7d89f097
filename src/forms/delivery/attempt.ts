import { isDeepStrictEqual } from "node:util";
import type { Orgs } from "../../access/orgs.ts";
import { MINUTE } from "../../platform/clock.ts";
import type { Mailer } from "../../platform/mail/mailer.ts";
import type { Platform } from "../../platform/platform.ts";
import { StoreUnavailable } from "../../platform/store/deadline.ts";
import { type Site, siteKey } from "../definitions/sites.ts";
import { readSettings } from "../settings/settings.ts";
import { type Content, readContent } from "../submissions/content.ts";
import {
  type FormDelivery,
  type Receipt,
  receiptKey,
  saveReceipt,
  withDelivery,
} from "../submissions/receipt.ts";
import { afterAttempt, ended, obstacleTo, type Outcome } from "./policy.ts";
import { type Parcel, send } from "./send.ts";

const CLAIM_LIFETIME = 5 * MINUTE;
const UNREADABLE = "stored values unreadable";

export interface DeliveryParts extends Platform {
  orgs: Orgs;
  mailer: Mailer;
}

/** Claims one delivery, sends it and records the outcome. Does nothing if it is not there to claim. */
export async function attemptDelivery(
  parts: DeliveryParts,
  site: string,
  receiptId: string,
  deliveryId: string,
): Promise<void> {
  const parcel = await claim(parts, site, receiptId, deliveryId);
  // The process may have stood still since the claim. Another round takes over when it lapses.
  if (parcel === null || !parts.leases.coversSend(parcel.delivery.claim)) return;
  const { clock, meters } = parts;
  const started = clock.now();
  const outcome = await send(parts, parcel);
  const kind = `form_${parcel.delivery.channel}` as const;
  const delivered = outcome.result === "delivered";
  if (outcome.result !== "interrupted") meters.attempted(kind, delivered, clock.now() - started);
  if (delivered && parcel.delivery.resends === 0) {
    meters.arrived(kind, clock.now() - parcel.receipt.receivedAt);
  }
  if (outcome.result === "failed" || outcome.result === "refused") {
    const fields = { site, receipt: receiptId, delivery_id: deliveryId, detail: outcome.detail };
    parts.log.warn("form delivery attempt failed", fields);
  }
  await record(parts, parcel, outcome);
}

/** The commit proves that the site, the settings and the values were all in order at one moment. */
function claim(
  parts: DeliveryParts,
  siteId: string,
  receiptId: string,
  deliveryId: string,
): Promise<Parcel | null> {
  const { store, clock, leases, orgs } = parts;
  return store.transact(async (transaction) => {
    const [site, before, settings] = await Promise.all([
      transaction.read<Site>(siteKey(siteId)),
      transaction.read<Receipt>(receiptKey(siteId, receiptId)),
      readSettings(parts, siteId, transaction),
    ]);
    const due = before?.deliveries.find(({ id }) => id === deliveryId);
    if (!site?.enabled || !before || !due || (due.dueAt ?? Infinity) > clock.now()) return null;

    const obstacle = obstacleTo(due, before, settings, clock.now());
    const content = obstacle === null ? await contentToSend(parts, before) : null;
    if (content === null) {
      saveReceipt(transaction, before, withDelivery(before, ended(due, obstacle ?? UNREADABLE)));
      return null;
    }
    const lease = leases.take(CLAIM_LIFETIME);
    const delivery = { ...due, sent: true, claim: lease, dueAt: lease.until };
    const receipt = withDelivery(before, delivery);
    saveReceipt(transaction, before, receipt);
    const { privateNetworks } = await orgs.get(site.orgId);
    const mayResend = (): Promise<boolean> => mayStillSend(parts, receipt, delivery);
    return { receipt, delivery, content, privateNetworks, mayResend };
  });
}

/** Null for damaged content too, which would otherwise stay at the head of its site's queue. */
function contentToSend(parts: DeliveryParts, receipt: Receipt): Promise<Content | null> {
  return readContent(parts, receipt, receipt.kept!).catch((error) => {
    if (error instanceof StoreUnavailable) throw error;
    parts.log.error("a stored submission is damaged", { site: receipt.site, receipt: receipt.id });
    return null;
  });
}

function stillHeld(receipt: Receipt | null, { id, claim }: FormDelivery): FormDelivery | undefined {
  return receipt?.deliveries.find((each) => each.id === id && isDeepStrictEqual(each.claim, claim));
}

async function mayStillSend(
  parts: DeliveryParts,
  { site, id }: Receipt,
  claimed: FormDelivery,
): Promise<boolean> {
  const [[siteEntry, { value: receipt }], settings] = await Promise.all([
    parts.store.getPair<Site, Receipt>(siteKey(site), receiptKey(site, id)),
    readSettings(parts, site),
  ]);
  const held = stillHeld(receipt, claimed);
  return held !== undefined && siteEntry.value!.enabled && parts.leases.coversSend(held.claim) &&
    obstacleTo(held, receipt!, settings, parts.clock.now()) === null;
}

function record(
  { store, clock, random }: DeliveryParts,
  parcel: Parcel,
  outcome: Outcome,
): Promise<void> {
  return store.transact(async (transaction) => {
    const receipt = await transaction.read<Receipt>(
      receiptKey(parcel.receipt.site, parcel.receipt.id),
    );
    const held = stillHeld(receipt, parcel.delivery);
    if (!receipt || !held) return;
    saveReceipt(
      transaction,
      receipt,
      withDelivery(receipt, afterAttempt(held, outcome, random(), clock.now())),
    );
  });
}
