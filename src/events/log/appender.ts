import { Buffer } from "node:buffer";
import { KIB } from "../../platform/bytes.ts";
import { nextMinute } from "../../platform/clock.ts";
import { nextUlid, type OrgId } from "../../platform/ids.ts";
import type { Platform } from "../../platform/platform.ts";
import { countDaily } from "../../platform/store/daily_counts.ts";
import { GroupQueue, type Waiting } from "../../platform/store/group_queue.ts";
import { RightOfWay } from "../../platform/store/right_of_way.ts";
import type { Entry } from "../../platform/store/store.ts";
import { Transaction } from "../../platform/store/transaction.ts";
import {
  expiresAt,
  type NewEvent,
  type Place,
  stampAt,
  storedAt,
  type StoredEvent,
} from "../event.ts";
import {
  dataExpiry,
  headKey,
  LOG_START,
  logExpiry,
  markNews,
  placeOf,
  publishedSeries,
  type PublishRecord,
  publishRecordKey,
} from "./keys.ts";
import { writeLargeData } from "./large_data.ts";
import { readRecords, type Times, uidHash } from "./publish_records.ts";
import { encode, type Encoded, INLINE_DATA_BYTES, writeSegments } from "./segments.ts";

export interface Append {
  drafts: NewEvent[];
  idempotency?: { keyHash: string; fingerprint: string };
}

/**
 * The events as stored now, the record of an earlier append under the same key, or a uid that
 * another event has.
 */
export type Appended = { events: StoredEvent[] } | { earlier: PublishRecord } | {
  takenUid: string;
};

/** The place of a log's newest event, as one commit stored it. */
export type Head = Entry<Place>;

/** The appends that share a commit, with what each is told once that is on disk. */
interface Group {
  transaction: Transaction;
  results: Map<PendingAppend, Appended>;
  stored: Encoded[];
  bytes: number;
}

type PendingAppend = Waiting<Append, Appended>;

/** Bounds the rows of idempotency keys and uids that one group reads and writes. */
const MAX_GROUP = 500;
/** Leaves room in one commit for those rows. A larger batch goes alone. */
const MAX_GROUP_BYTES = 600 * KIB;

/** Turns one organisation's simultaneous appends into one commit that checks only the log's head. */
export class Appender {
  readonly #queue: GroupQueue<Append, Appended>;
  readonly #way: RightOfWay;
  /** As this node last wrote it or heard of it. If it has moved since, the commit fails. */
  #head: Head | null = null;

