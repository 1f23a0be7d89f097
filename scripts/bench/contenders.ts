import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { apiOf } from "../support/api.ts";
import { type ServerOptions, ServerProcess } from "../support/server.ts";

const BASELINE_PACKAGES = ["bullmq@6.9.0", "ioredis@6.2.0", "undici@7.30.5"];
const BASELINE_MODULES = join(homedir(), ".cache", "postern", "baseline");

const here = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

/** A freshly started server that takes `POST /v1/events` and delivers to some endpoints. */
export interface Running extends AsyncDisposable {
  url: string;
  key: string;
}

export type Start = (endpoints: string[], batchSize?: number) => Promise<Running>;

/** Default settings, apart from being allowed to deliver to this machine. */
export function startPostern(options: ServerOptions = {}): Promise<ServerProcess> {
  return ServerProcess.start({
    ...options,
    args: ["serve"],
    env: { POSTERN_ALLOW_NETWORKS: "127.0.0.0/8" },
  });
}

const postern: Start = async (endpoints, batch_size) => {
  const server = await startPostern();
  for (const url of endpoints) {
    await apiOf(server)("POST", "/v1/webhooks", { url, events: ["card.*"], batch_size });
  }
  return server;
};

const baseline: Start = async (endpoints) => {
  await using stack = new AsyncDisposableStack();
  const folder = stack.adopt(
    await Deno.makeTempDir(),
    (path) => Deno.remove(path, { recursive: true }),
  );
  const port = String(freePort());
  const durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", "", "--dir", folder];
  await launch(
    stack,
    ["redis-server", "--bind", "127.0.0.1", "--port", port, ...durable],
    /Ready to accept/,
  );
  const env = { MODULES: BASELINE_MODULES, REDIS_PORT: port, ENDPOINTS: JSON.stringify(endpoints) };
  return running(
    await launch(stack, ["node", here("baseline.mjs")], /http:\S+/, env),
    stack.move(),
  );
};

const ceiling: Start = async (endpoints) => {
  await using stack = new AsyncDisposableStack();
  const command = [Deno.execPath(), "run", "--allow-net", "--allow-env", here("ceiling.ts")];
  return running(
    await launch(stack, command, /http:\S+/, { ENDPOINTS: JSON.stringify(endpoints) }),
    stack.move(),
  );
};

export const CONTENDERS = { postern, baseline, ceiling };

export function installBaseline(): void {
  if (spawnSync("redis-server", ["--version"]).status !== 0) {
    throw new Error(
      "The baseline needs redis-server on PATH. On Debian: apt-get install redis-server",
    );
  }
  mkdirSync(BASELINE_MODULES, { recursive: true });
  const npm = spawnSync("npm", [
    "install",
    "--silent",
    "--prefix",
    BASELINE_MODULES,
    ...BASELINE_PACKAGES,
  ], { stdio: "inherit" });
  if (npm.status !== 0) throw new Error("The baseline needs Node and npm, to install BullMQ.");
}

function running(url: string, stack: AsyncDisposableStack): Running {
  return { url, key: "", [Symbol.asyncDispose]: () => stack.disposeAsync() };
}

function freePort(): number {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}

/** Starts a program that `stack` ends, and answers with the part of its output that says it is ready. */
async function launch(
  stack: AsyncDisposableStack,
  [program, ...args]: string[],
  ready: RegExp,
  env = {},
): Promise<string> {
  const child = spawn(program!, args, {
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const closed = once(child, "close");
  stack.defer(async () => void (child.kill("SIGKILL"), await closed));
  let found: string | undefined;
  for await (const line of createInterface({ input: child.stdout! })) {
    if ((found = ready.exec(line)?.[0])) break;
  }
  if (found === undefined) throw new Error(`${program} ended before it was ready.`);
  child.stdout!.resume();
  return found;
}
