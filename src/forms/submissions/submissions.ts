import type { Actor } from "../../access/actor.ts";
import { ApiError, notFound } from "../../platform/errors.ts";
import { type Page, type PageQuery, readPage } from "../../platform/http/paging.ts";
import type { Platform } from "../../platform/platform.ts";
import { Signal } from "../../platform/signal.ts";
import type { ReadingTransaction } from "../../platform/store/store.ts";
import type { Vault } from "../attachments/vault.ts";
import type { Sites } from "../definitions/sites.ts";
import { DAILY_LIMIT, mayAcknowledge } from "../delivery/acknowledgement.ts";
import { asItStands, ended, isClaimed, obstacleTo } from "../delivery/policy.ts";
import { findSwitch, readSettings, type Settings } from "../settings/settings.ts";
import {
  type Attachment,
  type Content,
  filesOf,
  publicContent,
  readContent,
  readTargets,
} from "./content.ts";
import { erase } from "./erasure.ts";
import {
  type FormDelivery,
  readable,
  readIndexedReceipts,
  type Receipt,
  receiptKey,
  receiptsPrefix,
  saveReceipt,
  undeliveredCountKey,
  undeliveredPrefix,
  withDelivery,
} from "./receipt.ts";
import {
  type FormDeliveryView,
  type ReceiptView,
  type SubmissionView,
  viewReceipt,
} from "./views.ts";

const ERASED = { values: null, labels: null, consent: null, attachments: null };

/** What a site's owners do with its submissions: read, download, send again, erase. */
export class Submissions {
  /** A site has a delivery to make. */
  readonly requeued = new Signal<string>();
  /** There are files for the purge. */
  readonly erased = new Signal();

  constructor(private readonly parts: Platform & { sites: Sites; vault: Vault }) {}

  async list(
    actor: Actor,
    site: string,
    query: PageQuery & { undelivered?: boolean },
  ): Promise<Page<ReceiptView>> {
    const { store } = this.parts;
    await this.#admit(actor, site);
    const settings = await readSettings(this.parts, site);
    const page = query.undelivered
      ? await readIndexedReceipts(store, site, undeliveredPrefix(site), query)
      : await readPage<Receipt>(store, receiptsPrefix(site), query, "newest first");
    return {
      ...page,
      data: page.data.map((receipt) => viewReceipt(this.parts, receipt, settings)),
    };
  }

  /** How many submissions that are still kept have a delivery that ended undelivered. */
  async countUndelivered(actor: Actor, site: string): Promise<number> {
    await this.#admit(actor, site);
    return (await this.parts.store.counters([undeliveredCountKey(site)]))[0]!;
  }

  async get(actor: Actor, site: string, id: string): Promise<SubmissionView> {
    const { receipt, content } = await this.#open(actor, site, id);
    const settings = await readSettings(this.parts, site);
    const view = viewReceipt(this.parts, content ? receipt : { ...receipt, kept: null }, settings);
    return { ...view, ...content && !view.erased ? publicContent(content) : ERASED };
  }

  async download(
    actor: Actor,
    site: string,
    id: string,
    attachmentId: string,
  ): Promise<Attachment & { bytes: Uint8Array<ArrayBuffer> }> {
    const { content } = await this.#open(actor, site, id);
    const attachment = content && filesOf(content).find((file) => file.id === attachmentId);
    const bytes = attachment && await this.parts.vault.get(attachment.id);
    // The file store can be slow, and an erasure or the expiry may have come in the meantime.
    const receipt = bytes && await this.parts.store.value<Receipt>(receiptKey(site, id));
    if (!bytes || !receipt || !readable(receipt, this.parts.clock.now())) {
      throw notFound("attachment, or it has been erased");
    }
    return { ...attachment, bytes };
  }

  async erase(actor: Actor, site: string, id: string): Promise<void> {
    await this.#admit(actor, site);
    if (!await erase(this.parts, site, id)) throw notFound("submission");
    this.erased.emit();
  }

  async retry(
    actor: Actor,
    site: string,
    id: string,
    deliveryId: string,
  ): Promise<FormDeliveryView> {
    const { store, clock } = this.parts;
    await this.#admit(actor, site);
    const view = await store.transact(async (transaction) => {
      const receipt = await transaction.read<Receipt>(receiptKey(site, id));
      const stored = receipt?.deliveries.find((delivery) => delivery.id === deliveryId);
      if (!receipt || !stored) throw notFound("delivery");
      const settings = await readSettings(this.parts, site, transaction);
      assertRetryable(asItStands(stored, receipt, settings, clock.now()), clock.now());
      const next = withDelivery(
        receipt,
        await this.#requeue(transaction, receipt, stored, settings),
      );
      saveReceipt(transaction, receipt, next);
      return viewReceipt(this.parts, next, settings).deliveries.find((each) =>
        each.id === deliveryId
      )!;
    });
    this.requeued.emit(site);
    return view;
  }

  async #requeue(
    transaction: ReadingTransaction,
    receipt: Receipt,
    stored: FormDelivery,
    settings: Settings,
  ): Promise<FormDelivery> {
    const now = this.parts.clock.now();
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
    const address = readTargets(this.parts, receipt, receipt.kept!)[stored.id]!;
    return await mayAcknowledge(this.parts, transaction, receipt.site, address) ? queued : stored;
  }

  async #open(
    actor: Actor,
    site: string,
    id: string,
  ): Promise<{ receipt: Receipt; content: Content | null }> {
    await this.#admit(actor, site);
    const receipt = await this.parts.store.value<Receipt>(receiptKey(site, id));
    if (receipt === null) throw notFound("submission");
    const kept = readable(receipt, this.parts.clock.now());
    return { receipt, content: kept && await readContent(this.parts, receipt, kept) };
  }

  #admit(actor: Actor, site: string): Promise<unknown> {
    return this.parts.sites.admit(actor, site, "site:infra");
  }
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
