import { Buffer } from "node:buffer";
import { KIB, toBytes } from "../../platform/bytes.ts";
import { nextMinute } from "../../platform/clock.ts";
import { nextUlid, ulidTime } from "../../platform/ids.ts";
import type { Platform } from "../../platform/platform.ts";
import { writeRows } from "../../platform/store/chunks.ts";
import { countDaily } from "../../platform/store/daily_counts.ts";
import { GroupQueue, type Waiting } from "../../platform/store/group_queue.ts";
import { RightOfWay } from "../../platform/store/right_of_way.ts";
import type { Entry } from "../../platform/store/store.ts";
import { Transaction } from "../../platform/store/transaction.ts";
import { type Draft, expiresAt, RETENTION, type StoredEvent } from "../event.ts";
import {
  dataKey,
  headKey,
  LOG_START,
  logExpiry,
  markNews,
  type Place,
  publishedSeries,
  type PublishRecord,
  publishRecordKey,
} from "./keys.ts";
import { encode, type Encoded, INLINE_DATA_BYTES, writeSegments } from "./segments.ts";

export interface Append {
  drafts: Draft[];
  idempotency?: { keyHash: string; fingerprint: string };
}

/** The events as stored now, or the record of an earlier append under the same key. */
export type Appended = { events: StoredEvent[]; earlier?: never } | { earlier: PublishRecord };

/** Events that have their places, and are stored if `transaction` commits. */
export interface Staged {
  orgId: number;
  events: StoredEvent[];
  transaction: Transaction;
}

interface Listener {
  staged(staged: Staged): void;
  stored(staged: Staged, bytes: number): void;
}

type Member = Waiting<Append, Appended>;

/** Bounds the idempotency rows that one group reads. */
const MAX_GROUP = 500;
/** Leaves room in one commit for those rows. A larger batch goes alone. */
const MAX_GROUP_BYTES = 600 * KIB;

/** Turns one organisation's simultaneous appends into one commit that checks only the log's head. */
export class Appender {
  readonly #queue: GroupQueue<Append, Appended>;
  readonly #way: RightOfWay;
  /** The head as this node last wrote it. If another node has moved it, the commit fails. */
  #head: Entry<Place | null> | null = null;

  constructor(
    private readonly platform: Pick<Platform, "store" | "clock">,
    private readonly orgId: number,
    private readonly listener: Listener,
  ) {
    this.#way = new RightOfWay(platform.store, headKey(orgId));
    this.#queue = new GroupQueue(
      platform.store.clock,
      (all) => this.#flush(all.slice(0, MAX_GROUP)),
    );
  }

  /** The head, if this node is alone with its store and wrote it last. */
  get knownHead(): Place | null {
    return this.platform.store.remote ? null : this.#head?.value ?? null;
  }

  append(append: Append): Promise<Appended> {
    return this.#queue.submit(append);
  }

  async #flush(members: Member[]): Promise<void> {
    const { store, clock } = this.platform;
    const [head, open] = this.#head
      ? [this.#head, true]
      : await Promise.all([store.get<Place>(headKey(this.orgId)), this.#way.isOpen()]);
    this.#head = null;
    if (!open) return;
    const start = head.value ?? LOG_START;
    const now = Math.max(clock.now(), ulidTime(start.ulid));
    // Read after the head: any row written since then has moved the head, and fails the check.
    const records = await this.#readRecords(members, now);

    const transaction = new Transaction().check(head);
    const results = new Map<Member, Appended>();
    const stored: Encoded[] = [];
    let bytes = 0;
    for (const member of members) {
      const { idempotency } = member.input;
      const earlier = idempotency && records.get(idempotency.keyHash);
      if (earlier) {
        results.set(member, { earlier });
        continue;
      }
      const staged = this.#stage(member.input, stored.at(-1)?.event ?? start, now);
      const fits = bytes + staged.bytes <= MAX_GROUP_BYTES && transaction.fits(staged.writes);
      if (!fits && stored.length > 0) break;
      bytes += staged.bytes;
      transaction.include(staged.writes);
      stored.push(...staged.events);
      results.set(member, { events: staged.events.map(({ event }) => event) });
      if (staged.record) records.set(idempotency!.keyHash, staged.record);
    }

    const last = stored.at(-1)?.event;
    if (last) {
      const place: Place = { position: last.position, ulid: last.ulid };
      writeSegments(transaction, stored);
      this.#finish(transaction, start, place);
      const group = { orgId: this.orgId, events: stored.map(({ event }) => event), transaction };
      this.listener.staged(group);
      let versionstamp: string | null;
      try {
        versionstamp = await this.#way.commit(transaction);
      } catch (error) {
        // Repeats wrote nothing, and go again with the next group.
        return results.forEach(({ earlier }, member) => earlier || member.reject(error));
      }
      // Another node got there first. Nobody is settled, so the queue tries them again.
      if (versionstamp === null) return;
      this.#head = { key: head.key, value: place, versionstamp };
      this.listener.stored(group, bytes);
    } else await this.#way.pass();
    results.forEach((result, member) => member.resolve(result));
  }

  async #readRecords(members: Member[], now: number): Promise<Map<string, PublishRecord>> {
    const hashes = new Set(members.flatMap(({ input }) => input.idempotency?.keyHash ?? []));
    const keys = [...hashes].flatMap((hash) =>
      [now - RETENTION, now].map((time) => publishRecordKey(this.orgId, time, hash))
    );
    const records = new Map<string, PublishRecord>();
    for (const { key, value } of await this.platform.store.getMany<PublishRecord>(keys)) {
      if (value && expiresAt(value.first) > now) records.set(key.at(-1) as string, value);
    }
    return records;
  }

  #stage(
    { drafts, idempotency }: Append,
    after: Place,
    now: number,
  ): { writes: Transaction; events: Encoded[]; bytes: number; record?: PublishRecord } {
    const { orgId } = this;
    const writes = new Transaction();
    let { position, ulid } = after;
    let bytes = 0;
    const events = drafts.map(
      ({ type, createdAt, apiVersion, object, audience, data: json }, index) => {
        ulid = nextUlid(ulid, now);
        position++;
        const size = Buffer.byteLength(json);
        const data = size <= INLINE_DATA_BYTES
          ? json
          : writeRows(writes, dataKey(orgId, position), toBytes(json));
        const publishKey = index === 0 ? idempotency?.keyHash ?? null : null;
        const encoded = encode({
          orgId,
          position,
          ulid,
          type,
          createdAt,
          apiVersion,
          object,
          audience,
          publishKey,
          data,
        });
        bytes += encoded.bytes + (data === json ? 0 : size);
        return encoded;
      },
    );
    if (!idempotency) return { writes, events, bytes };
    const first = { position: events[0]!.event.position, ulid: events[0]!.event.ulid };
    const record = { fingerprint: idempotency.fingerprint, first, count: events.length };
    writes.set(publishRecordKey(orgId, ulidTime(first.ulid), idempotency.keyHash), record);
    return { writes, events, bytes, record };
  }

  #finish(transaction: Transaction, before: Place, head: Place): void {
    const { orgId } = this;
    transaction.set(headKey(orgId), head);
    markNews(transaction, orgId);
    const added = head.position - before.position;
    countDaily(transaction, publishedSeries(orgId), ulidTime(head.ulid), added);
    const purgeAt = nextMinute(expiresAt(head));
    if (purgeAt !== nextMinute(expiresAt(before))) logExpiry.add(transaction, purgeAt, [orgId]);
  }
}
