import assert from "node:assert/strict";
import { PostgresServer } from "../../scripts/support/postgres.ts";
import { readConfig } from "../../src/config.ts";
import { systemClock } from "../../src/platform/clock.ts";
import { openBareStorage } from "../../src/platform/store/storage.ts";
import { startS3 } from "../interop/s3_server.ts";
import { SECRET_KEY } from "../operations/support.ts";
import { type Api, cardEvent } from "../support/api.ts";
import { eventually } from "../support/eventually.ts";
import { multipart, SITE, SUBMISSIONS, submit } from "../support/forms.ts";
import type { Receiver } from "../support/receiver.ts";
import { scratchFolder, ServiceProcess } from "../support/service_process.ts";
import { ACCESS_TOKEN, DenoKv } from "./denokv.ts";
import { PostgresProxy } from "./postgres_proxy.ts";
import { StoreProxy } from "./store_proxy.ts";

type Env = Record<string, string>;

export const ADMIN_KEY = "an-admin-key-for-tests-of-several-nodes";
export const NODE_SECRET = "a secret key of thirty-two bytes";

export interface Node {
  url: string;
  api: Api;
  process: ServiceProcess;
}

export type StoreKind = "denokv" | "PostgreSQL";

/** Registers a test once for each store that nodes can share. */
export function testEachStore(
  name: string,
  test: (kind: StoreKind, t: Deno.TestContext) => Promise<void>,
) {
  for (const kind of ["denokv", "PostgreSQL"] as const) {
    Deno.test(`${name} (${kind})`, (t) => test(kind, t));
  }
}

/** The setting that points a node at a store, or at a proxy in front of one. */
export function storeAt({ url }: { url: string }): Env {
  return url.startsWith("postgres") ? { POSTERN_DATABASE_URL: url } : { POSTERN_KV_URL: url };
}

/** An empty store and an empty bucket, and the processes that a test starts on them. */
export class Cluster {
  readonly #cleanup = new AsyncDisposableStack();
  readonly #folder = this.#cleanup.use(scratchFolder());
  readonly store: DenoKv | PostgresServer;
  readonly #processes = new AsyncDisposableStack();
  bucket!: Awaited<ReturnType<typeof startS3>>;

  private constructor(store: DenoKv | PostgresServer) {
    this.store = this.#cleanup.use(store);
  }

  static async start(kind: StoreKind = "denokv") {
    const cluster = new Cluster(kind === "denokv" ? new DenoKv() : new PostgresServer());
    try {
      await cluster.store.start();
      cluster.bucket = cluster.#cleanup.use(await startS3());
      return cluster;
    } catch (error) {
      await cluster[Symbol.asyncDispose]();
      throw error;
    }
  }

  /** A path that every process may read and write. */
  file(name: string) {
    Deno.mkdirSync(this.#folder.path, { recursive: true });
    return `${this.#folder.path}/${name}`;
  }

  /** The store without a node in between. */
  async openStore() {
    const { storage } = readConfig({
      ...SECRET_KEY,
      ...storeAt(this.store),
      DENO_KV_ACCESS_TOKEN: ACCESS_TOKEN,
    });
    Deno.env.set("DENO_KV_ACCESS_TOKEN", ACCESS_TOKEN);
    const parts = { clock: systemClock, openKv: Deno.openKv };
    const { store, close } = await openBareStorage(storage, parts);
    this.#cleanup.defer(close);
    return store;
  }

  proxy() {
    const { store } = this;
    return this.#cleanup.use(
      store instanceof DenoKv ? new StoreProxy(store.url) : new PostgresProxy(store.port),
    );
  }

  /** An empty value in `env` takes that setting away. */
  run(args: string[], env: Env = {}) {
    const { url, accessKeyId, secretAccessKey } = this.bucket.bucket;
    const settings = {
      ...storeAt(this.store),
      DENO_KV_ACCESS_TOKEN: ACCESS_TOKEN,
      POSTERN_SECRET_KEY: btoa(NODE_SECRET),
      POSTERN_ADMIN_KEY: ADMIN_KEY,
      POSTERN_ALLOW_NETWORKS: "127.0.0.1/32",
      PRIVATE_MEDIA_BUCKET: url,
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
      ...env,
    };
    return this.#processes.use(new ServiceProcess(this.#folder.path, settings, args));
  }

  async succeeds(args: string[], env?: Env) {
    const command = this.run(args, env);
    assert.equal(await command.exited, 0, command.output);
  }

  async node(env?: Env): Promise<Node> {
    const process = this.run([], env);
    const { url, api } = await process.ready();
    return { url, api: api.as(ADMIN_KEY), process };
  }

  threeNodes(env?: Env) {
    return Promise.all([this.node(env), this.node(env), this.node(env)]);
  }

  async [Symbol.asyncDispose]() {
    await this.#processes.disposeAsync();
    await this.#cleanup.disposeAsync();
  }
}

export const freeze = ({ process }: Node) => Deno.kill(process.pid, "SIGSTOP");
export const thaw = ({ process }: Node) => Deno.kill(process.pid, "SIGCONT");

export function card(id: string) {
  return cardEvent({ object: { type: "card", id }, data: { card: { id } } });
}

export function publishWithKey(api: Api, id: string) {
  return api.with({ "idempotency-key": id }).post("/v1/events", card(id));
}

export function addWebhook(api: Api, { url }: Receiver, settings: object = {}) {
  return api.ok("POST", "/v1/webhooks", { url, events: ["card.*"], ...settings });
}

/** The ids of the whole feed, in order. */
export async function feedIds(api: Api) {
  const ids: string[] = [];
  for (let after = "";;) {
    const page = await api.ok("GET", `/v1/webhook-events${after}`);
    ids.push(...page.data.map(({ id }: { id: string }) => id));
    if (!page.has_more) return ids;
    after = `?after=${page.next_cursor}`;
  }
}

/** Waits until all of the feed has arrived, first arrivals in its order, and answers with it. */
export async function assertFeedArrives(api: Api, receiver: Receiver) {
  const feed = await feedIds(api);
  const firstArrivals = () => [...new Set(receiver.bodies.map(({ id }) => id))];
  await eventually(() => firstArrivals().length >= feed.length, 60_000);
  assert.deepEqual(firstArrivals(), feed);
  return feed;
}

/** Opens the sample form, with a name, an address and files as its fields. */
export async function openForm(api: Api, settings: object = {}) {
  const fields = [
    { name: "name", label: "Name", type: "text" },
    { name: "email", label: "Email", type: "email" },
    { name: "cv", label: "CV", type: "file" },
  ];
  const page = `${SITE}/pages/contact/en`;
  await api.ok("PUT", page, {
    title: "Contact",
    sections: [{ id: "main", fields, consent: { label: "Keep this" } }],
  });
  await api.ok("POST", `${page}/publish`);
  await api.ok("PUT", `${SITE}/form-settings`, { accepting: true, ...settings });
}

export function upload(node: Node, text: string) {
  const cv = new File([text], "cv.txt");
  return submit(
    node,
    multipart({ name: "Visitor", email: "visitor@example.com", cv, _consent: "on" }),
  );
}

export async function download({ api }: Node, receipt: string) {
  const path = `${SUBMISSIONS}/${receipt}`;
  const [{ id }] = (await api.ok("GET", path)).attachments.cv;
  return (await api.get(`${path}/attachments/${id}`)).text;
}
