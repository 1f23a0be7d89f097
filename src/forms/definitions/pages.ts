import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { type Actor, hasScope } from "../../access/actor.ts";
import { isoTime, isoTimeOrNull } from "../../platform/clock.ts";
import { ApiError, forbidden, notFound } from "../../platform/errors.ts";
import { timestamp, validate } from "../../platform/http/validation.ts";
import type { Platform } from "../../platform/platform.ts";
import type { ReadingTransaction } from "../../platform/store/store.ts";
import type { Transaction } from "../../platform/store/transaction.ts";
import { type htmlInput, readHtml } from "../moving_in/read_html.ts";
import { readSettings } from "../settings/settings.ts";
import {
  type Form,
  freeName,
  locale,
  normalLocale,
  type PageContent,
  pageContent,
  slug,
} from "./page.ts";
import {
  decodePage,
  type Draft,
  draftKey,
  draftsPrefix,
  encodePage,
  formsOf,
  liveChangeKey,
  liveKey,
  type PageAddress,
  type PageVersion,
} from "./page_store.ts";
import type { Sites } from "./sites.ts";

/** Counting each locale of a page. */
export const MAX_PAGES = 200;

export const pageView = z.object({
  page: z.string(),
  locale: z.string(),
  ...pageContent.shape,
  saved_at: timestamp,
  published_at: timestamp.nullable(),
  has_unpublished_changes: z.boolean(),
  urls: z.record(z.string(), z.string()).describe("Where visitors find each published section."),
});
export type PageView = z.output<typeof pageView>;

export const siteExport = z.strictObject({
  pages: z.array(z.strictObject({
    page: slug,
    locale,
    draft: pageContent,
    published: pageContent.nullish(),
  })).max(MAX_PAGES).refine(
    (pages) => new Set(pages.map(({ page, locale }) => `${page} ${locale}`)).size === pages.length,
    "List each page once for each locale",
  ),
});
export type SiteExport = z.output<typeof siteExport>;

interface Parts extends Pick<Platform, "store" | "clock" | "sealer"> {
  sites: Sites;
  publicUrl: string;
}

/** Drafts of pages, and which version of each is live. */
export class Pages {
  constructor(private readonly parts: Parts) {}

