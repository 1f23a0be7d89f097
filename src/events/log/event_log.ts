import { LIFETIME } from "../../platform/cache.ts";
import { ApiError } from "../../platform/errors.ts";
import type { OrgId, Ulid } from "../../platform/ids.ts";
import type { Platform } from "../../platform/platform.ts";
import { sha256 } from "../../platform/sealing.ts";
import { Signal } from "../../platform/signal.ts";
import type { Transaction, Version } from "../../platform/store/transaction.ts";
import {
  expiresAt,
  type NewEvent,
  type Place,
  renderCompact,
  renderEvent,
  RETENTION,
  type Stamp,
  storedAt,
  type StoredEvent,
} from "../event.ts";
import { Appender, type Head } from "./appender.ts";
import { type LogEntry, readEntries, readSomeEntries, searchLog, soundAfter } from "./entries.ts";
import { eraseData, pullBackDataExpiry } from "./erase.ts";
import { floorKey, headKey, HEADS_PREFIX, LOG_START, NEWS_PREFIX } from "./keys.ts";
import { readData } from "./large_data.ts";
import { LogIndex } from "./log_index.ts";
import { readRecords, uidHash } from "./publish_records.ts";
import { restamp } from "./restamp.ts";
import { LogTail } from "./tail.ts";

export interface Idempotency {
  /** Prefixed by whoever chose it, so that a publisher cannot collide with the service. */
  key: string;
  /** Equal for requests that mean the same. */
  fingerprint: string;
  /** What a store of format 1 would have recorded for this request. */
  formatOneFingerprint?(): string;
  /** For this many milliseconds the key alone makes a repeat, whatever the fingerprint. */
  keyAloneFor?: number;
}

export interface Published {
  /** Each event's JSON. */
  events: string[];
  stored: StoredEvent[];
  repeated: boolean;
}

/** Each organisation's events, in commit order, at positions counted from 1. */
export class EventLog {
  /** This node has just stored events, or has heard that another did, perhaps without the new head. */
  readonly appended = new Signal<{ orgId: OrgId; head: Head | null; elsewhere?: true }>();
  readonly index: LogIndex;
  readonly #appenders = new Map<OrgId, Appender>();
  #tail = new LogTail();

  constructor(
    private readonly platform: Pick<Platform, "store" | "clock" | "clockWatch" | "meters">,
  ) {
    this.index = new LogIndex(platform.store);
  }

