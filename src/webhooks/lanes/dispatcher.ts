import { Transaction, type Version } from "../../platform/store/transaction.ts";
import { REMOTE_POLL, untilIdle, Worker } from "../../platform/worker.ts";
import {
  laneAgenda,
  lanesPrefix,
  type Webhook,
  webhookKey,
  type WebhookRef,
  webhooksPrefix,
} from "../webhook.ts";
import { Lane, LANE_LEASE, type LaneParts } from "./lane.ts";
import { statusOf } from "./state.ts";
import { fromStored, type StoredLane } from "./stored.ts";

/** Wakes lanes: at once for what happens on this node, and by sweeping the store for the rest. */
export class Dispatcher {
  readonly #sweeper: Worker;
  readonly #lanes = new Map<number, Map<string, Lane>>();
  /** Organisations all of whose webhooks had a lane here when they were last swept. */
  readonly #known = new Set<number>();
  #swept = false;
  #stopped = false;

  constructor(private readonly parts: LaneParts) {
    this.#sweeper = new Worker(parts, "webhook sweep", () => this.#sweep());
    parts.eventLog.staged.on((staged) => {
      for (const lane of this.#lanesOf(staged.orgId).values()) lane.offer(staged);
    });
    parts.eventLog.appended.on(({ orgId }) => this.#wakeForNews(orgId));
    parts.orgs.changed.on((orgId) => {
      for (const lane of this.#lanesOf(orgId).values()) lane.worker.wake();
      this.#sweeper.wake();
    });
  }

  wake(ref: WebhookRef): void {
    if (!this.#stopped) this.#lane(ref).worker.wake();
  }

  /** Finds whatever is due, and settles when every lane has come to rest. */
  async tick(): Promise<void> {
    await this.#sweeper.wake();
    await untilIdle(() => this.#allLanes().flatMap(({ worker }) => worker.busy ?? []));
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all([this.#sweeper, ...this.#allLanes()].map((part) => part.stop()));
  }

  #wakeForNews(orgId: number): void {
    if (!this.#known.has(orgId)) return void this.#sweeper.wake();
    for (const lane of this.#lanesOf(orgId).values()) if (!lane.resting) lane.worker.wake();
  }

  async #sweep(): Promise<number | null> {
    const { store, clock, eventLog } = this.parts;
    // A server that is alone need not wait for the leases of its previous run to end.
    const horizon = clock.now() + (this.#swept || store.remote ? 0 : LANE_LEASE);
    for await (const { key, subject } of laneAgenda.dueBy(store, horizon)) {
      if (await store.value(webhookKey(...subject))) this.wake(subject);
      else await store.commit(new Transaction().delete(key));
    }
    this.#swept = true;
    const clearing: Promise<unknown>[] = [];
    for await (const { orgId, mark } of eventLog.news()) {
      if (this.#stopped) break;
      if (!await this.#wakeLanesBehind(orgId)) clearing.push(this.#clear(mark));
    }
    await Promise.all(clearing);
    return store.remote ? clock.now() + REMOTE_POLL : await laneAgenda.nextAfter(store, horizon);
  }

  /** Whether any active lane has events ahead of it and no place in the agenda. */
  async #wakeLanesBehind(orgId: number): Promise<boolean> {
    const { store, eventLog } = this.parts;
    const [head, webhooks, lanes] = await Promise.all([
      eventLog.head(orgId),
      Array.fromAsync(store.scan<Webhook>(webhooksPrefix(orgId))),
      Array.fromAsync(store.scan<StoredLane>(lanesPrefix(orgId))),
    ]);
    const states = new Map(lanes.map(({ key, value }) => [key.at(-1), fromStored(value)]));
    let behind = false;
    for (const { value: webhook } of webhooks) {
      const ref: WebhookRef = [orgId, webhook.id];
      this.#lane(ref);
      const lane = states.get(webhook.id);
      if (!lane || lane.position >= head.position || statusOf(webhook, lane) !== "active") continue;
      if (lane.dueAt !== null) continue;
      this.wake(ref);
      behind = true;
    }
    this.#known.add(orgId);
    return behind;
  }

  /** A mark that stays is only looked at again. */
  #clear(mark: Version): Promise<unknown> {
    return this.parts.store.commit(new Transaction().check(mark).delete(mark.key)).catch(() => {});
  }

  #lane(ref: WebhookRef): Lane {
    const [orgId, id] = ref;
    const lanes = this.#lanesOf(orgId);
    const lane = lanes.get(id) ?? new Lane(this.parts, ref, () => lanes.delete(id));
    this.#lanes.set(orgId, lanes.set(id, lane));
    return lane;
  }

  #lanesOf(orgId: number): Map<string, Lane> {
    return this.#lanes.get(orgId) ?? new Map();
  }

  #allLanes(): Lane[] {
    return [...this.#lanes.values()].flatMap((lanes) => [...lanes.values()]);
  }
}
