import { joinLink } from "./access/accounts/invitations.ts";
import { acceptSample } from "./forms/definitions/sample.ts";
import { within } from "./platform/clock.ts";
import { ClockWatch } from "./platform/clock_watch.ts";
import { serviceStopping } from "./platform/errors.ts";
import { idMaker } from "./platform/ids.ts";
import { KeyWatch } from "./platform/keys/key_watch.ts";
import { Meters } from "./platform/meters.ts";
import { Outbound } from "./platform/outbound/client.ts";
import { Peers } from "./platform/peers.ts";
import type { Platform } from "./platform/platform.ts";
import { prepareStackTraces } from "./platform/stack_traces.ts";
import { DiskFull } from "./platform/store/deadline.ts";
import { Leases } from "./platform/store/lease.ts";
import { buildChores } from "./wiring/chores.ts";
import { buildFeatures } from "./wiring/features.ts";
import { buildHttpApp } from "./wiring/http_app.ts";
import { setUp } from "./wiring/set_up.ts";
import type { Surroundings } from "./wiring/surroundings.ts";

export interface Service {
  /** The first key, when this start was the one that set up the store. */
  firstKey: string | null;
  /** Creates the first console account. Null once there is one. */
  setupLink: string | null;
  fetch(request: Request, info: { remoteAddr: Deno.Addr }): Response | Promise<Response>;
  /** Sends whatever is due, and settles when no delivery is under way. */
  deliveryTick(): Promise<void>;
  /** Deletes whatever has expired. */
  purgeTick(): Promise<void>;
  /** Mails whoever should hear of a delivery in trouble, or of held submissions, or is owed a reset link. */
  alertTick(): Promise<void>;
  /** Gives sends under way `graceMs` to finish, then cuts them off and releases their work. */
  stop(graceMs: number): Promise<void>;
}

/** The shared services. They start no work of their own, so a command can use them too. */
export async function startPlatform(
  surroundings: Omit<Surroundings, "publicUrl" | "files">,
): Promise<Platform> {
  const { config, storage: { store, sealer, keyring }, clock, random, resolveHost, log } =
    surroundings;
  const clockWatch = await ClockWatch.start(store, clock);
  return {
    clock,
    clockWatch,
    random,
    log,
    store,
    sealer,
    keyring,
    meters: new Meters(),
    newId: idMaker(clockWatch.steady),
    leases: new Leases(clock, !store.traits.shared),
    peers: new Peers(
      store.database.hints ?? null,
      store.clock,
      log,
      (hints) => sealer.current.keyedHash("hints", hints),
    ),
    outbound: new Outbound(clock, resolveHost, config.allowNetworks, config.outboundProxy),
  };
}

/** Builds the service from its parts, sets up an empty store, and picks up unfinished work. */
export async function startService(surroundings: Surroundings): Promise<Service> {
  const { config, publicUrl } = surroundings;
  prepareStackTraces();
  const platform = await startPlatform(surroundings);
  const { clock, clockWatch, log } = platform;
  const stopping = new AbortController();
  const features = buildFeatures(platform, surroundings, stopping.signal);
  const { keys, invitations, orgDeletion, keyNotices, dispatcher, courier, mailer, health } =
    features;
  const { heartbeat, timekeeping, keyUses, mailings, recordPurges, keySweep, filePurge } =
    buildChores(platform, features, stopping.signal);
  const http = buildHttpApp(features);

  let stepping: Promise<void> | null = null;
  clockWatch.stepped.on(() => {
    log.warn("the clock has jumped, or the service was stopped for over an hour");
    stepping = timekeeping.wake().then(() => void (stepping = null));
  });

  const firstKey = await setUp(features, config.adminKey);
  await surroundings.storage.folder?.markInstalled();
  const keyWatch = await KeyWatch.start(surroundings.storage, log);
  /** A start on a full disk goes on without its writes, and serves reads. */
  const unlessFull = (error: unknown): null => {
    if (error instanceof DiskFull) return null;
    throw error;
  };
  await orgDeletion.resume().catch(unlessFull);
  const setupToken = await invitations.forSetup().catch(unlessFull);

  const service: Service = {
    firstKey,
    setupLink: setupToken && joinLink(publicUrl, setupToken),
    fetch(request, info): Response | Promise<Response> {
      clockWatch.look();
      return stepping?.then(() => http.fetch(request, info)) ?? http.fetch(request, info);
    },
    async deliveryTick(): Promise<void> {
      clockWatch.look();
      await stepping;
      await Promise.all([keyNotices.wake().then(() => dispatcher.tick()), courier.tick()]);
    },
    async purgeTick(): Promise<void> {
      await timekeeping.wake();
      await Promise.all(recordPurges.map((purge) => purge.wake()));
      await filePurge.wake();
    },
    async alertTick(): Promise<void> {
      await Promise.all([...mailings, keyUses].map((worker) => worker.wake()));
    },
    async stop(graceMs: number): Promise<void> {
      stopping.abort(serviceStopping());
      const left = platform.peers.leave();
      const workers = [
        dispatcher,
        courier,
        keyNotices,
        heartbeat,
        timekeeping,
        keyUses,
        ...mailings,
        filePurge,
        ...recordPurges,
      ];
      const stopped = Promise.all(workers.map((worker) => worker.stop()));
      if (graceMs > 0) await within<unknown>(clock, graceMs, stopped, () => {});
      mailer.close();
      await platform.outbound.close();
      await stopped;
      await Promise.allSettled([
        clockWatch.save(),
        keys.saveUses(),
        health.leave(),
        keyWatch.stop(),
        left,
      ]);
    },
  };
  if (config.dev) await acceptSample(platform).catch(unlessFull);
  await Promise.all([platform.peers.join(), heartbeat.wake(), timekeeping.wake(), keySweep.wake()]);
  service.deliveryTick();
  return service;
}
