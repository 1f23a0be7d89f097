import { SECOND } from "../../platform/clock.ts";
import { errorFields } from "../../platform/log.ts";
import { REMOTE_POLL, untilIdle, Worker } from "../../platform/worker.ts";
import { type Site, siteKey } from "../definitions/sites.ts";
import { AGENDAS_PREFIX, deliveryAgenda } from "../submissions/receipt.ts";
import { attemptDelivery, type DeliveryParts } from "./attempt.ts";

const ROUND_SIZE = 10;

/** Runs the delivery rounds of every site, each site on its own. */
export class Courier {
  readonly #sweeper: Worker;
  readonly #sites = new Map<string, SiteRounds>();
  #stopped = false;

  constructor(private readonly parts: DeliveryParts) {
    this.#sweeper = new Worker(parts, "form delivery sweep", () => this.#sweep());
  }

  wake(site: string): void {
    if (this.#stopped) return;
    const rounds = this.#sites.get(site) ?? new SiteRounds(this.parts, site);
    this.#sites.set(site, rounds);
    rounds.worker.wake();
  }

  /** Finds whatever is due, and settles when every site has come to rest. */
  async tick(): Promise<void> {
    await this.#sweeper.wake();
    await this.#rest();
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    const workers = [this.#sweeper, ...[...this.#sites.values()].map(({ worker }) => worker)];
    await Promise.all(workers.map((worker) => worker.stop()));
    await this.#rest();
  }

  async #rest(): Promise<void> {
    await untilIdle(() => [...this.#sites.values()].flatMap((rounds) => rounds.busy));
  }

  /** One read for each site that has a queue: its earliest entry, then on to the next site. */
  async #sweep(): Promise<number | null> {
    const { store, clock } = this.parts;
    for (let site = ""; !this.#stopped;) {
      const [first] = await store.list(AGENDAS_PREFIX, { limit: 1, from: [site, Infinity] });
      if (first === undefined) break;
      const [next, at] = first.key.slice(AGENDAS_PREFIX.length) as [string, number];
      site = next;
      // A site's worker sets its own alarm, which a node that polls has no need of.
      if (at <= clock.now() || !store.remote) this.wake(site);
    }
    return store.remote ? clock.now() + REMOTE_POLL : null;
  }
}

/** A round does not wait for the last one's slow sends, but a site never has more than ten going. */
class SiteRounds {
  readonly worker: Worker;
  readonly #sending = new Map<string, Promise<void>>();
  #notBefore = 0;

  constructor(private readonly parts: DeliveryParts, private readonly site: string) {
    this.worker = new Worker(parts, `form deliveries of ${site}`, () => this.#round());
  }

  get busy(): Promise<void>[] {
    return [...this.#sending.values(), ...[this.worker.busy ?? []].flat()];
  }

  async #round(): Promise<number | null> {
    const { store, clock } = this.parts;
    if (this.#notBefore > clock.now()) return this.#notBefore;
    if (this.#sending.size >= ROUND_SIZE) return null;
    const [site, entries] = await Promise.all([
      store.value<Site>(siteKey(this.site)),
      deliveryAgenda(this.site).first(store, 2 * ROUND_SIZE),
    ]);
    if (!site?.enabled) return null;
    for (const { at, subject: [receipt, delivery] } of entries) {
      if (at > clock.now()) return at;
      if (this.#sending.size >= ROUND_SIZE || this.worker.isStopped) break;
      if (!this.#sending.has(delivery)) {
        this.#sending.set(delivery, this.#attempt(receipt, delivery));
      }
    }
    // Each send that ends starts the next round.
    return null;
  }

  async #attempt(receipt: string, delivery: string): Promise<void> {
    const { clock, log } = this.parts;
    try {
      await attemptDelivery(this.parts, this.site, receipt, delivery);
    } catch (error) {
      log.error("form delivery failed; retrying", { receipt, ...errorFields(error) });
      this.#notBefore = clock.now() + SECOND;
    }
    this.#sending.delete(delivery);
    this.worker.wake();
  }
}
