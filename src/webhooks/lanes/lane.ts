import type { Org, Orgs } from "../../access/orgs.ts";
import type { Catalog } from "../../events/catalog/catalog.ts";
import type { EventLog } from "../../events/log/event_log.ts";
import type { Publisher } from "../../events/publish.ts";
import type { Platform } from "../../platform/platform.ts";
import { untilIdle, Worker } from "../../platform/worker.ts";
import { judge } from "../retry_policy.ts";
import type { Webhook, WebhookRef } from "../webhook.ts";
import type { LaneAllowance } from "./allowances.ts";
import { decide } from "./decision/decide.ts";
import { readInputs } from "./inputs.ts";
import { LogReader } from "./log_reader.ts";
import type { SelectionContext } from "./event_facts.ts";
import { perform } from "./perform.ts";
import type { Decision, Outcome, Send } from "./decision/protocol.ts";
import { type Halt, windowOf } from "./decision/lane_record.ts";
import { LaneCache } from "./lane_cache.ts";

export interface LaneParts extends Platform {
  eventLog: EventLog;
  orgs: Orgs;
  catalog: Catalog;
  publisher: Publisher;
}

export interface LaneListener {
  /** The webhook is deleted, or is another node's with nothing left to do here. */
  ended(): void;
  leftNotice(): void;
  /** It has given up its lease for another node to take. */
  handedOver(): void;
}

/**
 * The loop that delivers one webhook's events: read the inputs, decide, commit, and only then send.
 * Each commit proves that the webhook has not changed, and that no other node has taken the lane.
 */
export class Lane {
  readonly #worker: Worker;
  readonly #cache: LaneCache;
  readonly #reader: LogReader;
  /** An outcome stays here until its commit succeeds, so a failing store causes no second send. */
  readonly #inFlight = new Map<Send, Outcome | null>();
  readonly #requests = new Set<Promise<void>>();
  /** Null at rest. While it steps, whether events have come since it last read the log. */
  #stepping: { hasNewEvents: boolean } | null = null;
  #stopping = false;
  /** False while the webhook is another node's share. The lane then only ends what it has begun. */
  #isOurs = true;

