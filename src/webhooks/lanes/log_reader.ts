import type { StoredEvent } from "../../events/event.ts";
import type { EventLog } from "../../events/log/event_log.ts";

const PAGE_SIZE = 100;

/** One lane's view of the log, read ahead a page at a time. */
export class LogReader {
  #page: StoredEvent[] = [];

  constructor(private readonly log: EventLog, private readonly orgId: number) {}

  /** Null once the event has expired. */
  async at(position: number): Promise<StoredEvent | null> {
    const event = this.#fromPage(position);
    if (event === undefined) return await this.log.at(this.orgId, position);
    return this.log.isExpired(event) ? null : event;
  }

  /** The event after `position`; or, where that has expired, the last position that has. */
  async next(position: number): Promise<StoredEvent | { expiredThrough: number } | null> {
    const { log, orgId } = this;
    if (this.#fromPage(position + 1) === undefined) {
      if ((await log.head(orgId)).position <= position) return null;
      this.#page = await log.after(orgId, position, PAGE_SIZE);
    }
    const event = this.#fromPage(position + 1);
    if (event && !log.isExpired(event)) return event;
    return { expiredThrough: (await log.expiredThrough(orgId)).position };
  }

  #fromPage(position: number): StoredEvent | undefined {
    return this.#page[position - (this.#page[0]?.position ?? 0)];
  }
}
