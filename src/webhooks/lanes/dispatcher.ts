import { SECOND } from "../../platform/clock.ts";
import type { OrgId, WebhookId } from "../../platform/ids.ts";
import { Transaction, type Version } from "../../platform/store/transaction.ts";
import { POLL_INTERVAL, untilIdle, Worker } from "../../platform/worker.ts";
import { laneAgenda, lanesPrefix, webhookKey } from "../keys.ts";
import type { WebhookRef } from "../webhook.ts";
import { LONGEST_LEASE } from "./decision/lease.ts";
import { Lane } from "./lane.ts";
import { OperatorEvents } from "./notices/operator_events.ts";
import { LaneQuota, Pools } from "./sharing/quotas.ts";
import type { LaneParts } from "./step.ts";
import { fromStored, type StoredRecord } from "./store/stored_record.ts";

const TOPIC = "webhook";
/** Looking for news costs two reads for each busy organisation, so it is rarer while hints work. */
const HINTED_NEWS_INTERVAL = 5 * SECOND;
const ORGS_AT_ONCE = 50;
const LANES_AT_ONCE = 200;

/**
 * Keeps a `Lane` for each webhook of this node, and wakes it when there may be work. It does so at
 * once for what happens here or is heard from another node. Such hints can be lost, so it also
 * sweeps the store for lanes that are due, and for logs that are marked as having "news".
 */
export class Dispatcher {
  readonly #sweeper: Worker;
  /** Loads the lanes of the organisations in `#orgsToLoad`, without waiting for a whole sweep. */
  readonly #finder: Worker;
  readonly #operatorEvents: OperatorEvents;
  readonly #lanes = new Map<OrgId, Map<WebhookId, Lane>>();
  /** The organisations whose lanes have all been loaded. */
  readonly #loadedOrgs = new Set<OrgId>();
  /** The organisations that have new events, and whose lanes have yet to be loaded. */
  readonly #orgsToLoad = new Set<OrgId>();
  readonly #pools: Pools;
  #swept = false;
  /** By `clock.elapsed`. */
  #newsDueAt = 0;
  #stopped = false;

  constructor(private readonly parts: LaneParts) {
    this.#pools = new Pools(parts.clock);
    this.#sweeper = new Worker(parts, "webhook sweep", () => this.#sweep());
    this.#finder = new Worker(parts, "webhook lookup", () => this.#findLanes());
    this.#operatorEvents = new OperatorEvents(parts);
    parts.eventLog.appended.on(({ orgId, head }) =>
      this.#wakeForNews(orgId, head?.value.position ?? null)
    );
    parts.orgs.changed.on((orgId) => {
      for (const lane of this.#lanesOf(orgId).values()) lane.wake();
      this.#sweepAll();
    });
    parts.peers.on(TOPIC, (name) => {
      const [orgId, id = ""] = name.split("/");
      this.#wakeHere([Number(orgId), id]);
    });
    parts.peers.changed.on(() => {
      this.#loadedOrgs.clear();
      for (const lane of this.#allLanes()) lane.reassign();
      this.#sweepAll();
    });
  }

  /** Wakes a lane on whichever node has it. */
  wake(ref: WebhookRef): void {
    this.#wakeHere(ref);
    this.parts.peers.tell(TOPIC, ref.join("/"));
  }

  #wakeHere(ref: WebhookRef): void {
    if (!this.#stopped) this.#lane(ref)?.wake();
  }

  /** Wakes every lane that has work due, and settles when no lane has work under way. */
  async tick(): Promise<void> {
    await Promise.all([this.#sweepAll(), this.#operatorEvents.sweep()]);
    await untilIdle(() =>
      [this.#finder, this.#operatorEvents.worker, ...this.#allLanes()]
        .flatMap(({ busy }) => busy ?? [])
    );
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all(
      [this.#sweeper, this.#finder, this.#operatorEvents.worker, ...this.#allLanes()].map((part) =>
        part.stop()
      ),
    );
  }

  #wakeForNews(orgId: OrgId, position: number | null): void {
    // This is needed even if `#finder` runs too. That goes by stored records, and so would miss a
    // new lane that has yet to commit its first step.
    for (const lane of this.#lanesOf(orgId).values()) lane.wakeForEvents(position);
    if (!this.#loadedOrgs.has(orgId)) {
      this.#orgsToLoad.add(orgId);
      this.#finder.wake();
    }
  }

  async #findLanes(): Promise<null> {
    await Promise.all([...this.#orgsToLoad].map(async (orgId) => {
      this.#orgsToLoad.delete(orgId);
      await this.#wakeLanesBehind(orgId).catch((error) => {
        this.#orgsToLoad.add(orgId);
        throw error;
      });
    }));
    return null;
  }

  #sweepAll(): Promise<void> {
    this.#newsDueAt = 0;
    return this.#sweeper.wake();
  }

