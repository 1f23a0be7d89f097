import type { Actor } from "../../access/actor.ts";
import { notFound } from "../../platform/errors.ts";
import type { Page } from "../../platform/http/paging.ts";
import type { Platform } from "../../platform/platform.ts";
import { Signal } from "../../platform/signal.ts";
import type { Vault } from "../attachments/vault.ts";
import type { Sites } from "../definitions/sites.ts";
import { readSettings } from "../settings/settings.ts";
import { type Attachment, type Content, filesOf, publicContent, readContent } from "./content.ts";
import { erase } from "./erasure.ts";
import { type ExportQuery, exportResponse } from "./export.ts";
import { forget, type ForgetInput, type ForgetView } from "./forget.ts";
import { type ListQuery, listReceipts } from "./listing.ts";
import { readable, type Receipt, receiptKey, undeliveredCountKey } from "./receipt.ts";
import { releaseHeld, retryDelivery, retryUndelivered } from "./requeue.ts";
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

  async list(actor: Actor, site: string, query: ListQuery): Promise<Page<ReceiptView>> {
    await this.#admit(actor, site);
    const [page, settings] = await Promise.all([
      listReceipts(this.parts, site, query),
      readSettings(this.parts, site),
    ]);
    return {
      ...page,
      data: page.data.map((receipt) => viewReceipt(this.parts, receipt, settings)),
    };
  }

  async export(actor: Actor, site: string, query: ExportQuery): Promise<Response> {
    await this.#admit(actor, site);
    return exportResponse(this.parts, site, query);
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

  async forget(actor: Actor, input: ForgetInput): Promise<ForgetView> {
    const sites = await this.parts.sites.allIds(actor);
    return forget(this.parts, sites, input).finally(() => this.erased.emit());
  }

  async retry(
    actor: Actor,
    site: string,
    id: string,
    deliveryId: string,
  ): Promise<FormDeliveryView> {
    await this.#admit(actor, site);
    const { deliveries } = await this.#queued(
      await retryDelivery(this.parts, site, id, deliveryId),
    );
    return deliveries.find((delivery) => delivery.id === deliveryId)!;
  }

  async retryUndelivered(
    actor: Actor,
    site: string,
  ): Promise<{ requeued: number; skipped: number }> {
    await this.#admit(actor, site);
    return retryUndelivered(this.parts, site).finally(() => this.requeued.emit(site));
  }

  async release(actor: Actor, site: string, id: string): Promise<ReceiptView> {
    await this.#admit(actor, site);
    return this.#queued(await releaseHeld(this.parts, site, id));
  }

  async #queued(receipt: Receipt): Promise<ReceiptView> {
    this.requeued.emit(receipt.site);
    return viewReceipt(this.parts, receipt, await readSettings(this.parts, receipt.site));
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
