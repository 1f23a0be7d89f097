import { stringify } from "csv-stringify/sync";
import { z } from "zod";
import { toBytes } from "../../platform/bytes.ts";
import { isoTime } from "../../platform/clock.ts";
import { queryInstant } from "../../platform/http/validation.ts";
import type { Platform } from "../../platform/platform.ts";
import { locale, slug } from "../definitions/page.ts";
import { type Answer, type Content, publicContent } from "./content.ts";
import type { Receipt } from "./receipt.ts";
import { openEach } from "./scan.ts";

export const EXPORT_TYPES = { csv: "text/csv", jsonl: "application/x-ndjson" } as const;

export const exportQuery = z.strictObject({
  format: z.enum(["csv", "jsonl"]).default("csv"),
  page: slug.optional(),
  section: slug.optional(),
  locale: locale.optional(),
  since: queryInstant.optional().describe("Received at this time or later."),
  until: queryInstant.optional().describe("Received before this time."),
  delimiter: z.enum(["comma", "semicolon"]).default("comma")
    .describe("Excel expects semicolons in countries that write decimals with a comma."),
});
export type ExportQuery = z.output<typeof exportQuery>;

type Parts = Pick<Platform, "store" | "sealer" | "clock">;
type Rows = () => AsyncIterable<{ receipt: Receipt; content: Content }>;

/** No field's name starts with an underscore, so none can collide with these. */
const OWN_COLUMNS = ["_receipt", "_received_at", "_page", "_section", "_locale", "_consent"];

/** The submissions that are still kept and not held, oldest first, written as they are read. */
export async function exportResponse(
  parts: Parts,
  site: string,
  query: ExportQuery,
): Promise<Response> {
  const { format, since } = query;
  const until = Math.min(query.until ?? Infinity, parts.clock.now() + 1);
  const wanted = (receipt: Receipt): boolean =>
    receipt.held === null &&
    (["page", "section", "locale"] as const).every((part) =>
      (query[part] ?? receipt[part]) === receipt[part]
    );
  const rows: Rows = async function* () {
    for await (const { receipt, content } of openEach(parts, site, { since, until }, wanted)) {
      if (content) yield { receipt, content };
    }
  };
  const lines = format === "csv" ? csvLines(rows, await columnsOf(rows), query) : jsonLines(rows);
  return new Response(ReadableStream.from(lines), {
    headers: {
      "content-type": `${EXPORT_TYPES[format]}; charset=utf-8`,
      "content-disposition": `attachment; filename="${site}-submissions.${format}"`,
      "x-content-type-options": "nosniff",
      "cache-control": "private, no-store",
    },
  });
}

/** Forms change over time, so the columns take a pass of their own. */
async function columnsOf(rows: Rows): Promise<string[]> {
  const names = new Set<string>();
  for await (const { content } of rows()) for (const { name } of content.answers) names.add(name);
  return [...names];
}

async function* csvLines(
  rows: Rows,
  columns: string[],
  { delimiter }: ExportQuery,
): AsyncIterable<Uint8Array> {
  const options = {
    delimiter: delimiter === "comma" ? "," : ";",
    record_delimiter: "windows",
    quoted_string: true,
    escape_formulas: true,
  };
  // Without the byte order mark, Excel reads the file in the computer's legacy code page.
  yield toBytes(stringify([[...OWN_COLUMNS, ...columns]], { ...options, bom: true }));
  for await (
    const { receipt: { id, receivedAt, page, section, locale }, content: { answers, consent } }
      of rows()
  ) {
    const cells = new Map(answers.map(({ name, value }) => [name, cellOf(value)]));
    const own = [id, isoTime(receivedAt), page, section, locale, cellOf(consent)];
    yield toBytes(stringify([[...own, ...columns.map((name) => cells.get(name) ?? "")]], options));
  }
}

function cellOf(value: Answer["value"]): string {
  if (typeof value === "boolean") return value ? "Yes" : "No";
  return typeof value === "string" ? value : value.map(({ name }) => name).join(", ");
}

async function* jsonLines(rows: Rows): AsyncIterable<Uint8Array> {
  for await (const { receipt: { id, receivedAt, page, section, locale }, content } of rows()) {
    const line = {
      id,
      received_at: isoTime(receivedAt),
      page,
      section,
      locale,
      ...publicContent(content),
    };
    yield toBytes(`${JSON.stringify(line)}\n`);
  }
}
