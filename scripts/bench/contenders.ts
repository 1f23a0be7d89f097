import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { apiOf } from "../support/api.ts";
import { freePort } from "../support/free_port.ts";
import { type ServerOptions, ServerProcess } from "../support/server.ts";
import { addCustomers } from "./customers.ts";

const BASELINE_PACKAGES = ["bullmq@6.9.0", "ioredis@6.2.0", "undici@7.30.5"];
const BASELINE_MODULES = join(homedir(), ".cache", "postern", "baseline");

const here = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

/** A freshly started server that takes `POST /v1/events` and delivers to some endpoints. */
export interface Running extends AsyncDisposable {
  url: string;
  key: string;
  /** Its processes, whose processor time is counted. */
  pids: number[];
  /** For each customer, the `x-org-id` that publishes to it. */
  customers: string[];
}

export interface Setup {
  endpoints: string[];
  /** Gives each endpoint to a customer of its own, in place of sending every event to all. */
  asCustomers?: boolean;
  batchSize?: number;
  /** Requests in flight to each endpoint. Postern then keeps the order of each object. */
  concurrency?: number;
}

export type Start = (setup: Setup) => Promise<Running>;

/** As the binary, the image and `deno task start` have them. */
const V8_FLAGS = "--heap-growing-percent=60";

/** Default settings, apart from being allowed to deliver to this machine. */
export function startPostern(options: ServerOptions = {}): Promise<ServerProcess> {
  return ServerProcess.start({
    ...options,
    args: ["serve"],
    env: { POSTERN_ALLOW_NETWORKS: "127.0.0.0/8", DENO_V8_FLAGS: V8_FLAGS, ...options.env },
  });
}

/** Runs the Postern whose source is in `folder`. */
export function commandIn(folder: string): string[] {
  const access = ["--allow-net", "--allow-env", "--allow-read=.", "--allow-write=."];
  return [Deno.execPath(), "run", ...access, join(folder, "main.ts")];
}

export function posternIn(folder: string): Start {
  const command = commandIn(folder);
  return async ({ endpoints, asCustomers, batchSize, concurrency }) => {
    await using stack = new AsyncDisposableStack();
    const server = stack.use(await startPostern({ command }));
    const api = apiOf(server);
    const order = concurrency && { order: "object", concurrency };
    const settings = { batch_size: batchSize, ...order };
    const customers = asCustomers ? await addCustomers(server, endpoints, settings) : [];
    for (const url of asCustomers ? [] : endpoints) {
      await api("POST", "/v1/webhooks", { url, events: ["card.*"], ...settings });
    }
    return running({ url: server.url, key: server.key, pids: [server.pid!], customers }, stack);
  };
}

/** Takes a commit of this repository into a temporary folder. */
export function checkOut(commit: string): { folder: string } & Disposable {
  const archive = spawnSync("git", ["archive", "--end-of-options", commit], {
    cwd: here("../.."),
    maxBuffer: Infinity,
  });
  if (archive.status !== 0) throw new Error(`git cannot give ${commit}: ${archive.stderr}`);
  const folder = Deno.makeTempDirSync();
  const remove = (): void => Deno.removeSync(folder, { recursive: true });
  if (spawnSync("tar", ["-x", "-C", folder], { input: archive.stdout }).status !== 0) {
    remove();
    throw new Error(`tar could not unpack ${commit}.`);
  }
  return { folder, [Symbol.dispose]: remove };
}

const baseline: Start = async (setup) => {
  await using stack = new AsyncDisposableStack();
  const folder = stack.adopt(
    await Deno.makeTempDir(),
    (path) => Deno.remove(path, { recursive: true }),
  );
  const port = String(freePort());
  const durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", "", "--dir", folder];
  const redis = await launch(
    stack,
    ["redis-server", "--bind", "127.0.0.1", "--port", port, ...durable],
    /Ready to accept/,
  );
  const env = { MODULES: BASELINE_MODULES, REDIS_PORT: port, SETUP: JSON.stringify(setup) };
  const { found: url, pid } = await launch(stack, ["node", here("baseline.mjs")], /http:\S+/, env);
  return running({ url, key: "", pids: [redis.pid, pid], customers: [] }, stack);
};

const ceiling: Start = async ({ endpoints }) => {
  await using stack = new AsyncDisposableStack();
  const command = [Deno.execPath(), "run", "--allow-net", "--allow-env", here("ceiling.ts")];
  const env = { ENDPOINTS: JSON.stringify(endpoints) };
  const { found: url, pid } = await launch(stack, command, /http:\S+/, env);
  return running({ url, key: "", pids: [pid], customers: [] }, stack);
};

export const CONTENDERS = { postern: posternIn(here("../..")), baseline, ceiling };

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

/** Takes over what `stack` holds. */
function running(
  server: Omit<Running, keyof AsyncDisposable>,
  stack: AsyncDisposableStack,
): Running {
  const owned = stack.move();
  return { ...server, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}

/** Starts a program that `stack` ends, and answers with the part of its output that says it is ready. */
async function launch(
  stack: AsyncDisposableStack,
  [program, ...args]: string[],
  ready: RegExp,
  env = {},
): Promise<{ found: string; pid: number }> {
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
  return { found, pid: child.pid! };
}
