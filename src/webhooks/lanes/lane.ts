import { isDeepStrictEqual } from "node:util";
import type { Org, Orgs } from "../../access/orgs.ts";
import type { Catalog } from "../../events/catalog/catalog.ts";
import type { Staged } from "../../events/log/appender.ts";
import type { EventLog } from "../../events/log/event_log.ts";
import { markNews } from "../../events/log/keys.ts";
import type { Publisher } from "../../events/publish.ts";
import { MINUTE, SECOND } from "../../platform/clock.ts";
import { ulidTime } from "../../platform/ids.ts";
import { isSuccess } from "../../platform/outbound/client.ts";
import type { Platform } from "../../platform/platform.ts";
import type { Transaction } from "../../platform/store/transaction.ts";
import { earliest, Worker } from "../../platform/worker.ts";
import { send, type Sent } from "../send.ts";
import { laneAgenda, TROUBLED_PREFIX, type WebhookRef } from "../webhook.ts";
import type { Ledger } from "./ledger.ts";
import { LogReader } from "./log_reader.ts";
import { CLOSE_TO_MISSING, type Halt } from "./state.ts";
import { readSnapshot, type Snapshot, toStored } from "./stored.ts";
import { type Job, Turn } from "./turn.ts";

export const LANE_LEASE = 30 * SECOND;
/** Renewing moves the lane's agenda entry, so it is not done on every commit. */
const RENEW_WITHIN = 20 * SECOND;

export interface LaneParts extends Platform {
  eventLog: EventLog;
  orgs: Orgs;
  catalog: Catalog;
  publisher: Publisher;
}

/**
 * Delivers one webhook's events, one request at a time. Every send follows a commit that records
 * the previous outcome, holds the lease, and proves that the webhook has not changed.
 */
export class Lane {
  readonly worker: Worker;
  /** Waiting for a retry or for its owner, so that new events are no reason to wake it. */
  resting = false;
  #stopping = false;
  /** Kept until its commit succeeds, so that a failing store does not cause a second send. */
  #unrecorded: { job: Job; sent: Sent; laneVersion: string | null } | null = null;
  /** As the lane left things when it had caught up. The checks of a commit show if that still holds. */
  #caughtUp: Snapshot | null = null;
  #offered: Staged | null = null;

  constructor(
    private readonly parts: LaneParts,
    private readonly ref: WebhookRef,
    private readonly onDeleted: () => void,
  ) {
    this.worker = new Worker(parts, `webhook ${ref[1]}`, () => this.#run());
  }

  /** Settles once the send under way has been recorded and the lease given back. */
  stop(): Promise<void> {
    this.#stopping = true;
    return this.worker.stop();
  }

  /**
   * Lets a lane that has caught up number new events in the commit that stores them, and so send
   * one fsync sooner. Where that does not work out, it finds them in the log as usual.
   */
  offer(staged: Staged): void {
    if (
      this.worker.busy || this.#caughtUp?.lane.value.position !== staged.events[0]!.position - 1
    ) return;
    // Chunks cannot be read before they are stored.
    if (staged.events.some(({ data }) => typeof data !== "string")) return;
    this.#offered = staged;
    this.worker.wake();
  }

  async #run(): Promise<number | null> {
    const { leases, store, orgs, eventLog } = this.parts;
    const [orgId] = this.ref;
    const reader = new LogReader(eventLog, orgId);
    let staged = this.#offered;
    let snapshot = staged ? this.#caughtUp : await readSnapshot(store, this.ref);
    this.#offered = this.#caughtUp = null;
    this.resting = false;
    for (; snapshot !== null; staged = null) {
      const { lease } = snapshot.lane.value;
      if (leases.isLive(lease) && !leases.isMine(lease)) return null;
      const org = await orgs.get(orgId);
      const view = staged ? new LogReader(eventLog, orgId, staged.events) : reader;
      const { turn, job } = await this.#plan(snapshot, org, view);
      const { transaction, lane: next } = turn.ledger;

      if (
        staged || job || transaction.mutations.length > 0 ||
        !isDeepStrictEqual(next, snapshot.lane.value)
      ) {
        const saved = await this.#save(snapshot, turn.ledger, staged?.transaction);
        snapshot = saved ?? await readSnapshot(store, this.ref);
        if (saved === null) continue;
      }
      this.#unrecorded = null;

      if (job) await this.#send(snapshot!, org, job);
      else if (this.#stopping || !(turn.line.unfinished || next.unannounced)) {
        this.resting = next.dueAt !== null || !turn.isActive;
        // Among several nodes it would often be out of date, and spoil the publishers' commit.
        if (!this.resting && !store.remote) this.#caughtUp = snapshot;
        return next.dueAt;
      }
    }
    this.onDeleted();
    return null;
  }

