import { MIB } from "../../platform/bytes.ts";
import type { StoredEvent } from "../event.ts";

const MAX_GROUPS = 256;
const MAX_BYTES = 2 * MIB;

/** The events that this node stored last, which every webhook that keeps up is about to read. */
export class LogTail {
  readonly #groups: { events: StoredEvent[]; bytes: number }[] = [];
  #bytes = 0;

  /** `events` follow each other in one log, and take `bytes` when stored. */
  add(events: StoredEvent[], bytes: number): void {
    this.#groups.push({ events, bytes });
    this.#bytes += bytes;
    while (this.#bytes > MAX_BYTES || this.#groups.length > MAX_GROUPS) {
      this.#bytes -= this.#groups.shift()!.bytes;
    }
  }

  /** The event after `position` and some that follow it, or null when it is not held. */
  after(orgId: number, position: number, limit: number): StoredEvent[] | null {
    for (let index = this.#groups.length - 1; index >= 0; index--) {
      const { events } = this.#groups[index]!;
      const offset = position + 1 - events[0]!.position;
      if (events[0]!.orgId !== orgId || offset < 0) continue;
      return offset < events.length ? events.slice(offset, offset + limit) : null;
    }
    return null;
  }
}