  /** Wakes the lanes that are due or have unread events, and returns the time to sweep again. */
  async #sweep(): Promise<number | null> {
    const { store, clock, peers } = this.parts;
    // A server that is alone need not wait for the leases of its previous run to end.
    const horizon = clock.now() + (this.#swept || store.traits.shared ? 0 : LONGEST_LEASE);
    const due = await Array.fromAsync(laneAgenda.dueBy(store, horizon));
    // Lanes are started in groups, because thousands at once would stall the server.
    while (due.length > 0 && !this.#stopped) {
      await Promise.all(
        due.splice(0, LANES_AT_ONCE).map(async ({ key, subject }) => {
          if (await store.value(webhookKey(...subject))) this.#wakeHere(subject);
          else await store.commit(new Transaction().delete(key));
        }),
      );
    }
    this.#swept = true;
    if (!peers.areHeard || clock.elapsed() >= this.#newsDueAt) await this.#sweepNews();
    return store.traits.needsPolling
      ? clock.now() + POLL_INTERVAL
      : await laneAgenda.nextAfter(store, horizon);
  }

  async #sweepNews(): Promise<void> {
    const { clock, eventLog } = this.parts;
    this.#newsDueAt = clock.elapsed() + HINTED_NEWS_INTERVAL;
    const news = await Array.fromAsync(eventLog.news());
    while (news.length > 0 && !this.#stopped) {
      // Organisations that are looked at together share their reads and their commit.
      await Promise.all(
        news.splice(0, ORGS_AT_ONCE).map(async ({ orgId, mark }) => {
          if (!await this.#wakeLanesBehind(orgId)) await this.#clear(mark);
        }),
      );
    }
  }

  /** Wakes the lanes that have unread events in the log, and says whether there were any. */
  async #wakeLanesBehind(orgId: OrgId): Promise<boolean> {
    const { store, eventLog } = this.parts;
    const [head, records] = await Promise.all([
      eventLog.head(orgId),
      Array.fromAsync(store.scan<StoredRecord>(lanesPrefix(orgId))),
    ]);
    let behind = false;
    for (const { key, value } of records) {
      const ref: WebhookRef = [orgId, key.at(-1) as string];
      this.#lane(ref);
      const { cursor: { position }, wake: { takesEvents } } = fromStored(value);
      if (position >= head.position || !takesEvents) continue;
      this.#wakeHere(ref);
      behind = true;
    }
    this.#loadedOrgs.add(orgId);
    return behind;
  }

  /**
   * Clears the mark that says a log has new events. If that fails, the next sweep finds the mark
   * and tries again.
   */
  #clear(mark: Version): Promise<unknown> {
    return this.parts.store.commit(new Transaction().check(mark).delete(mark.key)).catch(() => {});
  }

  /** Finds or makes a webhook's lane. Null if the webhook is another node's share. */
  #lane(ref: WebhookRef): Lane | null {
    const [orgId, id] = ref;
    const lanes = this.#lanesOf(orgId);
    if (!lanes.has(id) && !this.parts.peers.isMine(id)) return null;
    const lane: Lane = lanes.get(id) ??
      new Lane(
        this.parts,
        new LaneQuota(this.#pools),
        ref,
        {
          ended: () => lanes.get(id) === lane && lanes.delete(id),
          leftNotice: () => this.#operatorEvents.wake(orgId),
          handedOver: () => this.parts.peers.tell(TOPIC, ref.join("/")),
        },
      );
    this.#lanes.set(orgId, lanes.set(id, lane));
    return lane;
  }

  #lanesOf(orgId: OrgId): Map<WebhookId, Lane> {
    return this.#lanes.get(orgId) ?? new Map();
  }

  #allLanes(): Lane[] {
    return [...this.#lanes.values()].flatMap((lanes) => [...lanes.values()]);
  }
}
