import { expiresAt } from "../../src/events/event.ts";
import { DAY, MINUTE } from "../../src/platform/clock.ts";
import { Transaction } from "../../src/platform/store/transaction.ts";
import type { Delivery } from "../../src/webhooks/history/delivery.ts";
import { deliveriesPrefix } from "../../src/webhooks/history/delivery_store.ts";
import { decide } from "../../src/webhooks/lanes/decision/decide.ts";
import { statusOf } from "../../src/webhooks/lanes/state/lane_record.ts";
import { readQueue, readRows } from "../../src/webhooks/lanes/store/rows.ts";
import { fromStored, toStored } from "../../src/webhooks/lanes/store/stored_record.ts";
import { revise, type WebhookWithLane, withLane } from "../../src/webhooks/managing/registry.ts";
import {
  type Command,
  DEFAULT_SETTINGS,
  type Webhook,
  type WebhookRef,
} from "../../src/webhooks/webhook.ts";
import { laneKey } from "../../src/webhooks/keys.ts";
import type { Dice } from "./dice.ts";
import type { History, Published, Step } from "./history.ts";
import { MemoryLog } from "./memory_log.ts";
import { MemoryStore } from "./memory_store.ts";
import { Process } from "./process.ts";
import { HEALTHY, type Receiver } from "./receivers.ts";
import { Timeline } from "./timeline.ts";

export const REF: WebhookRef = [1, `wh_${"0".repeat(32)}`];

/** Longer than any lease, freeze or pace, so that only a retry explains such a silence. */
const REST = 3 * MINUTE;

export interface Setup {
  nodes: number;
  isLarge: boolean;
  /** A test may put a faulty one in place of the real one. */
  decide?: typeof decide;
}

/** One webhook with its log, its store, its receiver and the processes that serve it. */
export class Stage {
  readonly clock = new Timeline();
  readonly log = new MemoryLog(this.clock);
  readonly store: MemoryStore;
  readonly decide: typeof decide;
  readonly steps: Step[] = [];
  readonly events: Published[] = [];
  readonly processes = new Set<Process>();
  receiver: Receiver = HEALTHY;
  /** The chance that any one step of a process goes wrong. */
  faultRate = 0;
  planHasWebhooks = true;
  #started = 0;

  constructor(readonly dice: Dice, readonly setup: Setup) {
    this.store = new MemoryStore(this.clock, setup.isLarge);
    this.decide = setup.decide ?? decide;
  }

  async open(settings: Partial<Webhook>): Promise<void> {
    const [orgId, id] = REF;
    const webhook: Webhook = {
      ...DEFAULT_SETTINGS,
      id,
      orgId,
      events: ["*"],
      filter: { collections: [], tags: [] },
      access: { role: "viewer", dataProfile: null, collections: null },
      // Nothing here opens it.
      endpoint: {} as Webhook["endpoint"],
      status: "active",
      createdAt: this.clock.now(),
      updatedAt: this.clock.now(),
      revision: 0,
      requests: [],
    };
    const record = fromStored({ position: this.log.length });
    await this.store.commit(new Transaction().set(laneKey(...REF), toStored(record)));
    await this.#revise(withLane(webhook, record), settings, []);
    for (let node = 0; node < this.setup.nodes; node++) this.start();
  }

  start(): void {
    this.processes.add(new Process(this, ++this.#started));
  }

  anyProcess(): Process | undefined {
    return this.dice.pick([...this.processes]);
  }

  publish(type: string, object: number, data = "{}"): void {
    const stored = this.log.append(REF[0], type, object, data);
    const { position } = stored;
    const event = { position, type, object, bytes: data.length, expiresAt: expiresAt(stored) };
    this.events.push(event);
    this.steps.push({ kind: "published", event });
    this.anyProcess()?.wakeForEvents();
    this.storeChanged();
  }

  async current(): Promise<WebhookWithLane> {
    const { webhook, record } = (await readRows(this.store, REF))!;
    return withLane(webhook.value, record.value);
  }

  /** Changes the webhook as the API does. */
  async revise(change: Partial<Webhook>, ...wishes: Command[]): Promise<void> {
    await this.#revise(await this.current(), change, wishes);
  }

  deliveries(): Promise<Delivery[]> {
    return Array.fromAsync(this.store.scan<Delivery>(deliveriesPrefix(REF)), (row) => row.value);
  }

  /** Among several nodes, each soon sees what another has written. */
  storeChanged(): void {
    if (this.setup.nodes > 1) { for (const process of this.processes) process.sweepSoon(); }
  }

  pass(ms: number): Promise<void> {
    const { clock, steps } = this;
    return clock.run(ms, (leap) => {
      if (leap < REST || this.processes.size === 0 || !this.planHasWebhooks) return;
      if (clock.steadyNow() !== clock.now() || steps.at(-1)?.kind === "rested") return;
      steps.push({ kind: "rested", at: clock.now() });
    });
  }

  /** Ends the faults. The lane gets no nudge unless it is stopped, so that a stall stays one. */
  async finish(): Promise<History> {
    this.faultRate = 0;
    this.receiver = HEALTHY;
    await this.pass(REST);
    const { webhook, lane } = await this.current();
    if (statusOf(webhook, lane) !== "active") {
      await this.revise({ status: "active" }, { kind: "resume" });
    }
    await this.pass(3 * DAY);

    const { lane: { cursor, backlog, commands } } = await this.current();
    const lists = {
      queue: await readQueue(this.store, REF),
      replay: cursor.replay?.spans ?? [],
      unfiled: backlog.unfiled,
      skips: commands.skips,
      redeliveries: [...commands.redeliveries, ...commands.bulkRedeliveries],
    };
    const owed = Object.entries(lists).filter(([, list]) => list.length > 0).map(([name]) => name);
    const { sequence, position } = cursor;
    // Like the API, this counts what expired ahead of the lane.
    const missed = backlog.missed + Math.max(0, (await this.log.goneThrough()).position - position);
    const deliveries = await this.deliveries();
    return { steps: this.steps, end: { at: this.clock.now(), deliveries, sequence, missed, owed } };
  }

  async #revise(
    current: WebhookWithLane,
    change: Partial<Webhook>,
    wishes: Command[],
  ): Promise<void> {
    const transaction = new Transaction();
    const { webhook } = revise(transaction, current, change, ...wishes);
    await this.store.commit(transaction);
    this.steps.push({ kind: "revised", webhook, wishes });
    this.anyProcess()?.wake();
    this.storeChanged();
  }
}