  constructor(
    private readonly parts: LaneParts,
    private readonly allowance: LaneAllowance,
    private readonly ref: WebhookRef,
    private readonly listener: LaneListener,
  ) {
    this.#worker = new Worker(parts, `webhook ${ref[1]}`, () => this.#run());
    this.#reader = new LogReader(parts.eventLog, ref[0]);
    this.#cache = new LaneCache(parts, ref, {
      // A new revision may stand for an erasure of something that was read ahead.
      changed: () => this.#reader.forget(),
      leftNotice: () => listener.leftNotice(),
    });
  }

  /** The work under way, requests included. */
  get busy(): Promise<void>[] {
    return [...this.#requests, ...this.#worker.busy ? [this.#worker.busy] : []];
  }

  /** Something in the store may have changed. */
  wake(): void {
    this.#cache.markStale();
    this.#worker.wake();
  }

  /** The log has new events, up to `position` if that is known. */
  wakeForEvents(position: number | null): void {
    this.#reader.noteHead(position);
    if (this.#stepping) this.#stepping.hasNewEvents = true;
    else this.#wakeIfRoom();
  }

  /** Nodes have come or gone. */
  reassign(): void {
    const wasOurs = this.#isOurs;
    this.#isOurs = this.parts.peers.isMine(this.ref[1]);
    if (wasOurs && !this.#isOurs) this.#worker.wake();
  }

  /** Settles once the requests under way have been recorded and the lease given back. */
  async stop(): Promise<void> {
    this.#stopping = true;
    await untilIdle(() => this.busy);
    await this.#worker.stop();
  }

  /** Takes steps until there is nothing to do now, and answers with when there will be. */
  async #run(): Promise<number | null> {
    const { leases, clock } = this.parts;
    const cache = this.#cache;
    const stepping = this.#stepping = { hasNewEvents: false };
    try {
      while (true) {
        stepping.hasNewEvents = false;
        if (!this.#isOurs && !this.#hasBegun) return this.#end();
        if (cache.isStale || !this.#hearsOfChanges) this.#reader.noteHead(null);
        if (cache.isStale && !await cache.read()) return this.#end();
        const { lease } = cache.known!.state.record;
        if (leases.isLive(lease) && !leases.isMine(lease)) return this.#forgetState();

        const decision = await this.#step();
        if (decision === null) cache.markStale();
        else if ((decision.wakeAt ?? Infinity) > clock.now()) return this.#rest(decision);
      }
    } catch (error) {
      // A commit that failed may still have taken effect.
      cache.markStale();
      throw error;
    } finally {
      this.#stepping = null;
      if (stepping.hasNewEvents) this.#wakeIfRoom();
    }
  }

  /** Null when it finds that the webhook or the lane has changed, or the organisation is gone. */
  async #step(): Promise<Decision | null> {
    const { store, clock, clockWatch, orgs, catalog, leases, random, newId } = this.parts;
    const { rows: { webhook: { value: webhook } }, state } = this.#cache.known!;
    const announced = state.record.unannounced && await this.#announce(state.record.unannounced);
    const [org, types] = await Promise.all([orgs.find(webhook.orgId), catalog.of(webhook.orgId)]);
    if (org === null) return null;
    const selection = { webhook, types, steadyNow: clockWatch.steady.now() };
    const inFlight = this.#inFlight;
    const { ahead, facts, toRedeliver, failed } = await readInputs(
      store,
      this.#reader,
      selection,
      state,
      inFlight,
    );

    const decision = decide(state, atOrgRate(webhook, org), {
      ahead,
      facts,
      toRedeliver,
      failed,
      inFlight,
      announced,
      allowance: this.allowance.offer(),
      planHasWebhooks: org.plan.webhooks,
      stopping: this.#isLeaving,
    }, {
      now: clock.now(),
      steadyNow: selection.steadyNow,
      random,
      newId,
      holder: leases.holder,
      alone: leases.alone,
    });

    if (!await this.#commit(decision)) return null;
    for (const send of decision.settled) inFlight.delete(send);
    for (const send of decision.sends) this.#start(send, org, selection);
    return decision;
  }

  /** The requests count against the allowance from now on, so that no other lane is offered it. */
  async #commit(decision: Decision): Promise<boolean> {
    for (const send of decision.sends) this.allowance.take(send);
    let isCommitted = false;
    try {
      return isCommitted = await this.#cache.commit(decision);
    } finally {
      if (!isCommitted) decision.sends.forEach((send) => this.allowance.release(send));
    }
  }

  #start(send: Send, org: Org, selection: SelectionContext): void {
    this.#inFlight.set(send, null);
    const context = { org, rows: this.#cache.known!.rows, selection, reader: this.#reader };
    const request = perform(this.parts, context, send).then((outcome) => {
      this.#requests.delete(request);
      this.allowance.release(send);
      this.#inFlight.set(send, outcome);
      if (outcome.kind === "answered") {
        const isReceiverUp = judge(selection.webhook, outcome.answer) !== "unavailable";
        this.allowance.noteOutcome(isReceiverUp, this.#inFlight.size);
      }
      this.#worker.wake();
    });
    this.#requests.add(request);
  }

  /** An idle lane without a lease frees its backlog and what it has read ahead, until it wakes. */
  #rest({ state: { record }, wakeAt }: Decision): number | null {
    if (this.#inFlight.size === 0 && record.lease === null) {
      this.#reader.forget();
      if (record.hasRows) this.#forgetState();
      // Nodes that cannot hear each other all take every lane, so another may be next.
      if (!this.#hearsOfChanges) this.#cache.markStale();
      if (this.#isLeaving) this.listener.handedOver();
    }
    return wakeAt;
  }

  #end(): null {
    this.listener.ended();
    return this.#forgetState();
  }

  /** Outcomes go too, since they can no longer be recorded. */
  #forgetState(): null {
    this.#cache.forget();
    for (const [send, outcome] of this.#inFlight) if (outcome) this.#inFlight.delete(send);
    return null;
  }

  /** A lane with no room looks at new events with its next outcome. */
  #wakeIfRoom(): void {
    const { known } = this.#cache;
    const room = known?.state.record.takesEvents
      ? windowOf(known.rows.webhook.value, known.state.record)
      : 0;
    if (this.#isOurs && (known === null || this.#inFlight.size < room)) this.#worker.wake();
  }

  get #hearsOfChanges(): boolean {
    return this.parts.leases.alone || this.parts.peers.areHeard;
  }

  get #hasBegun(): boolean {
    const lease = this.#cache.known?.state.record.lease ?? null;
    return this.#inFlight.size > 0 || this.parts.leases.isMine(lease);
  }

  get #isLeaving(): boolean {
    return this.#stopping || !this.#isOurs;
  }

  async #announce({ status, reason, key }: Halt): Promise<string> {
    const [orgId, id] = this.ref;
    const data = { webhook: { id, status }, reason };
    const event = { type: "webhook.endpoint_disabled", objectId: id, data };
    await this.parts.publisher.announce(orgId, `${id} ${key}`, event);
    return key;
  }
}

/** A webhook with no rate of its own has its organisation's. */
function atOrgRate(webhook: Webhook, { maxPerSecond }: Org): Webhook {
  return webhook.maxPerSecond !== null || maxPerSecond === null
    ? webhook
    : { ...webhook, maxPerSecond };
}
