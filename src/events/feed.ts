import { Buffer } from "node:buffer";
import { z } from "zod";
import { type Actor, requireScope } from "../access/actor.ts";
import { KIB, MIB } from "../platform/bytes.ts";
import { notFound } from "../platform/errors.ts";
import { type Page, pageQuery } from "../platform/http/paging.ts";
import { queryInstant } from "../platform/http/validation.ts";
import type { Catalog } from "./catalog/catalog.ts";
import { cursorExpired, readingStart, toCursor } from "./cursor.ts";
import { renderEvent, type StoredEvent } from "./event.ts";
import type { EventLog } from "./log/event_log.ts";
import type { Place } from "./log/keys.ts";
import { mask, matchesAny } from "./masks.ts";
import { canSee } from "./visibility.ts";

/** Less room for the commas and the page's own fields. */
const MAX_PAGE_BYTES = 4 * MIB - 2 * KIB;
const MAX_SCANNED = 5000;
const EVENTS_PER_READ = 250;

export const feedQuery = pageQuery.extend({
  types: z.string().transform((list) => list.split(",").filter((item) => item.trim() !== ""))
    .pipe(z.array(mask).min(1).max(100)).optional()
    .describe("Comma-separated masks, such as `card.*,order.paid`."),
  since: queryInstant.optional().describe("Stored at this time or later."),
  until: queryInstant.optional().describe("Stored before this time."),
  order: z.enum(["asc", "desc"]).default("asc"),
});
export type FeedQuery = z.output<typeof feedQuery>;

/** The events after `low`, up to and including `high`. */
interface Span {
  low: Place;
  high: Place;
}

/** The log as one key may read it. Events come as their JSON. */
export class Feed {
  constructor(private readonly catalog: Catalog, private readonly log: EventLog) {}

  async get(actor: Actor, id: string): Promise<string> {
    requireScope(actor, "webhooks:manage");
    const [, ulid] = /^evt_([0-9a-f]{32})$/.exec(id) ?? [];
    const event = ulid ? await this.log.byUlid(actor.orgId, ulid) : null;
    const visible = event && canSee(actor, event, await this.catalog.of(actor.orgId));
    const data = visible && await this.log.data(event);
    if (!data) throw notFound("event");
    return renderEvent(event, data);
  }

  async page(actor: Actor, query: FeedQuery): Promise<Page<string>> {
    requireScope(actor, "webhooks:manage");
    const { orgId } = actor;
    const forward = query.order === "asc";
    const types = await this.catalog.of(orgId);
    const span = await this.#span(orgId, query);
    const data: string[] = [];
    let bytes = 0;
    let scanned = 0;
    let { position } = forward ? span.low : span.high;
    let place = forward ? span.low : span.high;
    for await (const event of this.#scan(orgId, span, query)) {
      // Going backward, the cursor is the place of the first event that is not on the page.
      if (!forward) place = event;
      if (data.length === query.limit || scanned++ === MAX_SCANNED) break;
      if (matchesAny(event.type, query.types ?? ["*"]) && canSee(actor, event, types)) {
        const eventData = await this.log.data(event);
        if (eventData === null) throw cursorExpired();
        const json = renderEvent(event, eventData);
        if ((bytes += Buffer.byteLength(json)) > MAX_PAGE_BYTES) break;
        data.push(json);
      }
      position += forward ? 1 : -1;
      if (forward) place = event;
    }
    const hasMore = forward ? position < span.high.position : position > span.low.position;
    if (!forward && !hasMore && position === span.low.position) place = span.low;
    return { data, next_cursor: toCursor(place), has_more: hasMore };
  }

  async #span(orgId: number, { after, since, until, order }: FeedQuery): Promise<Span> {
    const { log } = this;
    const low = await readingStart(log, orgId, since, order === "asc" ? after : undefined);
    const high = await (until === undefined ? log.head(orgId) : log.placeBeforeTime(orgId, until));
    if (order === "asc" || after === undefined) return { low, high };
    const cursor = await readingStart(log, orgId, undefined, after);
    return { low, high: cursor.position < high.position ? cursor : high };
  }

  async *#scan(orgId: number, { low, high }: Span, query: FeedQuery): AsyncIterable<StoredEvent> {
    const step = query.order === "asc" ? 1 : -1;
    let next = step === 1 ? low.position + 1 : high.position;
    let left = high.position - low.position;
    for (let size = Math.min(query.limit + 1, EVENTS_PER_READ); left > 0; size = EVENTS_PER_READ) {
      const limit = Math.min(size, left);
      const events = await (step === 1
        ? this.log.after(orgId, next - 1, limit)
        : this.log.backFrom(orgId, next, limit));
      // The purge overtook this read.
      if (events[0]?.position !== next) {
        throw cursorExpired();
      }
      yield* events;
      next += step * events.length;
      left -= events.length;
    }
  }
}