  constructor(
    private readonly platform: Pick<Platform, "store" | "clock" | "clockWatch">,
    private readonly orgId: OrgId,
    private readonly onStored: (events: StoredEvent[], bytes: number, head: Head) => void,
  ) {
    this.#way = new RightOfWay(platform.store, headKey(orgId));
    this.#queue = new GroupQueue(
      platform.store.clock,
      (all) => this.#flush(firstGroup(all)),
    );
  }

  /** The head, if this node is alone with its store and wrote it last. */
  get knownHead(): Place | null {
    return this.platform.store.traits.shared ? null : this.#head?.value ?? null;
  }

  /** While this holds, the store may already be ahead of `knownHead`. */
  get isWriting(): boolean {
    return this.#queue.isBusy;
  }

  /** News of different commits can arrive in any order, so the furthest head is kept. */
  learnHead(head: Head): void {
    if (head.value.position >= (this.#head?.value.position ?? 0)) this.#head = head;
  }

  /** Drops the remembered head of the log, after something else has written it. */
  forgetHead(): void {
    this.#head = null;
  }

  append(append: Append): Promise<Appended> {
    return this.#queue.submit(append);
  }

  /** Appends that it leaves unsettled are tried again with the next group. */
  async #flush(appends: PendingAppend[]): Promise<void> {
    const [head, isOurTurn] = await Promise.all([
      this.#head ?? this.platform.store.get<Place>(headKey(this.orgId)),
      this.#way.isOpen(),
    ]);
    if (!isOurTurn) return;
    const start = head.value ?? LOG_START;
    const group = await this.#gather(appends, start);
    group.transaction.check(head);
    if (group.stored.length === 0) {
      // No commit has shown that this is still the head.
      this.forgetHead();
      await this.#way.pass();
    } else if (!await this.#commit(group, start)) return this.forgetHead();
    group.results.forEach((result, append) => append.resolve(result));
  }

  /** Gives places after `start` to as many appends as fit one commit, and answers the repeats. */
  async #gather(appends: PendingAppend[], start: Place): Promise<Group> {
    const { store, clock, clockWatch } = this.platform;
    const now = Math.max(clock.now(), storedAt(start));
    const times = { now, steady: clockWatch.isSteady ? now : clockWatch.steady.now() };
    // Read after the head: any row written since then has moved the head, and fails the check.
    const hashes = appends.flatMap(({ input }) => hashesOf(input));
    const records = await readRecords(store, this.orgId, hashes, times);

    const group: Group = {
      transaction: new Transaction(),
      results: new Map(),
      stored: [],
      bytes: 0,
    };
    const { transaction, results, stored } = group;
    for (const append of appends) {
      const repeat = repeatIn(append.input, records);
      if (repeat) {
        results.set(append, repeat);
        continue;
      }
      const staged = this.#stage(append.input, stored.at(-1)?.event ?? start, times);
      const fits = group.bytes + staged.bytes <= MAX_GROUP_BYTES && transaction.fits(staged.writes);
      if (!fits && stored.length > 0) break;
      group.bytes += staged.bytes;
      transaction.include(staged.writes);
      stored.push(...staged.events);
      results.set(append, { events: staged.events.map(({ event }) => event) });
      for (const [hash, record] of staged.records) records.set(hash, record);
    }
    return group;
  }

  /** False if another node got there first, or the store failed. */
  async #commit({ transaction, results, stored, bytes }: Group, start: Place): Promise<boolean> {
    const events = stored.map(({ event }) => event);
    const place = placeOf(events.at(-1)!);
    writeSegments(transaction, stored);
    this.#moveHead(transaction, start, place);
    const versionstamp = await this.#way.commit(transaction).catch((error) => {
      // Repeats of an idempotency key or a uid wrote nothing, so they can be tried again.
      results.forEach((result, append) => "events" in result && append.reject(error));
      return null;
    });
    if (versionstamp === null) return false;
    const head = { key: headKey(this.orgId), value: place, versionstamp };
    this.learnHead(head);
    this.onStored(events, bytes, head);
    return true;
  }

  #stage(
    { drafts, idempotency }: Append,
    after: Place,
    { now, steady }: Times,
  ): {
    writes: Transaction;
    events: Encoded[];
    bytes: number;
    records: Map<string, PublishRecord>;
  } {
    const { orgId } = this;
    const writes = new Transaction();
    let { position, ulid } = after;
    let bytes = 0;
    const records = new Map<string, PublishRecord>();
    const events = drafts.map(
      ({ type, createdAt, apiVersion, object, uid, verbatim, audience, data: json }, index) => {
        ulid = nextUlid(ulid, steady);
        position++;
        const size = Buffer.byteLength(json);
        const data = size <= INLINE_DATA_BYTES
          ? json
          : writeLargeData(writes, orgId, position, json);
        const publishKey = index === 0 ? idempotency?.keyHash ?? null : null;
        const encoded = encode({
          orgId,
          position,
          ulid,
          offset: stampAt(ulid, now).offset,
          type,
          createdAt,
          apiVersion,
          object,
          uid,
          verbatim,
          audience,
          publishKey,
          data,
        });
        bytes += encoded.bytes + (data === json ? 0 : size);
        if (uid) {
          records.set(uidHash(uid), { fingerprint: "", first: placeOf(encoded.event), count: 1 });
        }
        return encoded;
      },
    );
    for (const [index, { keepDataFor }] of drafts.entries()) {
      if (keepDataFor === undefined) continue;
      dataExpiry.add(writes, now + keepDataFor, [orgId, after.position + index + 1, keepDataFor]);
    }
    if (idempotency) {
      const { keyHash, fingerprint } = idempotency;
      records.set(keyHash, { fingerprint, first: placeOf(events[0]!.event), count: events.length });
    }
    for (const [hash, record] of records) writes.set(publishRecordKey(orgId, now, hash), record);
    return { writes, events, bytes, records };
  }

  #moveHead(transaction: Transaction, before: Place, head: Place): void {
    const { orgId } = this;
    transaction.set(headKey(orgId), head);
    markNews(transaction, orgId);
    const added = head.position - before.position;
    countDaily(transaction, publishedSeries(orgId), storedAt(head), added);
    const purgeAt = nextMinute(expiresAt(head));
    if (purgeAt !== nextMinute(expiresAt(before))) logExpiry.add(transaction, purgeAt, [orgId]);
  }
}

/** Each append counts as one row, and each of its uids as another. */
function firstGroup(all: PendingAppend[]): PendingAppend[] {
  let rows = 0;
  const end = all.findIndex(({ input }, index) => {
    rows += input.drafts.reduce((sum, { uid }) => sum + Number(uid !== undefined), 1);
    return rows > MAX_GROUP && index > 0;
  });
  return all.slice(0, end === -1 ? all.length : end);
}

function hashesOf({ drafts, idempotency }: Append): string[] {
  const hashes = idempotency ? [idempotency.keyHash] : [];
  for (const { uid } of drafts) if (uid) hashes.push(uidHash(uid));
  return hashes;
}

/** What an append is told if its idempotency key, or one of its uids, has been used. */
function repeatIn(
  { drafts, idempotency }: Append,
  records: Map<string, PublishRecord>,
): Appended | null {
  const earlier = idempotency && records.get(idempotency.keyHash);
  if (earlier) return { earlier };
  const takenUid = takenUidIn(drafts, records);
  return takenUid ? { takenUid } : null;
}

/** A uid that a kept event has, or that two of these events have. */
function takenUidIn(drafts: NewEvent[], records: Map<string, PublishRecord>): string | undefined {
  return drafts.find(({ uid }, index) =>
    uid && (records.has(uidHash(uid)) || drafts.findIndex((other) => other.uid === uid) < index)
  )?.uid;
}