  /** Stores all of `drafts` or none, and settles once they are on disk. */
  async append(orgId: OrgId, drafts: NewEvent[], idempotency?: Idempotency): Promise<Published> {
    const { clock, meters } = this.platform;
    const started = clock.elapsed();
    const result = await this.#appender(orgId).append({
      drafts,
      idempotency: idempotency &&
        { keyHash: sha256(idempotency.key), fingerprint: idempotency.fingerprint },
    });
    if ("takenUid" in result) {
      const message = `Another event has the uid ${result.takenUid}. Give each event its own.`;
      throw new ApiError(409, "events.uid_taken", message);
    }
    const renderDraft = (event: StoredEvent, index: number): string =>
      renderCompact(event, drafts[index]!.compactData ?? drafts[index]!.data);
    if ("events" in result) {
      meters.published(drafts.length, clock.elapsed() - started);
      return { events: result.events.map(renderDraft), stored: result.events, repeated: false };
    }
    const { fingerprint, first, count } = result.earlier;
    const isKeyEnough = idempotency?.keyAloneFor !== undefined && count === drafts.length &&
      clock.now() - storedAt(first) < idempotency.keyAloneFor;
    if (
      !isKeyEnough && fingerprint !== idempotency?.fingerprint &&
      fingerprint !== idempotency?.formatOneFingerprint?.()
    ) {
      const message = "This Idempotency-Key was used with another body. Use a new key.";
      throw new ApiError(409, "idempotency_conflict", message);
    }
    await this.platform.store.confirmReads();
    const entries = await this.#between(orgId, first.position, first.position + count - 1);
    // Purged between the two reads, so the key is free again.
    if (entries[0]?.position !== first.position) return this.append(orgId, drafts, idempotency);
    const stored = entries.map((entry) => {
      if (!entry.damaged) return entry;
      const message = "What this Idempotency-Key stored is damaged. Publish it with a new key.";
      throw new ApiError(409, "idempotency_conflict", message);
    });
    // The repeat may have its keys in another order, and the answer is the first one.
    const events = await Promise.all(stored.map(async (event, index) => {
      const data = await this.data(event);
      return data === null ? renderDraft(event, index) : renderEvent(event, data);
    }));
    return { events, stored, repeated: true };
  }

  noteAppendElsewhere(orgId: OrgId, head: Head | null): void {
    // Otherwise the next append here would try the old head, and fail the commit that it shares.
    const appender = this.#appenders.get(orgId);
    if (head) appender?.learnHead(head);
    else appender?.forgetHead();
    this.appended.emit({ orgId, head, elsewhere: true });
  }

  async head(orgId: OrgId): Promise<Place> {
    const appender = this.#appenders.get(orgId);
    const known = appender?.isWriting ? null : appender?.knownHead;
    return known ?? await this.platform.store.value<Place>(headKey(orgId)) ?? LOG_START;
  }

  /** Oldest first, and at times fewer than there are. Expired events are included until they are purged. */
  async after(orgId: OrgId, position: number, limit: number): Promise<LogEntry[]> {
    const { store, clock } = this.platform;
    const held = this.#tail.after(orgId, position, limit);
    // Another node may erase an event, and then waits only as long as a cache lasts.
    if (held && (!store.traits.shared || Math.abs(clock.now() - storedAt(held[0]!)) < LIFETIME)) {
      return held;
    }
    return await readSomeEntries(store, orgId, position + 1, position + limit);
  }

  /** Newest first, starting with the event at `position`. */
  async backFrom(orgId: OrgId, position: number, limit: number): Promise<LogEntry[]> {
    return (await this.#between(orgId, position - limit + 1, position)).reverse();
  }

  /** What lies at a position, expired or not. Null when it is purged or not yet used. */
  async entry(orgId: OrgId, position: number): Promise<LogEntry | null> {
    return (await this.after(orgId, position - 1, 1))[0] ?? null;
  }

  /** Null when there is no such event, or it has expired or is damaged. */
  async at(orgId: OrgId, position: number): Promise<StoredEvent | null> {
    const entry = position > 0 ? await this.entry(orgId, position) : null;
    return entry && !entry.damaged && !this.isExpired(entry) ? entry : null;
  }

  async byUlid(orgId: OrgId, ulid: Ulid): Promise<StoredEvent | null> {
    const { store } = this.platform;
    const before = await searchLog(store, orgId, (place) => place.ulid < ulid);
    const event = await soundAfter(store, orgId, before.position);
    return event?.ulid === ulid && !this.isExpired(event) ? event : null;
  }

  async byUid(orgId: OrgId, uid: string): Promise<StoredEvent | null> {
    const { store, clock, clockWatch } = this.platform;
    const now = clock.now();
    const times = { now, steady: clockWatch.isSteady ? now : clockWatch.steady.now() };
    const [record] = (await readRecords(store, orgId, [uidHash(uid)], times)).values();
    const event = record && await this.at(orgId, record.first.position);
    return event?.uid === uid ? event : null;
  }

  /** Null when the event was purged after it was read or, if it has not expired, is damaged. */
  data(event: StoredEvent): Promise<string | null> {
    return readData(this.platform.store, event);
  }

  /** Like `data`, but data that was erased since the event was read is not taken for damage. */
  async withData(event: StoredEvent): Promise<[StoredEvent, string | null]> {
    const data = await this.data(event);
    if (data !== null) return [event, data];
    const [now] = await this.#between(event.orgId, event.position, event.position);
    return now && !now.damaged && now.erased ? [now, await this.data(now)] : [event, null];
  }

  /** Erases events' data, each in a commit with `alongside`. Their places and all else stay. */
  erase(orgId: OrgId, positions: number[], alongside?: Transaction): Promise<void> {
    return eraseData(this.platform.store, orgId, positions, alongside)
      .finally(() => this.#tail.forget(orgId));
  }

  isExpired(stamp: Stamp): boolean {
    return expiresAt(stamp) <= this.platform.clock.now();
  }

  /** Whether the log still has everything after `place`, and reached it by the same event. */
  async continuesFrom(orgId: OrgId, { position, ulid }: Place): Promise<boolean> {
    const [entry] = await this.#between(orgId, position, position);
    // A damaged event's id is not known, only that it is no later than the next one's.
    if (entry?.damaged) return ulid <= entry.ulid;
    const place = entry ?? await this.platform.store.value<Place>(floorKey(orgId)) ?? LOG_START;
    return place.position === position && place.ulid === ulid;
  }

  /** The place of the newest event that can no longer be read. */
  expiredThrough(orgId: OrgId): Promise<Place> {
    return this.placeBeforeTime(orgId, this.platform.clock.now() - RETENTION + 1);
  }

  /** The place of the newest event that will stay expired, even if the clock comes back. */
  goneThrough(orgId: OrgId): Promise<Place> {
    return this.placeBeforeTime(orgId, this.platform.clockWatch.steady.now() - RETENTION + 1);
  }

  /** The place of the last event stored before `time`. */
  placeBeforeTime(orgId: OrgId, time: number): Promise<Place> {
    return this.lastPlace(orgId, (place) => storedAt(place) < time);
  }

  /** The last place of which `isBefore` is true. It may go by the id or by the time. */
  lastPlace(orgId: OrgId, isBefore: (place: Place) => boolean): Promise<Place> {
    return searchLog(this.platform.store, orgId, isBefore);
  }

  /** Drops what this node holds in memory of a deleted organisation's log. */
  forget(orgId: OrgId): void {
    this.#appenders.delete(orgId);
    this.#tail.forget(orgId);
  }

  /** Gives the present time to the events that a wrong clock stored in the future. */
  async pullBack(): Promise<void> {
    const { store, clock } = this.platform;
    for await (const { key, value } of store.scan<Place>(HEADS_PREFIX)) {
      const orgId = key.at(-1) as number;
      if (storedAt(value) <= clock.now()) continue;
      await restamp(store, orgId, clock.now());
      this.#appenders.get(orgId)?.forgetHead();
    }
    this.#tail = new LogTail();
    await pullBackDataExpiry(store, clock.now());
  }

  /** Organisations with events that some webhook may not have noticed. Delete a mark to clear it. */
  async *news(): AsyncIterable<{ orgId: OrgId; mark: Version }> {
    for await (const mark of this.platform.store.scan(NEWS_PREFIX)) {
      yield { orgId: mark.key.at(-1) as number, mark };
    }
  }

  #between(orgId: OrgId, first: number, last: number): Promise<LogEntry[]> {
    return readEntries(this.platform.store, orgId, Math.max(first, 1), last);
  }

  #appender(orgId: OrgId): Appender {
    let appender = this.#appenders.get(orgId);
    if (appender === undefined) {
      appender = new Appender(this.platform, orgId, (events, bytes, head) => {
        this.#tail.add(events, bytes);
        this.index.add(events);
        this.appended.emit({ orgId, head });
      });
      this.#appenders.set(orgId, appender);
    }
    return appender;
  }
}
