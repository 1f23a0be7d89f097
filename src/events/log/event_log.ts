import { toText } from "../../platform/bytes.ts";
import { ApiError } from "../../platform/errors.ts";
import { type Ulid, ulidFloor } from "../../platform/ids.ts";
import type { Platform } from "../../platform/platform.ts";
import { sha256 } from "../../platform/sealing.ts";
import { Signal } from "../../platform/signal.ts";
import { readChunks } from "../../platform/store/chunks.ts";
import type { Version } from "../../platform/store/transaction.ts";
import { type Draft, expiresAt, renderEvent, RETENTION, type StoredEvent } from "../event.ts";
import { Appender, type Staged } from "./appender.ts";
import { dataKey, floorKey, headKey, LOG_START, NEWS_PREFIX, type Place } from "./keys.ts";
import { readSegments } from "./segments.ts";
import { LogTail } from "./tail.ts";

export interface Idempotency {
  /** Prefixed by whoever chose it, so that a publisher cannot collide with the service. */
  key: string;
  /** Equal for requests that mean the same. */
  fingerprint: string;
}

export interface Published {
  /** Each event's JSON. */
  events: string[];
  repeated: boolean;
}

/** Each organisation's events, in commit order, at positions counted from 1. */
export class EventLog {
  /** This node is about to store events. */
  readonly staged = new Signal<Staged>();
  /** This node has just stored events. */
  readonly appended = new Signal<{ orgId: number }>();
  readonly #appenders = new Map<number, Appender>();
  readonly #tail = new LogTail();

  constructor(private readonly platform: Pick<Platform, "store" | "clock" | "meters">) {}

  /** Stores all of `drafts` or none, and settles once they are on disk. */
  async append(orgId: number, drafts: Draft[], idempotency?: Idempotency): Promise<Published> {
    const { clock, meters } = this.platform;
    const started = clock.now();
    const result = await this.#appender(orgId).append({
      drafts,
      idempotency: idempotency &&
        { keyHash: sha256(idempotency.key), fingerprint: idempotency.fingerprint },
    });
    if (!result.earlier) {
      meters.published(drafts.length, clock.now() - started);
      const events = result.events.map((event, index) => renderEvent(event, drafts[index]!.data));
      return { events, repeated: false };
    }
    const { fingerprint, first, count } = result.earlier;
    if (fingerprint !== idempotency?.fingerprint) {
      const message = "This Idempotency-Key was used with another body. Use a new key.";
      throw new ApiError(409, "idempotency_conflict", message);
    }
    const stored = await this.#between(orgId, first.position, first.position + count - 1);
    // Purged between the two reads, so the key is free again.
    if (stored[0]?.position !== first.position) return this.append(orgId, drafts, idempotency);
    const events = stored.map((event, index) => renderEvent(event, drafts[index]!.data));
    return { events, repeated: true };
  }

  async head(orgId: number): Promise<Place> {
    return this.#appenders.get(orgId)?.knownHead ??
      await this.platform.store.value<Place>(headKey(orgId)) ?? LOG_START;
  }

  /** Oldest first, and at times fewer than there are. Expired events are included until they are purged. */
  async after(orgId: number, position: number, limit: number): Promise<StoredEvent[]> {
    return this.#tail.after(orgId, position, limit) ??
      await this.#between(orgId, position + 1, position + limit);
  }

  /** Newest first, starting with the event at `position`. */
  async backFrom(orgId: number, position: number, limit: number): Promise<StoredEvent[]> {
    return (await this.#between(orgId, position - limit + 1, position)).reverse();
  }

  /** Null when there is no such event, or it has expired. */
  async at(orgId: number, position: number): Promise<StoredEvent | null> {
    const [event] = await this.#between(orgId, position, position);
    return event && !this.isExpired(event) ? event : null;
  }

  async byUlid(orgId: number, ulid: Ulid): Promise<StoredEvent | null> {
    const event = await this.at(orgId, (await this.placeBefore(orgId, ulid)).position + 1);
    return event?.ulid === ulid ? event : null;
  }

  /** Null when the event was purged after it was read. */
  async data({ orgId, position, data }: StoredEvent): Promise<string | null> {
    if (typeof data === "string") return data;
    const bytes = await readChunks(this.platform.store, dataKey(orgId, position), data);
    return bytes && toText(bytes);
  }

  isExpired(event: StoredEvent): boolean {
    return expiresAt(event) <= this.platform.clock.now();
  }

  /** Null past the head, and before the newest purged event. */
  async place(orgId: number, position: number): Promise<Place | null> {
    const [event] = await this.#between(orgId, position, position);
    const place = event ?? await this.platform.store.value<Place>(floorKey(orgId)) ?? LOG_START;
    return place.position === position ? { position, ulid: place.ulid } : null;
  }

  /** The place of the newest expired event. */
  expiredThrough(orgId: number): Promise<Place> {
    return this.placeBeforeTime(orgId, this.platform.clock.now() - RETENTION + 1);
  }

  /** The place of the last event stored before `time`. */
  placeBeforeTime(orgId: number, time: number): Promise<Place> {
    return this.placeBefore(orgId, ulidFloor(time));
  }

  /** Ids grow along the log, so a binary search does the work of an index by id or by time. */
  async placeBefore(orgId: number, ulid: Ulid): Promise<Place> {
    const { store } = this.platform;
    const [floor, head] = await store.getPair<Place, Place>(floorKey(orgId), headKey(orgId));
    if (head.value === null || head.value.ulid < ulid) return head.value ?? LOG_START;
    let low = floor.value ?? LOG_START;
    let high = head.value.position;
    // The oldest event is tried first: looking for expired ones usually ends there.
    for (let probe = low.position + 1; probe < high; probe = Math.ceil((low.position + high) / 2)) {
      const [segment = []] = await readSegments(store, orgId, probe, probe);
      // Purged meanwhile.
      if (!segment.some(({ position }) => position === probe)) return this.placeBefore(orgId, ulid);
      for (const event of segment) {
        if (event.ulid < ulid) low = { position: event.position, ulid: event.ulid };
        else high = Math.min(high, event.position);
      }
    }
    return low;
  }

  /** Organisations with events that some webhook may not have noticed. Delete a mark to clear it. */
  async *news(): AsyncIterable<{ orgId: number; mark: Version }> {
    for await (const mark of this.platform.store.scan(NEWS_PREFIX)) {
      yield { orgId: mark.key.at(-1) as number, mark };
    }
  }

  async #between(orgId: number, first: number, last: number): Promise<StoredEvent[]> {
    const segments = await readSegments(this.platform.store, orgId, first, last);
    return segments.flat().filter(({ position }) => position >= first && position <= last);
  }

  #appender(orgId: number): Appender {
    let appender = this.#appenders.get(orgId);
    if (appender === undefined) {
      appender = new Appender(this.platform, orgId, {
        staged: (staged) => this.staged.emit(staged),
        stored: ({ events }, bytes) => {
          this.#tail.add(events, bytes);
          this.appended.emit({ orgId });
        },
      });
      this.#appenders.set(orgId, appender);
    }
    return appender;
  }
}
