import { type Service, startService } from "../app.ts";
import type { Config } from "../config.ts";
import { SAMPLE_PATH } from "../forms/definitions/sample.ts";
import { SECOND, systemClock, within } from "../platform/clock.ts";
import { OperatorError } from "../platform/errors.ts";
import { openFiles } from "../platform/files/open_files.ts";
import { resolveWithSystem } from "../platform/outbound/targets.ts";
import { openStorage } from "../platform/store/storage.ts";
import { standardLogger } from "./output.ts";
import type { Ticks } from "./ticks.ts";

// Supervisors, Deno Deploy among them, allow 5 s between the signal and the kill.
const SEND_GRACE = 3 * SECOND;
const STOP_DEADLINE = 4.5 * SECOND;

/** Runs the service until SIGINT or SIGTERM. */
export async function serve(config: Config, ticks: Ticks): Promise<void> {
  const clock = systemClock;
  const log = standardLogger();
  const signalled = stopSignal();
  const storage = await openStorage(config.storage, { clock, openKv: Deno.openKv });

  // The port comes first: a start that cannot listen must not use up the first key unseen.
  const starting = Promise.withResolvers<Service>();
  const server = listen(
    config,
    async (request, info) => (await starting.promise).fetch(request, info),
  );
  const address = addressOf(server.addr);
  const publicUrl = config.publicUrl ?? address;
  const world = { clock, log, random: Math.random, resolveHost: resolveWithSystem };
  const files = openFiles(config.bucket, storage.folder, clock);
  const service = await startService({ ...world, config, publicUrl, storage, files });
  starting.resolve(ticks.service = service);
  console.log("%s", greeting(config, address, service));

  log.info("stopping", { signal: await signalled });
  const stopped = Promise.all([server.shutdown(), service.stop(SEND_GRACE)]).then(storage.close);
  await within(clock, STOP_DEADLINE, stopped, () => log.warn("stopped with requests still open"));
  log.flush();
}

function listen(
  config: Config,
  handler: Deno.ServeHandler<Deno.NetAddr>,
): Deno.HttpServer<Deno.NetAddr> {
  try {
    return Deno.serve({ ...config.listen, onListen: () => {} }, handler);
  } catch (error) {
    const { hostname, port } = config.listen;
    throw new OperatorError(
      `Cannot listen on ${hostname}:${port}: ${(error as Error).message}. ` +
        "PORT takes a free port, and POSTERN_HOST an address of this machine.",
    );
  }
}

function addressOf({ hostname, port }: Deno.NetAddr): string {
  const host = ["0.0.0.0", "::"].includes(hostname) ? "localhost" : hostname;
  return `http://${host.includes(":") ? `[${host}]` : host}:${port}`;
}

function stopSignal(): Promise<Deno.Signal> {
  const signals: Deno.Signal[] = ["SIGINT", Deno.build.os === "windows" ? "SIGBREAK" : "SIGTERM"];
  return new Promise((resolve) => {
    for (const signal of signals) Deno.addSignalListener(signal, () => resolve(signal));
  });
}

function greeting(config: Config, address: string, { firstKey, setupLink }: Service): string {
  const lines = [`Postern is listening on ${address}${config.dev ? " (development)" : ""}`];
  if (firstKey !== null) {
    const key = config.adminKey ? "the one in POSTERN_ADMIN_KEY" : `${firstKey}  (shown only now)`;
    lines.push(`  API key:  ${key}`);
  }
  const base = config.publicUrl ?? address;
  lines.push(
    `  Console:  ${setupLink ? `${setupLink}  (creates the first account)` : `${base}/admin`}`,
  );
  if (firstKey !== null || config.dev) {
    lines.push(`  Form:     ${base}${SAMPLE_PATH}`);
  }
  return lines.join("\n");
}
