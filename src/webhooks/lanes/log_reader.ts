import { eventId, type StoredEvent } from "../../events/event.ts";
import type { EventLog } from "../../events/log/event_log.ts";

const PAGE_SIZE = 100;

/** One lane's view of the log, read ahead a page at a time. */
export class LogReader {
  #page: StoredEvent[];

  /** Given `staged` events, it reads as if the log ended with them. */
  constructor(
    private readonly log: EventLog,
    private readonly orgId: number,
    private readonly staged?: StoredEvent[],
  ) {
    this.#page = staged ?? [];
  }

  /** Null once the event has expired. */
  async at(position: number): Promise<StoredEvent | null> {
    if (!this.#fromPage(position)) {
      this.#page = await this.log.after(this.orgId, position - 1, PAGE_SIZE);
    }
    const event = this.#fromPage(position);
    return event && !this.log.isExpired(event) ? event : null;
  }

  /** The event after `position`; or, where that has expired, the last position that has. */
  async next(position: number): Promise<StoredEvent | { expiredThrough: number } | null> {
    const atHead = !this.#fromPage(position + 1) &&
      (this.staged?.at(-1) ?? await this.log.head(this.orgId)).position <= position;
    return atHead
      ? null
      : await this.at(position + 1) ?? { expiredThrough: await this.expiredThrough() };
  }

  async expiredThrough(): Promise<number> {
    return (await this.log.expiredThrough(this.orgId)).position;
  }

  async data(event: StoredEvent): Promise<string> {
    const data = await this.log.data(event);
    // If it was purged just now, the next run sees that. If not, the worker's back-off applies.
    if (data === null) throw new Error(`The data of ${eventId(event)} is missing from the store`);
    return data;
  }

  #fromPage(position: number): StoredEvent | undefined {
    return this.#page[position - (this.#page[0]?.position ?? 0)];
  }
}
