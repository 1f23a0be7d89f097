import { SECOND } from "../../platform/clock.ts";
import { earliest, untilIdle, Worker } from "../../platform/worker.ts";
import type { WebhookRef } from "../webhook.ts";
import type { LaneAllowance } from "./allowances.ts";
import type { Decision } from "./decision/protocol.ts";
import { InFlight } from "./in_flight.ts";
import { LaneCache } from "./lane_cache.ts";
import { LogReader } from "./log_reader.ts";
import { windowOf } from "./state/pacing.ts";
import { type LaneParts, type SteppingLane, takeStep } from "./step.ts";
import { Ownership } from "./ownership.ts";

/** How long after an event a lane keeps its backlog in memory, so as not to read it for the next. */
const KEEP_BACKLOG = 30 * SECOND;

export interface LaneListener {
  /** The webhook is deleted, or is another node's with nothing left to do here. */
  ended(): void;
  leftNotice(): void;
  /** It has given up its lease for another node to take. */
  handedOver(): void;
}

/**
 * The loop that delivers one webhook's events. New events, an outcome, a change or a time wake it,
 * and it then calls `takeStep` until there is nothing to do.
 */
export class Lane implements SteppingLane {
  readonly cache: LaneCache;
  readonly reader: LogReader;
  readonly inFlight: InFlight;
  readonly #worker: Worker;
  readonly #ownership: Ownership;
  /** Null at rest. While it steps, whether events have come since it last read the log. */
  #stepping: { hasNewEvents: boolean } | null = null;
  /** Whether it came to rest taking no events. That outlasts the state that it then frees. */
  #ignoresEvents = false;
  /** In elapsed time. */
  #keepsBacklogUntil = 0;
  #stopping = false;

  constructor(
    private readonly parts: LaneParts,
    allowance: LaneAllowance,
    ref: WebhookRef,
    private readonly listener: LaneListener,
  ) {
    this.#worker = new Worker(parts, `webhook ${ref[1]}`, () => this.#run());
    this.#ownership = new Ownership(parts, ref[1]);
    this.inFlight = new InFlight(allowance, () => this.#worker.wake());
    this.reader = new LogReader(parts.eventLog, ref[0]);
    this.cache = new LaneCache(parts, ref, {
      // A new revision may stand for an erasure of something that was read ahead.
      changed: () => this.reader.forget(),
      leftNotice: () => listener.leftNotice(),
    });
  }

  /** The work under way, requests included. */
  get busy(): Promise<void>[] {
    return [...this.inFlight.underWay, ...this.#worker.busy ? [this.#worker.busy] : []];
  }

  get isLeaving(): boolean {
    return this.#stopping || !this.#ownership.isOurShare;
  }

  /** Something in the store may have changed. */
  wake(): void {
    this.cache.markStale();
    this.#worker.wake();
  }

  /** The log has new events, up to `position` if that is known. */
  wakeForEvents(position: number | null): void {
    this.reader.noteHead(position);
    this.#keepsBacklogUntil = this.parts.clock.elapsed() + KEEP_BACKLOG;
    if (this.#stepping) this.#stepping.hasNewEvents = true;
    else this.#wakeIfRoom();
  }

  /** Nodes have come or gone. */
  reassign(): void {
    if (this.#ownership.reassign()) this.#worker.wake();
  }

  /** Settles once the requests under way have been recorded and the lease given back. */
  async stop(): Promise<void> {
    this.#stopping = true;
    await untilIdle(() => this.busy);
    await this.#worker.stop();
  }

  /** Takes steps until there is nothing to do now, and answers with when there will be. */
  async #run(): Promise<number | null> {
    const stepping = this.#stepping = { hasNewEvents: false };
    this.#ignoresEvents = false;
    try {
      while (true) {
        stepping.hasNewEvents = false;
        if (!await this.#prepare()) return this.#forgetState();
        const decision = await takeStep(this.parts, this);
        if (decision === null) this.cache.markStale();
        else if ((decision.wakeAt ?? Infinity) > this.parts.clock.now()) {
          return this.#rest(decision);
        }
      }
    } catch (error) {
      // A commit that failed may still have taken effect.
      this.cache.markStale();
      throw error;
    } finally {
      this.#stepping = null;
      if (stepping.hasNewEvents) this.#wakeIfRoom();
    }
  }

  /** Reads again what may have changed. False if the webhook is deleted or another node's. */
  async #prepare(): Promise<boolean> {
    const { cache, inFlight } = this;
    const ownership = this.#ownership;
    if (cache.isStale || !ownership.hearsOfChanges) this.reader.noteHead(null);
    const hasEnded = ownership.isHandedOver(cache.lease, inFlight.size) ||
      (cache.isStale && !await cache.read());
    if (hasEnded) this.listener.ended();
    return !hasEnded && !ownership.isHeldElsewhere(cache.lease);
  }

  /** An idle lane without a lease frees its backlog and what it has read ahead, until it wakes. */
  #rest({ state: { record }, wakeAt }: Decision): number | null {
    this.#ignoresEvents = !record.wake.takesEvents;
    if (this.inFlight.size > 0 || record.wake.lease !== null) return wakeAt;
    this.reader.forget();
    if (!this.#ownership.hearsOfChanges) this.cache.markStale();
    if (this.isLeaving) this.listener.handedOver();
    if (!record.backlog.hasRows) return wakeAt;

    const { clock } = this.parts;
    const keepFor = this.#keepsBacklogUntil - clock.elapsed();
    if (keepFor > 0 && record.wake.takesEvents) return earliest(wakeAt, clock.now() + keepFor);
    this.#forgetState();
    return wakeAt;
  }

  #forgetState(): null {
    this.cache.forget();
    this.inFlight.dropOutcomes();
    return null;
  }

  /** A lane with no room looks at new events with its next outcome. */
  #wakeIfRoom(): void {
    const { known } = this.cache;
    const room = known?.state.record.wake.takesEvents
      ? windowOf(known.rows.webhook.value, known.state.record.pacing)
      : 0;
    const mayHaveRoom = known === null ? !this.#ignoresEvents : this.inFlight.size < room;
    if (mayHaveRoom && this.#ownership.isOurShare) this.#worker.wake();
  }
}
