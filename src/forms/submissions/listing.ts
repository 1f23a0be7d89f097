import { z } from "zod";
import { type Page, pageLimit, pageQuery, readPage } from "../../platform/http/paging.ts";
import type { Platform } from "../../platform/platform.ts";
import type { Content } from "./content.ts";
import {
  heldPrefix,
  readIndexedReceipts,
  type Receipt,
  receiptsPrefix,
  undeliveredPrefix,
} from "./receipt.ts";
import { openEach } from "./scan.ts";

/** Past this, a page ends short and says that there is more. */
const MAX_LOOKED_AT = 2000;

export const listQuery = pageQuery.extend({
  limit: pageLimit(50),
  show: z.enum(["accepted", "held", "undelivered"]).default("accepted")
    .describe("`held` is what is held as spam or for review, which the others leave out."),
  q: z.string().trim().max(200).optional().describe(
    "Words that its kept values or file names must all contain.",
  ),
});
export type ListQuery = z.output<typeof listQuery>;

type Parts = Pick<Platform, "store" | "sealer" | "clock">;

/** Newest first. */
export async function listReceipts(
  parts: Parts,
  site: string,
  query: ListQuery,
): Promise<Page<Receipt>> {
  const { store } = parts;
  if (query.q) return await search(parts, site, query, query.q);
  if (query.show !== "accepted") {
    return await readIndexedReceipts(
      store,
      site,
      (query.show === "held" ? heldPrefix : undeliveredPrefix)(site),
      query,
    );
  }
  const data: Receipt[] = [];
  for (let { after } = query, looked = 0;;) {
    const limit = looked === 0 ? query.limit : 200;
    const page = await readPage<Receipt>(
      store,
      receiptsPrefix(site),
      { after, limit },
      "newest first",
    );
    const accepted = page.data.filter(({ held }) => held === null);
    const room = query.limit - data.length;
    data.push(...accepted.slice(0, room));
    if (accepted.length > room) return { data, next_cursor: data.at(-1)!.id, has_more: true };
    if (!page.has_more || accepted.length === room || (looked += limit) >= MAX_LOOKED_AT) {
      return { ...page, data };
    }
    after = page.next_cursor!;
  }
}

async function search(
  parts: Parts,
  site: string,
  { after, limit, show }: ListQuery,
  text: string,
): Promise<Page<Receipt>> {
  const words = folded(text).split(/\s+/);
  const shown = ({ held, deliveries }: Receipt): boolean =>
    show === "undelivered"
      ? deliveries.some(({ status }) => status === "undelivered")
      : (held !== null) === (show === "held");
  const page: Page<Receipt> = { data: [], next_cursor: null, has_more: false };
  let looked = 0;
  for await (
    const { receipt, content } of openEach(parts, site, { after, newestFirst: true }, shown)
  ) {
    if (page.data.length === limit || looked++ === MAX_LOOKED_AT) {
      return { ...page, has_more: true };
    }
    const haystack = content && searchableText(content);
    if (haystack && words.every((word) => haystack.includes(word))) page.data.push(receipt);
    page.next_cursor = receipt.id;
  }
  return page;
}

export function folded(text: string): string {
  return text.normalize("NFKC").toLowerCase();
}

export function searchableText({ answers }: Content): string {
  const texts = answers.flatMap(({ value }) =>
    Array.isArray(value) ? value.map(({ name }) => name) : typeof value === "string" ? [value] : []
  );
  return folded(texts.join("\n"));
}
