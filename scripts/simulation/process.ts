import type { EventLog } from "../../src/events/log/event_log.ts";
import { KIB, MIB } from "../../src/platform/bytes.ts";
import { type Cancel, SECOND } from "../../src/platform/clock.ts";
import { ulidFloor } from "../../src/platform/ids.ts";
import type { Answer } from "../../src/platform/outbound/client.ts";
import { Leases } from "../../src/platform/store/lease.ts";
import type { Transaction } from "../../src/platform/store/transaction.ts";
import { attemptOf, membersOf } from "../../src/webhooks/history/delivery.ts";
import { readInputs } from "../../src/webhooks/lanes/reading/inputs.ts";
import { LogReader } from "../../src/webhooks/lanes/reading/log_reader.ts";
import type { SelectionContext } from "../../src/webhooks/lanes/reading/event_facts.ts";
import type {
  Decision,
  Input,
  Outcome,
  Send,
  World,
} from "../../src/webhooks/lanes/decision/protocol.ts";
import type { LaneState } from "../../src/webhooks/lanes/state/lane_state.ts";
import { LONGEST_LEASE } from "../../src/webhooks/lanes/decision/lease.ts";
import { windowOf } from "../../src/webhooks/lanes/state/pacing.ts";
import {
  readRows,
  readState,
  type Rows,
  toTransaction,
} from "../../src/webhooks/lanes/store/rows.ts";
import { laneAgenda } from "../../src/webhooks/keys.ts";
import { frozen } from "./frozen.ts";
import { type Exchange, Violation } from "./history.ts";
import { REF, type Stage } from "./stage.ts";

const NO_TYPES = new Map();
const LONGEST_ANSWER = new Uint8Array(KIB);
/** Decisions in a row that ask for another at once, and write and send nothing. */
const MAX_IDLE_DECISIONS = 20;
/** The same over any length of time. It allows for a few hours of looking once a minute. */
const MAX_EMPTY_COMMITS = 500;

type Read = Awaited<ReturnType<typeof readInputs>> & Pick<Input, "announced">;

/**
 * One run of a server. It is the loop of `lane.ts` and the wake-ups of `dispatcher.ts`, cut into
 * steps between which anything may happen: read, decide, commit and send.
 */
export class Process {
  readonly #leases: Leases;
  /** Among several nodes, it may believe so and still miss hints. */
  readonly #hearsOfChanges: boolean;
  readonly #log: EventLog;
  readonly #reader: LogReader;
  readonly #inFlight = new Map<Send, Outcome | null>();
  readonly #exchanges = new Map<Send, Exchange>();
  #known: { rows: Rows; state: LaneState } | null = null;
  #mustRead = true;
  #isRunning = false;
  #runsAgain = false;
  #hasNews = false;
  #ignoresEvents = false;
  #isStopping = false;
  #isSweepSoon = false;
  #idleDecisions = 0;
  #emptyCommits = 0;
  #cancelAlarm?: Cancel;
  #cancelSweep?: Cancel;

  constructor(private readonly stage: Stage, private readonly name: number) {
    const alone = stage.setup.nodes === 1;
    this.#leases = new Leases(stage.clock, alone);
    this.#hearsOfChanges = alone || stage.dice.chance(0.5);
    // It has every method that lanes call.
    this.#log = stage.log as unknown as EventLog;
    this.#reader = new LogReader(this.#log, REF[0]);
    this.#after(0, () => this.#sweep(alone ? LONGEST_LEASE : 0));
  }

  wake(): void {
    this.#mustRead = true;
    this.#run();
  }

  wakeForEvents(): void {
    this.#reader.noteHead(this.stage.log.length);
    this.#wakeIfRoom();
  }

  #wakeIfRoom(): void {
    if (this.#isRunning) return void (this.#hasNews = true);
    if (this.#known !== null) {
      const { rows: { webhook }, state: { record } } = this.#known;
      if (
        !record.wake.takesEvents || this.#inFlight.size >= windowOf(webhook.value, record.pacing)
      ) return;
    } else if (this.#ignoresEvents) return;
    this.#run();
  }

  sweepSoon(): void {
    if (this.#isSweepSoon) return;
    this.#isSweepSoon = true;
    this.#after(this.stage.dice.below(SECOND), () => {
      this.#isSweepSoon = false;
      return this.#sweep(0);
    });
  }

  /** It records the requests that end in the next few seconds, and starts no more. */
  stop(): void {
    this.#isStopping = true;
    this.#after(5 * SECOND, () => this.kill());
  }

