import { SECOND } from "../../platform/clock.ts";
import { earliest, untilIdle, Worker } from "../../platform/worker.ts";
import type { WebhookRef } from "../webhook.ts";
import type { Decision } from "./decision/protocol.ts";
import { InFlight } from "./in_flight.ts";
import { LogReader } from "./reading/log_reader.ts";
import { Ownership } from "./sharing/ownership.ts";
import type { LaneQuota } from "./sharing/quotas.ts";
import { windowOf } from "./state/pacing.ts";
import { type LaneParts, type SteppingLane, takeStep } from "./step.ts";
import { LaneStore } from "./store/lane_store.ts";

/**
 * How long after an event a lane keeps its backlog in memory, so as not to read it for the next.
 */
const KEEP_BACKLOG = 30 * SECOND;

export interface LaneListener {
  /** The webhook is deleted, or belongs to another node and has nothing left to do here. */
  ended(): void;
  /** The lane has stored a notice for the operator. */
  leftNotice(): void;
  /** The lane has given up its lease for another node to take. */
  handedOver(): void;
}

/**
 * The loop that delivers one webhook's events. New events, an outcome, a change or a timer wake it,
 * and it then calls `takeStep` until there is nothing to do.
 */
export class Lane implements SteppingLane {
  readonly stored: LaneStore;
  readonly reader: LogReader;
  readonly inFlight: InFlight;
  readonly #worker: Worker;
  readonly #ownership: Ownership;
  #isRunning = false;
  #isStopping = false;
  /** Whether events have come since the present step began, and so may have been missed by it. */
  #hasNewEvents = false;
  /** By `clock.elapsed`. */
  #keepsBacklogUntil = 0;

  constructor(
    private readonly parts: LaneParts,
    quota: LaneQuota,
    ref: WebhookRef,
    private readonly listener: LaneListener,
  ) {
    this.#worker = new Worker(parts, `webhook ${ref[1]}`, () => this.#run());
    this.#ownership = new Ownership(parts, ref[1]);
    this.inFlight = new InFlight(quota, () => this.#worker.wake());
    this.reader = new LogReader(parts.eventLog, ref[0]);
    this.stored = new LaneStore(parts, ref, {
      // A new revision may mean that an event which was read ahead has been erased.
      changed: () => this.reader.forget(),
      leftNotice: () => listener.leftNotice(),
    });
  }

  /** The work under way, requests included. */
  get busy(): Promise<void>[] {
    return [...this.inFlight.underWay, ...this.#worker.busy ? [this.#worker.busy] : []];
  }

  get isLeaving(): boolean {
    return this.#isStopping || !this.#ownership.isOurShare;
  }

  /** Call this when the webhook or the lane may have changed in the store. */
  wake(): void {
    this.stored.markStale();
    this.#worker.wake();
  }

  /** Call this when the log has new events, with its last position if that is known. */
  wakeForEvents(position: number | null): void {
    this.reader.noteHead(position);
    this.#keepsBacklogUntil = this.parts.clock.elapsed() + KEEP_BACKLOG;
    this.#hasNewEvents = true;
    if (!this.#isRunning && this.#mayStartRequest()) this.#worker.wake();
  }

  /** Call this when nodes have come or gone. */
  reassign(): void {
    if (this.#ownership.reassign()) this.#worker.wake();
  }

  /** Settles once the requests under way have been recorded and the lease given back. */
  async stop(): Promise<void> {
    this.#isStopping = true;
    await untilIdle(() => this.busy);
    await this.#worker.stop();
  }

  /** Takes steps until there is nothing to do now, and returns the time to run again. */
  async #run(): Promise<number | null> {
    this.#isRunning = true;
    try {
      while (true) {
        this.#hasNewEvents = false;
        if (!await this.#load()) return this.#standDown();
        const decision = await takeStep(this.parts, this);
        if (decision === null) this.stored.markStale();
        else if ((decision.wakeAt ?? Infinity) > this.parts.clock.now()) {
          return this.#sleep(decision);
        }
      }
    } catch (error) {
      // A commit that threw may still have taken effect.
      this.stored.markStale();
      throw error;
    } finally {
      this.#isRunning = false;
      if (this.#hasNewEvents && this.#mayStartRequest()) this.#worker.wake();
    }
  }

  /** Reads again what may have changed. False if the webhook is deleted or another node's. */
  async #load(): Promise<boolean> {
    const { stored, inFlight } = this;
    const ownership = this.#ownership;
    if (stored.isStale || !ownership.hearsOfChanges) this.reader.noteHead(null);
    const hasEnded = ownership.isHandedOver(stored.lease, inFlight.size) ||
      (stored.isStale && !await stored.load());
    if (hasEnded) this.listener.ended();
    return !hasEnded && !ownership.isHeldElsewhere(stored.lease);
  }

  /** This node may not write for the lane, so it forgets what it knew and could not record. */
  #standDown(): null {
    this.stored.unloadAll();
    this.inFlight.dropOutcomes();
    return null;
  }

  /** Returns the time to run again. A lane with no request and no lease first frees its memory. */
  #sleep({ state: { record }, wakeAt }: Decision): number | null {
    if (this.inFlight.size > 0 || record.wake.lease !== null) return wakeAt;
    this.reader.forget();
    if (!this.#ownership.hearsOfChanges) this.stored.markStale();
    if (this.isLeaving) this.listener.handedOver();
    if (!record.backlog.hasRows) return wakeAt;

    const { clock } = this.parts;
    const keepFor = this.#keepsBacklogUntil - clock.elapsed();
    if (keepFor > 0 && record.wake.takesEvents) return earliest(wakeAt, clock.now() + keepFor);
    this.stored.unloadState();
    return wakeAt;
  }

  /**
   * A lane that is full or backing off is not woken for new events. Its next step finds them
   * anyway.
   */
  #mayStartRequest(): boolean {
    const { rows } = this.stored;
    if (!this.#ownership.isOurShare) return false;
    if (rows === null) return true;
    const { wake, pacing } = rows.record.value;
    return wake.takesEvents && this.inFlight.size < windowOf(rows.webhook.value, pacing);
  }
}
