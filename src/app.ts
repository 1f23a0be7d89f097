import { ApiKeys, generateKey } from "./access/api_keys.ts";
import { mountApi } from "./access/api_route.ts";
import { bearerAuthentication } from "./access/authenticate.ts";
import { fullGrant } from "./access/grants.ts";
import { FIRST_ORG, Orgs } from "./access/orgs.ts";
import { accessRoutes } from "./access/routes.ts";
import type { Config } from "./config.ts";
import { Catalog } from "./events/catalog/catalog.ts";
import { Feed } from "./events/feed.ts";
import { announceExpiringKeys } from "./events/key_notices.ts";
import { EventLog } from "./events/log/event_log.ts";
import { purgeEvents } from "./events/log/purge.ts";
import { Publisher } from "./events/publish.ts";
import { eventRoutes } from "./events/routes.ts";
import { type Clock, type Random, within } from "./platform/clock.ts";
import { createHttpApp } from "./platform/http/server.ts";
import { idMaker } from "./platform/ids.ts";
import type { Logger } from "./platform/log.ts";
import { Outbound } from "./platform/outbound/client.ts";
import type { ResolveHost } from "./platform/outbound/targets.ts";
import type { Platform } from "./platform/platform.ts";
import { install, readInstallation, upgrade } from "./platform/store/format.ts";
import { Leases } from "./platform/store/lease.ts";
import type { Storage } from "./platform/store/storage.ts";
import { Worker } from "./platform/worker.ts";
import { Deliveries } from "./webhooks/deliveries.ts";
import { Dispatcher } from "./webhooks/lanes/dispatcher.ts";
import { purgeDeliveries } from "./webhooks/purge.ts";
import { Registry } from "./webhooks/registry.ts";
import { webhookRoutes } from "./webhooks/routes.ts";
import { Webhooks } from "./webhooks/webhooks.ts";

/** Everything that the service takes from the world around it. */
export interface Surroundings {
  config: Config;
  publicUrl: string;
  storage: Storage;
  clock: Clock;
  random: Random;
  resolveHost: ResolveHost;
  log: Logger;
}

export interface Service {
  /** The first key, when this start was the one that set up the store. */
  firstKey: string | null;
  fetch(request: Request, info: { remoteAddr: Deno.Addr }): Response | Promise<Response>;
  /** Sends whatever is due, and settles when all of it has come to rest. */
  deliveryTick(): Promise<void>;
  /** Deletes whatever has expired. */
  purgeTick(): Promise<void>;
  /** Gives sends under way `graceMs` to finish, then cuts them off and releases their work. */
  stop(graceMs: number): Promise<void>;
}

/** Builds the service from its parts, sets up an empty store, and picks up unfinished work. */
export async function startService(surroundings: Surroundings): Promise<Service> {
  const { config, storage: { store, sealer }, clock, random, resolveHost, log } = surroundings;
  const platform: Platform = {
    clock,
    random,
    log,
    store,
    sealer,
    newId: idMaker(clock),
    leases: new Leases(clock, !store.remote),
    outbound: new Outbound(clock, resolveHost, config.allowNetworks),
  };

  const orgs = new Orgs(platform);
  const keys = new ApiKeys(platform);

  const catalog = new Catalog(platform);
  const eventLog = new EventLog(platform);
  const publisher = new Publisher(catalog, eventLog);
  const feed = new Feed(catalog, eventLog);
  const keyNotices = new Worker(
    platform,
    "key notices",
    () => announceExpiringKeys(platform, keys, publisher),
  );
  keys.noticeScheduled.on(() => keyNotices.wake());

  const registry = new Registry(store, orgs);
  const webhookParts = { ...platform, orgs, catalog, eventLog, publisher, registry };
  const webhooks = new Webhooks(webhookParts);
  const deliveries = new Deliveries(webhookParts);
  const dispatcher = new Dispatcher(webhookParts);
  registry.changed.on((webhook) => dispatcher.wake(webhook));

  const stopping = new AbortController();
  const purges = Object.entries({
    "event purge": () => purgeEvents(platform, stopping.signal),
    "delivery purge": () => purgeDeliveries(platform, stopping.signal),
  }).map(([name, purge]) => new Worker(platform, name, () => purge().then(() => null)));

  const http = createHttpApp(platform);
  http.get("/healthz", (c) => c.json({ status: "ok" }));
  mountApi(http, bearerAuthentication(keys, orgs), [
    ...accessRoutes(keys, orgs),
    // Before the webhooks' routes, where "catalog" would read as an id.
    ...eventRoutes(publisher, feed, catalog),
    ...webhookRoutes(webhooks, deliveries),
  ]);

  async function setUp(): Promise<string | null> {
    if (await readInstallation(store)) return null;
    const key = config.adminKey ?? generateKey();
    const transaction = install(sealer);
    orgs.addFirst(transaction);
    const grant = fullGrant("superadmin");
    keys.add(transaction, key, { orgId: FIRST_ORG, name: "First key", grant, expiresAt: null });
    if (await store.commit(transaction)) return key;
    // Another node won, and its secret key must be this one's too.
    await upgrade(store, sealer);
    return null;
  }

  const service: Service = {
    firstKey: await setUp(),
    fetch: (request, info) => http.fetch(request, info),
    async deliveryTick(): Promise<void> {
      await keyNotices.wake();
      await dispatcher.tick();
    },
    async purgeTick(): Promise<void> {
      await Promise.all(purges.map((purge) => purge.wake()));
    },
    async stop(graceMs: number): Promise<void> {
      stopping.abort();
      const stopped = Promise.all([dispatcher, keyNotices, ...purges].map((part) => part.stop()));
      if (graceMs > 0) await within<unknown>(clock, graceMs, stopped, () => {});
      await platform.outbound.close();
      await stopped;
    },
  };
  keyNotices.wake();
  dispatcher.tick();
  return service;
}