  /** Another process takes its place, with nothing but what the store holds. */
  kill(downFor = this.stage.dice.below(5 * SECOND)): void {
    const { stage } = this;
    if (!stage.processes.delete(this)) return;
    this.#cancelAlarm?.();
    this.#cancelSweep?.();
    for (const [send, exchange] of this.#exchanges) {
      if (this.#inFlight.get(send) === null) stage.steps.push({ kind: "ended", exchange });
    }
    stage.clock.after(downFor, () => stage.start());
    stage.storeChanged();
  }

  async #sweep(lookAhead: number): Promise<void> {
    const { store, clock, log } = this.stage;
    const horizon = clock.now() + lookAhead;
    const { cursor: { position }, wake: { takesEvents } } =
      (await readRows(store, REF))!.record.value;
    const agenda = await laneAgenda.first(store, 10, Number.MAX_SAFE_INTEGER - 1);
    const next = agenda.find(({ at }) => at > horizon);
    if (agenda[0] !== next || (takesEvents && position < log.length)) this.wake();
    this.#cancelSweep?.();
    if (next) this.#cancelSweep = this.#after(next.at - clock.now(), () => this.#sweep(0));
  }

  #run(): void {
    if (this.#isRunning) return void (this.#runsAgain = true);
    this.#isRunning = true;
    this.#ignoresEvents = false;
    this.#cancelAlarm?.();
    this.#next(() => this.#read());
  }

