import type { StoredEvent } from "../../../events/event.ts";
import type { LogEntry } from "../../../events/log/entries.ts";
import type { EventLog } from "../../../events/log/event_log.ts";
import { MIB } from "../../../platform/bytes.ts";
import type { OrgId } from "../../../platform/ids.ts";
import type { Member } from "../../history/delivery.ts";
import { selects } from "../../selection.ts";
import { type Item, MAX_BODY_BYTES } from "../../sending/message.ts";
import type { Span } from "../../webhook.ts";
import type { Unread } from "../decision/protocol.ts";
import type { EventFacts } from "../state/event.ts";
import { bytesOf, factsOf, type SelectionContext } from "./event_facts.ts";

const MIN_PAGE = 32;
const MAX_PAGE = 500;
/** Bounds how long an outcome waits to be recorded behind events that the webhook does not want. */
const MAX_AHEAD = 1500;
const MAX_AHEAD_BYTES = 2 * MIB;

/**
 * One lane's view of the log. It keeps what it has read ahead, so that sending reads nothing again.
 */
export class LogReader {
  /** Consecutive entries of the log. `#facts` describes each, at the same index. */
  #entries: LogEntry[] = [];
  #facts: EventFacts[] = [];
  #judgedFor: Pick<SelectionContext, "webhook" | "types"> | null = null;
  /** The log's last position, as far as the lane has been told of it. */
  #head = 0;
  #mustReadHead = true;

  constructor(private readonly log: EventLog, private readonly orgId: OrgId) {}

  /** Reads from the start of a span until it has `enough` events to send, or has read far ahead. */
  async read(
    selection: SelectionContext,
    { after, through }: Span,
    enough: number,
  ): Promise<Unread> {
    this.#dropThrough(after);
    this.#judgeAgainIfChanged(selection);
    const end = through === Infinity ? await this.#knownHead() : through;
    // The last position that has expired, or `after` if none that matters has.
    let goneThrough = after;
    for (let page = Math.max(enough, MIN_PAGE);; page *= 2) {
      if (this.#mayHaveLostEvents(goneThrough, selection.steadyNow)) {
        goneThrough = await this.#goneThrough(after);
        this.#dropThrough(goneThrough);
      }
      const reached = this.#entries.at(-1)?.position ?? goneThrough;
      if (reached >= end || this.#hasEnough(enough)) {
        const events = this.#facts.filter(({ position }) => position <= through);
        return { after: goneThrough, events, hasMore: reached < end };
      }
      if (!await this.#readPage(selection, reached, Math.min(page, MAX_PAGE, end - reached))) {
        this.forget();
        this.noteHead(null);
        return { after: await this.#goneThrough(after), events: [], hasMore: true };
      }
    }
  }

  /** What is true now of the event at a position, its data included. */
  async factsAt(selection: SelectionContext, position: number): Promise<EventFacts> {
    const entry = await this.log.entry(this.orgId, position);
    if (entry === null) {
      const none = { id: null, type: null, object: 0, bytes: 0 };
      return { ...none, position, expiresAt: selection.steadyNow, obstacle: "expired" };
    }
    const facts = factsOf(entry, selection);
    if (entry.damaged || facts.obstacle !== null) return facts;
    const [event, data] = await this.log.withData(entry);
    if (event.erased) return factsOf(event, selection);
    return data === null ? { ...facts, obstacle: "damaged" } : facts;
  }

  /** The events of a request. Null if any of them may no longer be sent, or they no longer fit. */
  async itemsToSend(
    { webhook, types }: SelectionContext,
    members: Member[],
  ): Promise<Item[] | null> {
    const { log } = this;
    let bytes = 0;
    const items = await Promise.all(members.map(async ([position, sequence]) => {
      const event = this.#entries[position - (this.#entries[0]?.position ?? 0)] ??
        await log.entry(this.orgId, position);
      if (!event || event.damaged || log.isExpired(event) || !selects(webhook, event, types)) {
        return null;
      }
      // Queued events were measured when they joined the queue, and the payload may have been thin
      // then.
      if (members.length > 1) bytes += bytesOf(event, webhook);
      const data = event.erased || bytes > MAX_BODY_BYTES ? null : await log.data(event);
      return data === null ? null : { event, data, sequence };
    }));
    return items.every((item) => item !== null) ? items : null;
  }

  /** The log has reached `position`. Null says that the head is in doubt, and must be read. */
  noteHead(position: number | null): void {
    if (position === null) this.#mustReadHead = true;
    else this.#head = Math.max(this.#head, position);
  }

  forget(): void {
    this.#entries = [];
    this.#facts = [];
  }

  async #knownHead(): Promise<number> {
    if (this.#mustReadHead) {
      this.#mustReadHead = false;
      this.#head = 0;
      this.noteHead((await this.log.head(this.orgId)).position);
    }
    return this.#head;
  }

  /** False if the events just after `position` have been purged. */
  async #readPage(selection: SelectionContext, position: number, count: number): Promise<boolean> {
    const entries = await this.log.after(this.orgId, position, count);
    if (entries[0]?.position !== position + 1) return false;
    this.#entries.push(...entries);
    this.#facts.push(...entries.map((entry) => factsOf(entry, selection)));
    return true;
  }

  #judgeAgainIfChanged(selection: SelectionContext): void {
    const { webhook, types } = selection;
    if (webhook === this.#judgedFor?.webhook && types === this.#judgedFor.types) return;
    this.#facts = this.#entries.map((entry) => factsOf(entry, selection));
    this.#judgedFor = selection;
  }

  /** Whether what was read ahead starts with an expired event, or with a gap after `position`. */
  #mayHaveLostEvents(position: number, steadyNow: number): boolean {
    const [first] = this.#facts;
    return first !== undefined && (first.position > position + 1 || first.expiresAt <= steadyNow);
  }

  async #goneThrough(atLeast: number): Promise<number> {
    return Math.max(atLeast, (await this.log.goneThrough(this.orgId)).position);
  }

  #dropThrough(position: number): void {
    const passed = position + 1 - (this.#entries[0]?.position ?? 0);
    if (passed < 0) return this.forget();
    this.#entries.splice(0, passed);
    this.#facts.splice(0, passed);
  }

  #hasEnough(enough: number): boolean {
    let bytes = 0;
    for (const { data } of this.#entries as StoredEvent[]) {
      if (typeof data === "string") bytes += data.length;
    }
    return this.#facts.length >= MAX_AHEAD || bytes >= MAX_AHEAD_BYTES ||
      this.#facts.filter(({ obstacle }) => obstacle !== "withheld").length >= enough;
  }
}
