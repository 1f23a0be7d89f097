import { DAY, MINUTE, SECOND } from "../../platform/clock.ts";
import { ApiError } from "../../platform/errors.ts";
import type { Platform } from "../../platform/platform.ts";
import { Signal } from "../../platform/signal.ts";
import { Allowance } from "../../platform/store/allowance.ts";
import { countDaily } from "../../platform/store/daily_counts.ts";
import type { ReadingTransaction } from "../../platform/store/store.ts";
import type { UploadNote, Vault } from "../attachments/vault.ts";
import type { Form, FormAddress } from "../definitions/page.ts";
import { liveForm } from "../definitions/page_store.ts";
import { type Site, siteKey } from "../definitions/sites.ts";
import { planDeliveries } from "../delivery/plan.ts";
import { messagesFor } from "../messages.ts";
import { readSettings, type Settings } from "../settings/settings.ts";
import { writeContent } from "../submissions/content.ts";
import { type Receipt, receivedSeries, saveReceipt } from "../submissions/receipt.ts";
import { type Accepted, checkPost } from "./check_post.ts";
import type { Post } from "./post.ts";
import { takeProof } from "./proof_of_work.ts";
import { Repeats } from "./repeats.ts";

const quota = new Allowance("form_quota", 10, 10 * MINUTE);

export interface Sender {
  key: string | null;
  /** As `clientOf` gives it. */
  client: string;
}

export interface Taken {
  receipt: string;
  repeated: boolean;
}

export function formNotFound(locale: string): ApiError {
  return new ApiError(404, "not_found", messagesFor(locale).notFound);
}

export function isAccepting(site: Site, settings: Settings): boolean {
  return site.enabled && settings.accepting;
}

/** Takes a visitor's post: recognises a repeat, checks it, and stores it with its deliveries. */
export class Intake {
  /** A site has a new submission. */
  readonly received = new Signal<string>();

  constructor(private readonly parts: Platform & { vault: Vault }) {}

  async submit(address: FormAddress, post: Post, sender: Sender): Promise<Taken> {
    const { store, clock, sealer, vault, newId } = this.parts;
    const repeats = new Repeats(sealer, address, post, sender);
    let accepted: Accepted | undefined;
    let note: UploadNote | undefined;

    const attempt = async (transaction: ReadingTransaction): Promise<Taken | "files first"> => {
      const [earlier, site, settings, form] = await Promise.all([
        repeats.find(transaction, clock.now()),
        transaction.read<Site>(siteKey(address.site)),
        readSettings(this.parts, address.site, transaction),
        liveForm(store, address),
      ]);
      if (earlier !== null) return { receipt: earlier, repeated: true };
      if (site === null || form === null) throw formNotFound(address.locale);
      if (!isAccepting(site, settings)) {
        throw new ApiError(403, "forms.not_accepting", messagesFor(address.locale).notAccepting);
      }
      accepted ??= await checkPost(form, post, { newId, uploadsAvailable: vault.isAvailable });
      await this.#takeQuota(transaction, address, sender);
      if (note) await vault.adopt(transaction, note);
      else if (accepted.files.length > 0) return "files first";
      const held = await this.#suspicion(transaction, form, post);
      const receipt = await this.#write(transaction, site, settings, address, accepted, held);
      repeats.remember(transaction, receipt, clock.now());
      return { receipt, repeated: false };
    };

    const decide = async (transaction: ReadingTransaction): Promise<Taken | "files first"> => {
      try {
        return await attempt(transaction);
      } catch (error) {
        // The same post, sent twice at once, may have used up the quota since it was looked for.
        const earlier = error instanceof ApiError && error.status === 429 &&
          await repeats.find(store.begin(), clock.now());
        if (earlier) return { receipt: earlier, repeated: true };
        throw error;
      }
    };

    // A dry run keeps files out of the store unless the post would be taken.
    let taken = post.files.size > 0 ? await decide(store.begin()) : await store.transact(decide);
    if (taken === "files first") {
      const stored = note = await vault.put(accepted!.files);
      // Whatever happens, the note's own check keeps this from touching files that were adopted.
      taken = await store.transact(decide).finally(() =>
        vault.discard(stored).catch(() => {})
      ) as Taken;
    }
    if (!taken.repeated) this.received.emit(address.site);
    return taken;
  }

  /** Suspect posts get the normal answer, so that a bot learns nothing and a person loses nothing. */
  async #suspicion(
    transaction: ReadingTransaction,
    form: Form,
    post: Post,
  ): Promise<Receipt["held"]> {
    if (post.control("_gotcha") !== null) return "honeypot";
    const proven = !form.definition.proof_of_work ||
      await takeProof(this.parts, transaction, form, post.control("altcha"));
    return proven ? null : "no_proof_of_work";
  }

  async #takeQuota(
    transaction: ReadingTransaction,
    { site, locale }: FormAddress,
    { client }: Sender,
  ): Promise<void> {
    const { sealer, clock } = this.parts;
    const wait = await quota.take(
      transaction,
      sealer.keyedHash("client", site, client),
      clock.now(),
    );
    if (wait === 0) return;
    const retryAfterSeconds = Math.ceil(wait / SECOND);
    throw new ApiError(429, "forms.too_many", messagesFor(locale).tooMany, { retryAfterSeconds });
  }

  async #write(
    transaction: ReadingTransaction,
    { fromName }: Site,
    settings: Settings,
    address: FormAddress,
    { answers, consent }: Accepted,
    held: Receipt["held"],
  ): Promise<string> {
    const { parts } = this;
    const { site, page, section, locale } = address;
    const id = parts.newId("sub");
    const receivedAt = parts.clock.now();
    const { deliveries, snapshots } = held
      ? { deliveries: [], snapshots: {} }
      : await planDeliveries(parts, transaction, settings, address, {
        answers,
        consent,
      });
    const kept = writeContent(parts, transaction, { site, id }, {
      answers,
      consent,
      fromName,
      snapshots,
    });
    const expiresAt = receivedAt + settings.retentionDays * DAY;
    saveReceipt(transaction, null, {
      id,
      site,
      page,
      section,
      locale,
      receivedAt,
      expiresAt,
      kept,
      held,
      deliveries,
    });
    if (!held) countDaily(transaction, receivedSeries(site), receivedAt);
    return id;
  }
}
