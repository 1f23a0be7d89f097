import { expiresAt, type Place, type Stamp, type StoredEvent } from "../../src/events/event.ts";
import type { LogEntry } from "../../src/events/log/entries.ts";
import type { EventLog } from "../../src/events/log/event_log.ts";
import { LOG_START } from "../../src/events/log/keys.ts";
import { ulidFloor, ulidTime } from "../../src/platform/ids.ts";
import type { Timeline } from "./timeline.ts";

type ReadByLanes =
  | "head"
  | "goneThrough"
  | "after"
  | "entry"
  | "data"
  | "isExpired";

/** One organisation's log, which can be damaged and purged at will. */
export class MemoryLog implements Pick<EventLog, ReadByLanes> {
  readonly #entries: LogEntry[] = [];
  readonly #lostData = new Set<number>();
  #purged = 0;

  constructor(private readonly clock: Timeline) {}

  get length(): number {
    return this.#entries.length;
  }

  append(orgId: number, type: string, object: number, data: string): StoredEvent {
    const position = this.length + 1;
    const time = Math.max(this.clock.now(), ulidTime(this.#placeAt(this.length).ulid));
    const event: StoredEvent = {
      position,
      ulid: ulidFloor(time).slice(0, 12) + position.toString(16).padStart(20, "0"),
      orgId,
      type,
      createdAt: null,
      apiVersion: "1",
      object: `{"type":"order","id":${object}}`,
      audience: { role: "viewer", profiles: [], collection: null, tags: [] },
      data,
      publishKey: null,
    };
    this.#entries.push(event);
    return event;
  }

  /** Damage to the data alone shows only when the event is about to be sent. */
  damage(position: number, part: "row" | "data"): void {
    const { ulid } = this.#placeAt(position);
    if (part === "data") this.#lostData.add(position);
    else this.#entries[position - 1] = { position, ulid, damaged: true };
  }

  async purge(): Promise<void> {
    this.#purged = Math.max(this.#purged, (await this.goneThrough()).position);
  }

  head(): Promise<Place> {
    return Promise.resolve(this.#placeAt(this.length));
  }

  goneThrough(): Promise<Place> {
    let gone = this.#purged;
    while (gone < this.length && expiresAt(this.#entries[gone]!) <= this.clock.steadyNow()) gone++;
    return Promise.resolve(this.#placeAt(gone));
  }

  after(_orgId: number, position: number, limit: number): Promise<LogEntry[]> {
    return Promise.resolve(this.#entries.slice(Math.max(position, this.#purged), position + limit));
  }

  entry(_orgId: number, position: number): Promise<LogEntry | null> {
    return Promise.resolve(position > this.#purged ? this.#entries[position - 1] ?? null : null);
  }

  data({ position, data }: StoredEvent): Promise<string | null> {
    return Promise.resolve(this.#lostData.has(position) ? null : data as string);
  }

  async withData(event: StoredEvent): Promise<[StoredEvent, string | null]> {
    return [event, await this.data(event)];
  }

  isExpired(stamp: Stamp): boolean {
    return expiresAt(stamp) <= this.clock.now();
  }

  #placeAt(position: number): Place {
    return this.#entries[position - 1] ?? LOG_START;
  }
}