  /** Commits a turn. Null when the webhook or the lane has changed since the snapshot. */
  async #save(
    { webhook, lane }: Snapshot,
    { transaction, lane: next }: Ledger,
    leader?: Transaction,
  ): Promise<Snapshot | null> {
    const { ref } = this;
    transaction.check(webhook).check(lane).set(lane.key, toStored(next));
    laneAgenda.move(transaction, lane.value.dueAt, next.dueAt, ref);
    if (next.troubled && !lane.value.troubled) transaction.set([...TROUBLED_PREFIX, ...ref], true);
    if (lane.value.troubled && !next.troubled) transaction.delete([...TROUBLED_PREFIX, ...ref]);
    // The log's mark may have been cleared on the strength of this lane's place in the agenda.
    if (next.dueAt === null) markNews(transaction, ref[0]);
    const versionstamp = await this.parts.store.commit(transaction, leader);
    if (versionstamp === null) return null;
    return { webhook, lane: { key: lane.key, value: next, versionstamp } };
  }

  async #plan(
    { webhook, lane }: Snapshot,
    org: Org,
    reader: LogReader,
  ): Promise<{ turn: Turn; job: Job | null }> {
    const { catalog, clock, leases } = this.parts;
    if (lane.value.unannounced) await this.#announce(lane.value.unannounced);
    const state = { ...lane.value, unannounced: null };
    const turn = new Turn(this.parts, webhook.value, state, reader, await catalog.of(org.id));
    // Another version means that the outcome is recorded already, or that the lease was lost.
    if (this.#unrecorded?.laneVersion === lane.versionstamp) {
      turn.record(this.#unrecorded.job, this.#unrecorded.sent);
    }
    turn.obeyOwner();
    await turn.line.dropExpired(clock.now());
    const mayWork = org.plan.webhooks && !this.#stopping;
    const job = mayWork ? await turn.nextJob() : null;
    turn.close(job);

    const now = clock.now();
    const held = lane.value.lease;
    const lasting = leases.isMine(held) && held.until - now > RENEW_WITHIN;
    const lease = job && (lasting ? held : leases.take(LANE_LEASE));
    const dueAt = lease?.until ?? this.#nextLook(turn, org, now);
    const { failingSince, current } = turn.ledger.lane;
    const troubled = failingSince !== null || !turn.isActive || !org.plan.webhooks ||
      (turn.pacedUntil !== null && lane.value.troubled) ||
      (current !== null && current.expiresAt - now <= CLOSE_TO_MISSING);
    turn.ledger.update({ lease, dueAt, troubled });
    return { turn, job };
  }

  #nextLook(
    { ledger: { lane }, line, isActive, pacedUntil }: Turn,
    org: Org,
    now: number,
  ): number | null {
    if (this.#stopping || line.unfinished || lane.unannounced) return now;
    if (org.plan.webhooks) {
      const { current, retryAt } = lane;
      // Until the lane splits a batch whose first event has expired, all of it is listed as expired.
      const expiry = current && (!isActive || current.members) ? current.expiresAt : null;
      return earliest(pacedUntil ?? (isActive ? retryAt : null), expiry);
    }
    // A change of plan wakes lanes only on the node that made it.
    return Math.floor(now / MINUTE + 1) * MINUTE;
  }

  async #send({ webhook, lane }: Snapshot, org: Org, job: Job): Promise<void> {
    const { leases, store, log, clock, meters } = this.parts;
    // The process may have stood still since the commit. The next turn renews or gives way.
    if (!leases.coversSend(lane.value.lease)) return;
    const mayResend = async (): Promise<boolean> =>
      (await store.get(webhook.key)).versionstamp === webhook.versionstamp;
    const message = job.packet.message(job.delivery.id);
    const sent = await send(this.parts, { org, webhook: webhook.value, mayResend }, message);
    const { answer } = sent;
    if (answer.failure === "interrupted") return;
    this.#unrecorded = { job, sent, laneVersion: lane.versionstamp };
    meters.attempted("event", isSuccess(answer), sent.attempt.durationMs);
    const { ulid, position } = job.packet.first!;
    const byHand = job.ticket !== undefined || position <= (lane.value.replay?.through ?? 0);
    if (isSuccess(answer) && !byHand) meters.arrived("event", clock.now() - ulidTime(ulid));
    if (isSuccess(answer)) return;
    const { status, failure } = answer;
    const { id: delivery_id, eventId: event_id } = job.delivery;
    log.warn("webhook attempt failed", {
      webhook_id: this.ref[1],
      delivery_id,
      event_id,
      status,
      failure,
    });
  }

  #announce({ status, reason, afterResumes }: Halt): Promise<void> {
    const [orgId, id] = this.ref;
    const data = { webhook: { id, status }, reason };
    const event = { type: "webhook.endpoint_disabled", objectId: id, data };
    return this.parts.publisher.announce(orgId, `${id} halted ${afterResumes}`, event);
  }
}
