import { isDeepStrictEqual } from "node:util";
import type { Org, Orgs } from "../../access/orgs.ts";
import type { Catalog } from "../../events/catalog/catalog.ts";
import type { EventLog } from "../../events/log/event_log.ts";
import { markNews } from "../../events/log/keys.ts";
import type { Publisher } from "../../events/publish.ts";
import { MINUTE, SECOND } from "../../platform/clock.ts";
import { ulidTime } from "../../platform/ids.ts";
import { isSuccess } from "../../platform/outbound/client.ts";
import type { Platform } from "../../platform/platform.ts";
import type { Entry } from "../../platform/store/store.ts";
import { earliest, Worker } from "../../platform/worker.ts";
import { send, type Sent } from "../send.ts";
import {
  laneAgenda,
  laneKey,
  TROUBLED_PREFIX,
  type Webhook,
  webhookKey,
  type WebhookRef,
} from "../webhook.ts";
import { LogReader } from "./log_reader.ts";
import { CLOSE_TO_MISSING, type Halt, type LaneState } from "./state.ts";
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

interface Snapshot {
  webhook: Entry<Webhook>;
  lane: Entry<LaneState>;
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

  async #run(): Promise<number | null> {
    const { leases, store, orgs, eventLog } = this.parts;
    const [orgId] = this.ref;
    const reader = new LogReader(eventLog, orgId);
    this.resting = false;
    let snapshot = await this.#read();
    while (snapshot !== null) {
      const { webhook, lane } = snapshot;
      if (leases.isLive(lane.value.lease) && !leases.isMine(lane.value.lease)) return null;
      const org = await orgs.get(orgId);
      const { turn, job } = await this.#plan(snapshot, org, reader);
      const { transaction, lane: next } = turn.ledger;

      if (job || transaction.mutations.length > 0 || !isDeepStrictEqual(next, lane.value)) {
        transaction.check(webhook).check(lane).set(lane.key, next);
        laneAgenda.move(transaction, lane.value.dueAt, next.dueAt, this.ref);
        if (next.troubled && !lane.value.troubled) {
          transaction.set([...TROUBLED_PREFIX, ...this.ref], true);
        }
        if (lane.value.troubled && !next.troubled) {
          transaction.delete([...TROUBLED_PREFIX, ...this.ref]);
        }
        // The log's mark may have been cleared on the strength of this lane's place in the agenda.
        if (next.dueAt === null) markNews(transaction, orgId);
        const versionstamp = await store.commit(transaction);
        if (versionstamp === null) {
          snapshot = await this.#read();
          continue;
        }
        snapshot = { webhook, lane: { key: lane.key, value: next, versionstamp } };
      }
      this.#unrecorded = null;

      if (job) await this.#send(snapshot, org, job);
      else if (this.#stopping || !(turn.line.unfinished || next.unannounced)) {
        this.resting = next.dueAt !== null || !turn.isActive;
        return next.dueAt;
      }
    }
    this.onDeleted();
    return null;
  }

  async #read(): Promise<Snapshot | null> {
    const [webhook, lane] = await this.parts.store
      .getPair<Webhook, LaneState>(webhookKey(...this.ref), laneKey(...this.ref));
    return webhook.value && lane.value ? { webhook, lane } as Snapshot : null;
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