  async list(actor: Actor, site: string): Promise<PageView[]> {
    const all = await this.#all(actor, site);
    return all.map(({ draft, live }) => this.#view(site, draft, live));
  }

  async get(actor: Actor, given: PageAddress): Promise<PageView> {
    const address = await this.#admit(actor, given);
    const [draft, live] = await this.parts.store.getPair<Draft, PageVersion>(
      draftKey(address),
      liveKey(address),
    );
    if (draft.value === null) throw notFound("page");
    return this.#view(address.site, draft.value, live.value);
  }

  async publishedForms(actor: Actor, given: PageAddress): Promise<Form[]> {
    const address = await this.#admit(actor, given);
    const live = await this.parts.store.value<PageVersion>(liveKey(address));
    return live ? formsOf(address.site, live) : [];
  }

  async save(actor: Actor, given: PageAddress, content: PageContent): Promise<PageView> {
    const address = await this.#admit(actor, given);
    validate(z.object({ page: slug, locale }), given);
    await this.parts.store.transact(async (transaction) => {
      const before = await transaction.read<Draft>(draftKey(address));
      if (before === null) await this.#assertRoom(address.site, 1);
      this.write(transaction, address, content, before);
    });
    return this.get(actor, address);
  }

  /** Adds the forms in pasted HTML to a page's draft, which is made if there is none. */
  async addFromHtml(
    actor: Actor,
    given: PageAddress,
    input: z.output<typeof htmlInput>,
  ): Promise<PageView & { not_honoured: string[] }> {
    const address = await this.#admit(actor, given);
    const { forms, notHonoured } = readHtml(input.html);
    const draft = await this.parts.store.value<Draft>(draftKey(address));
    const { title, sections } = draft
      ? decodePage(draft)
      : { title: input.title || given.page, sections: [] };
    for (const form of forms) {
      sections.push({ id: freeName("main", sections.map(({ id }) => id), "-"), ...form });
    }
    return {
      ...await this.save(actor, given, validate(pageContent, { title, sections })),
      not_honoured: notHonoured,
    };
  }

  async publish(actor: Actor, given: PageAddress): Promise<PageView> {
    const address = await this.#admit(actor, given);
    await this.parts.store.transact(async (transaction) => {
      const draft = await transaction.read<Draft>(draftKey(address));
      if (draft === null) throw notFound("page");
      const content = decodePage(draft);
      await this.#assertKeepsRouting(transaction, actor, address, content, draft);
      this.write(transaction, address, content, draft, content);
    });
    return this.get(actor, address);
  }

  async unpublish(actor: Actor, given: PageAddress): Promise<void> {
    const address = await this.#admit(actor, given);
    await this.parts.store.transact(async (transaction) => {
      if (await transaction.read(draftKey(address)) === null) throw notFound("page");
      transaction.delete(liveKey(address)).set(liveChangeKey(address.site), true);
    });
  }

  async export(actor: Actor, site: string): Promise<SiteExport> {
    const pages = (await this.#all(actor, site)).map(({ draft, live }) => ({
      page: draft.page,
      locale: draft.locale,
      draft: decodePage(draft),
      published: live && decodePage(live),
    }));
    return { pages };
  }

  /** Adds or replaces the pages named, and leaves the site's others alone. */
  async import(actor: Actor, site: string, { pages }: SiteExport): Promise<PageView[]> {
    const { store, sites } = this.parts;
    await sites.admit(actor, site, "forms:edit");
    const stage = async (
      transaction: ReadingTransaction,
      page: typeof pages[number],
    ): Promise<boolean> => {
      const address = { site, page: page.page, locale: page.locale };
      const before = await transaction.read<Draft>(draftKey(address));
      if (page.published) {
        await this.#assertKeepsRouting(transaction, actor, address, page.published, before);
      }
      this.write(transaction, address, page.draft, before, page.published);
      return before === null;
    };
    // The pages may not fit one commit, so all are tried out before any is written.
    let added = 0;
    for (const page of pages) if (await stage(store.begin(), page)) added++;
    await this.#assertRoom(site, added);
    for (const page of pages) await store.transact((transaction) => stage(transaction, page));
    return Promise.all(pages.map(({ page, locale }) => this.get(actor, { site, page, locale })));
  }

  /** Writes a draft, and perhaps the live version, with no check of who asks. */
  write(
    transaction: Transaction,
    address: PageAddress,
    draft: PageContent,
    before: Draft | null,
    live?: PageContent | null,
  ): void {
    const { page, locale } = address;
    const version = (content: PageContent): PageVersion => (
      { page, locale, content: encodePage(content), savedAt: this.parts.clock.now() }
    );
    const publishedSections = live?.sections.map(({ id }) => id) ?? before?.publishedSections ??
      null;
    transaction.set(draftKey(address), { ...version(draft), publishedSections } satisfies Draft);
    if (live) {
      transaction.set(liveKey(address), version(live)).set(liveChangeKey(address.site), true);
    }
  }

  async #admit(actor: Actor, { site, page, locale }: PageAddress): Promise<PageAddress> {
    await this.parts.sites.admit(actor, site, "forms:edit");
    return { site, page, locale: normalLocale(locale) ?? locale };
  }

  async #all(actor: Actor, site: string): Promise<{ draft: Draft; live: PageVersion | null }[]> {
    const { store, sites } = this.parts;
    await sites.admit(actor, site, "forms:edit");
    const drafts = (await store.list<Draft>(draftsPrefix(site), { limit: 2 * MAX_PAGES })).map((
      { value },
    ) => value);
    const live = await store.getMany<PageVersion>(
      drafts.map((draft) => liveKey({ ...draft, site })),
    );
    return drafts.map((draft, index) => ({ draft, live: live[index]!.value }));
  }

  async #assertRoom(site: string, adding: number): Promise<void> {
    const existing = await this.parts.store.list(draftsPrefix(site), { limit: MAX_PAGES });
    if (existing.length + adding <= MAX_PAGES) return;
    const message =
      `A site has at most ${MAX_PAGES} pages, counting each locale. Add another site.`;
    throw new ApiError(409, "pages.limit_reached", message);
  }

  /** Renaming a form that has its own destinations would send it to the site's general inbox. */
  async #assertKeepsRouting(
    transaction: ReadingTransaction,
    actor: Actor,
    { site, page }: PageAddress,
    next: PageContent,
    draft: Draft | null,
  ): Promise<void> {
    if (hasScope(actor, "site:infra")) return;
    const { store } = this.parts;
    // A locale's first version is held against the page's other locales.
    const earlier = draft?.publishedSections ??
      (await Array.fromAsync(store.scan<Draft>([...draftsPrefix(site), page])))
        .flatMap(({ value }) => value.publishedSections ?? []);
    const { forms } = await readSettings(this.parts, site, transaction);
    const dropped = forms.find((entry) =>
      entry.page === page && earlier.includes(entry.section) &&
      !next.sections.some(({ id }) => id === entry.section)
    );
    if (dropped === undefined) return;
    throw forbidden(
      `The section ${dropped.section} has delivery options of its own, so removing or renaming it ` +
        "needs the scope site:infra. Keep its id, or ask an admin to publish.",
    );
  }

  #view(site: string, draft: Draft, live: PageVersion | null): PageView {
    const { page, locale } = draft;
    const base = `${this.parts.publicUrl}/v1/interactions/${site}/${page}`;
    const published = live ? decodePage(live).sections : [];
    return {
      page,
      locale,
      ...decodePage(draft),
      saved_at: isoTime(draft.savedAt),
      published_at: isoTimeOrNull(live?.savedAt ?? null),
      has_unpublished_changes: !isDeepStrictEqual(draft.content, live?.content),
      urls: Object.fromEntries(published.map(({ id }) => [id, `${base}/${id}?locale=${locale}`])),
    };
  }
}
