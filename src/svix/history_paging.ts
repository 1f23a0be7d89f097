// What the lists of messages and attempts share. They are newest first.
import { z } from "zod";
import { channel } from "../events/channels.ts";
import { renderList } from "../events/event.ts";
import { jsonResponse } from "../platform/http/json.ts";
import { queryInstant, uid } from "../platform/http/validation.ts";
import type { HistoryPage, HistoryQuery } from "../webhooks/svix_support/history_walk.ts";
import type { FieldNames } from "./errors.ts";
import { page, pageQuery } from "./paging.ts";
import { flag, listOf } from "./queries.ts";

export const contentQuery = z.object({ with_content: flag(true) });

export const historyQuery = pageQuery.extend({
  ...contentQuery.shape,
  channel: channel.optional(),
  before: queryInstant.optional(),
  after: queryInstant.optional(),
  event_types: listOf(uid).optional(),
});

export const HISTORY_NAMES: FieldNames = { cursor: "query.iterator" };

interface History<Row> {
  read(query: HistoryQuery): Promise<HistoryPage<Row>>;
  cursorOf(row: Row): string;
  /** Its JSON text, so that a payload's numbers keep their digits. */
  render(row: Row): string;
}

export async function historyPage<Row>(
  query: z.output<typeof historyQuery>,
  { read, cursorOf, render }: History<Row>,
): Promise<Response> {
  const { limit, channel, before, after, event_types: types } = query;
  // With `after` alone, Svix gives the page next to that time, as if it had come back from there.
  const iterator = query.iterator ??
    (after !== undefined && before === undefined ? "-" : undefined);
  let cutOffAt: string | undefined;
  const { data, ...rest } = await page({ limit, iterator }, {
    order: "descending",
    async read({ cursor, ...stretch }) {
      const filters = { channel, before, after, types };
      const found = await read({ ...stretch, ...filters, cursor: cursor || undefined });
      cutOffAt = found.cutOffAt;
      return found;
    },
    cursorOf,
    view: render,
  });
  if (cutOffAt && iterator?.startsWith("-")) rest.prevIterator = `-${cutOffAt}`;
  else if (cutOffAt) rest.iterator = cutOffAt;
  return jsonResponse(renderList("data", data as string[], rest), 200);
}