  async #read(): Promise<void> {
    const { store, clock, steps } = this.stage;
    this.#hasNews = false;
    if (this.#mustRead || !this.#hearsOfChanges) this.#reader.noteHead(null);
    if (this.#mustRead) {
      this.#mustRead = false;
      const rows = (await readRows(store, REF))!;
      const isKnown = this.#known?.rows.record.versionstamp === rows.record.versionstamp;
      if (!isKnown) this.#reader.forget();
      const state = isKnown
        ? this.#known!.state
        : await readState(store, this.#log, rows.webhook.value, rows.record.value);
      this.#known = { rows, state };
    }
    const { rows, state } = this.#known!;
    const { wake: { lease }, halts: { unannounced } } = state.record;
    if (this.#leases.isLive(lease) && !this.#leases.isMine(lease)) {
      this.#giveWay();
      return this.#rest(null);
    }
    if (unannounced) steps.push({ kind: "announced", key: unannounced.key });
    const view = { webhook: rows.webhook.value, types: NO_TYPES, steadyNow: clock.steadyNow() };
    const read = await readInputs(store, this.#reader, view, state, this.#inFlight);
    this.#next(() => this.#decide(view, { ...read, announced: unannounced?.key ?? null }));
  }

  async #decide(view: SelectionContext, read: Read): Promise<void> {
    const { store, clock, dice, planHasWebhooks } = this.stage;
    const { rows, state } = this.#known!;
    const isCrowded = dice.chance(4 * this.stage.faultRate);
    const input: Input = {
      ...read,
      unrecorded: new Map(this.#inFlight),
      quota: isCrowded
        ? { requests: dice.below(3), bytes: dice.below(2) * KIB }
        : { requests: 512, bytes: 16 * MIB },
      planHasWebhooks,
      stopping: this.#isStopping,
    };
    const world: World = {
      now: clock.now(),
      steadyNow: view.steadyNow,
      random: dice.fraction,
      newId: (prefix) => `${prefix}_${ulidFloor(clock.now())}`,
      holder: this.#leases.holder,
      alone: this.#leases.alone,
    };
    const decision = this.#decidePurely(state, view, input, world);
    const transaction = await toTransaction(store, rows, decision, world.now);
    this.#next(() => this.#commit(view, world, decision, transaction));
  }

  #decidePurely(
    state: LaneState,
    { webhook }: SelectionContext,
    input: Input,
    world: World,
  ): Decision {
    try {
      return this.stage.decide(frozen(state), frozen(webhook), frozen(input), frozen(world));
    } catch (error) {
      const isChange = error instanceof TypeError &&
        /read only|not extensible|frozen|Cannot delete/.test(error.message);
      throw isChange ? new Violation("purity", error.stack!) : error;
    }
  }

  async #commit(
    view: SelectionContext,
    world: World,
    decision: Decision,
    transaction: Transaction,
  ): Promise<void> {
    const { store, dice, faultRate } = this.stage;
    const { rows, state } = this.#known!;
    const { writes, sends, settled, state: { record } } = decision;
    const work = sends.length + writes.deliveries.size + writes.queued.length;
    const isIdle = work === 0 && isSame(record, state.record);
    let { versionstamp } = rows.record;
    if (!isIdle) {
      if (dice.chance(faultRate)) return this.#retry();
      versionstamp = await store.commit(transaction);
      if (versionstamp !== null) this.#noteCommit(view, world, decision);
      // The commit has taken effect, and its answer is lost.
      if (dice.chance(faultRate)) return this.#retry();
      if (versionstamp === null) {
        this.#mustRead = true;
        return this.#next(() => this.#read());
      }
    }
    this.#known = {
      rows: { ...rows, record: { ...rows.record, value: record, versionstamp } },
      state: decision.state,
    };
    for (const send of settled) this.#forget(send);
    if (!isIdle && work === 0 && ++this.#emptyCommits > MAX_EMPTY_COMMITS) {
      throw new Violation("busy loop", "the lane keeps rewriting its record");
    }
    const hasMoved = work > 0 || record.cursor.position > state.record.cursor.position;
    if (hasMoved) this.#emptyCommits = 0;
    this.#idleDecisions = hasMoved ? 0 : this.#idleDecisions + 1;
    if (sends.length === 0) return this.#goOn(decision);
    this.#next(async () => {
      for (const send of sends) await this.#send(send, view, world);
      this.#goOn(decision);
    });
  }

  #noteCommit(
    { webhook }: SelectionContext,
    world: World,
    { writes, settled, state }: Decision,
  ): void {
    const exchanges = new Map(settled.map((send) => [send.delivery.id, this.#exchanges.get(send)]));
    const rows = [...writes.deliveries.values()].map(({ delivery, attempt }) => ({
      id: delivery.id,
      status: delivery.status,
      members: membersOf(delivery),
      exchange: attempt && exchanges.get(delivery.id),
    }));
    const [{ revision }, { now: decidedAt, steadyNow }] = [webhook, world];
    const { halt } = state.record.halts;
    this.stage.steps.push({ kind: "committed", revision, decidedAt, steadyNow, rows, halt });
    this.stage.storeChanged();
  }

  async #send(send: Send, view: SelectionContext, world: World): Promise<void> {
    const { clock, dice, steps, events, faultRate, receiver } = this.stage;
    const settle = (outcome: Outcome): void => {
      this.#inFlight.set(send, outcome);
      this.#run();
    };
    const timeout = view.webhook.timeoutSeconds * SECOND;
    const isCovered = this.#leases.coversSend(this.#known!.state.record.wake.lease, timeout);
    if (!isCovered || !await this.#reader.itemsToSend(view, send.members)) {
      return settle({ kind: "aborted" });
    }
    if (dice.chance(faultRate)) return settle({ kind: "own_trouble" });

    const reply = receiver(send.members.map(([position]) => events[position - 1]!), dice);
    const { retryAfterSeconds = 0 } = reply;
    const status = reply.afterMs < timeout ? reply.status : null;
    const exchange: Exchange = {
      process: this.name,
      revision: view.webhook.revision,
      decidedAt: world.now,
      deliveryId: send.delivery.id,
      members: send.members,
      isRedelivery: send.kind === "single_redelivery",
      status,
      retryAfterSeconds,
    };
    this.#inFlight.set(send, null);
    this.#exchanges.set(send, exchange);
    steps.push({ kind: "sent", exchange });
    const answer: Answer = status === null ? { failure: "timeout" } : {
      status,
      body: LONGEST_ANSWER.subarray(0, this.stage.setup.isLarge ? KIB : 0),
      retryAfter: String(retryAfterSeconds),
    };
    const attempt = attemptOf(answer, clock.now(), Math.min(reply.afterMs, timeout));
    this.#after(attempt.durationMs, () => {
      steps.push({ kind: "ended", exchange });
      settle({ kind: "attempted", answer, attempt });
    });
  }

  #goOn({ wakeAt, state: { record } }: Decision): void {
    const { clock, setup } = this.stage;
    if (wakeAt !== null && wakeAt <= clock.now()) {
      if (this.#idleDecisions > MAX_IDLE_DECISIONS) {
        throw new Violation("busy loop", "the lane decides again and again, and gets nowhere");
      }
      return this.#next(() => this.#read());
    }
    this.#idleDecisions = 0;
    this.#ignoresEvents = !record.wake.takesEvents;
    if (this.#inFlight.size === 0 && record.wake.lease === null) {
      this.#reader.forget();
      if (record.backlog.hasRows && !setup.isLarge) this.#giveWay();
      this.#mustRead ||= !this.#hearsOfChanges;
    }
    this.#rest(wakeAt);
  }

  #retry(): void {
    this.#mustRead = true;
    this.#rest(this.stage.clock.now() + SECOND);
  }

  #rest(until: number | null): void {
    this.#isRunning = false;
    if (this.#runsAgain) {
      this.#runsAgain = false;
      this.#run();
    } else if (until !== null) {
      this.#cancelAlarm = this.#after(until - this.stage.clock.now(), () => this.#run());
    }
    if (this.#hasNews) this.#wakeIfRoom();
  }

  #giveWay(): void {
    this.#known = null;
    this.#mustRead = true;
    for (const [send, outcome] of this.#inFlight) if (outcome) this.#forget(send);
  }

  #forget(send: Send): void {
    this.#inFlight.delete(send);
    this.#exchanges.delete(send);
  }

  /** Before any step the process may be killed, or stand still for longer than its lease. */
  #next(step: () => unknown): void {
    const { dice, faultRate } = this.stage;
    if (dice.chance(faultRate / 4)) return this.kill();
    this.#after(dice.below(dice.chance(faultRate / 4) ? 100 * SECOND : 4), step);
  }

  #after(ms: number, task: () => unknown): Cancel {
    return this.stage.clock.after(ms, () => this.stage.processes.has(this) && task());
  }
}

/** Several times as quick as `isDeepStrictEqual`, which a run would spend much of its time in. */
function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  for (const name in a) if (!isSame(a[name as never], b[name as never])) return false;
  return !Array.isArray(a) || a.length === (b as unknown[]).length;
}
