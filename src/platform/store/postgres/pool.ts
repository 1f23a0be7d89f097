import { setTimeout } from "node:timers/promises";
import postgres, { type Sql } from "postgres";
import { type Clock, SECOND } from "../../clock.ts";
import { STORE_DEADLINE } from "../deadline.ts";
import { parametersOf } from "./url.ts";

/** Queries are pipelined, so a few connections carry all that one node can ask. */
const CONNECTIONS = 4;
const RETRY_DELAY = 100;
const WATCH_INTERVAL = SECOND;
/** The server is starting, stopping or full, or a pooler has lost it. */
const PASSING_FAULT = /^(08|57P|53300)/;
const READ_ONLY = "25006";

interface ConnectOptions {
  max: number;
  max_lifetime?: null;
  prepare?: boolean;
  onnotify?(channel: string, text: string): void;
}

/** A client that opens connections as it needs them, to whichever of the URL's hosts takes writes. */
export function connect(url: string, options: ConnectOptions): Sql {
  // The client would look for a home folder, and Deno would stop to ask for that permission.
  if (!Deno.env.get("PGPASSFILE")) Deno.env.set("PGPASSFILE", "/dev/null");
  const parameters = parametersOf(url);
  const choosesTls = [...parameters.keys()].some((name) => name.startsWith("ssl")) ||
    Deno.env.has("PGSSLMODE");
  return postgres(url, {
    ...choosesTls ? {} : { ssl: "prefer" },
    prepare: false,
    ...options,
    fetch_types: false,
    // Otherwise it asks the server for the types of parameters, in a round trip of its own.
    infer: true,
    target_session_attrs: "read-write",
    // In seconds. A silent host must leave time to reach the next within the store's deadline.
    connect_timeout: Number(parameters.get("connect_timeout")) || 3,
    backoff: () => RETRY_DELAY / SECOND,
    keep_alive: 10,
    connection: { application_name: parameters.get("application_name") ?? "postern" },
    onnotice() {},
  });
}

/** Connections that outlast a restart of the database, and follow a promoted standby. */
export class Pool {
  #sql: Sql;
  /** In the order in which they began. */
  readonly #running = new Set<{ since: number }>();
  #cancelWatch = (): void => {};
  #isClosed = false;

  /** Statements may be prepared only where no pooler will take their session away. */
  constructor(
    private readonly url: string,
    private readonly clock: Clock,
    prepare = false,
  ) {
    this.#sql = connect(url, { max: CONNECTIONS, prepare });
    this.#watch();
  }

  /** Runs `query` again after a lost connection, until the store's deadline. That must be safe. */
  async run<T>(query: (sql: Sql) => Promise<T>): Promise<T> {
    const call = { since: this.clock.elapsed() };
    this.#running.add(call);
    try {
      while (true) {
        const sql = this.#sql;
        try {
          return await query(sql);
        } catch (error) {
          const code = error instanceof postgres.PostgresError ? error.code : null;
          if (code === READ_ONLY && sql === this.#sql) this.#reconnect();
          const mayPass = code === null || code === READ_ONLY || PASSING_FAULT.test(code);
          // The cause is more use to the caller than the deadline's own error.
          const left = (): number => call.since + STORE_DEADLINE - this.clock.elapsed();
          if (!mayPass || this.#isClosed || left() < 3 * RETRY_DELAY) throw error;
          await setTimeout(RETRY_DELAY);
          // A process that stood still meanwhile may have outlasted its commit's token.
          if (left() <= 0) throw error;
        }
      }
    } finally {
      this.#running.delete(call);
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#cancelWatch();
    disconnect(this.#sql);
  }

  /**
   * A host that vanishes closes no connection. Its queries are abandoned and never cancelled, since
   * a commit that is cancelled while it waits for a standby takes effect without one.
   */
  #watch(): void {
    const [oldest] = this.#running;
    if (oldest && this.clock.elapsed() - oldest.since > STORE_DEADLINE) this.#reconnect();
    this.#cancelWatch = this.clock.after(WATCH_INTERVAL, () => this.#watch());
  }

  #reconnect(): void {
    if (this.#isClosed) return;
    disconnect(this.#sql);
    // The next host may be a pooler, where prepared statements hang.
    this.#sql = connect(this.url, { max: CONNECTIONS });
  }
}

/** A pooler makes up the process id that it greets with, so that differs from the server's. */
export async function isBehindPooler(sql: Sql): Promise<boolean> {
  const rows = await sql<{ pid: number }[]>`SELECT pg_backend_pid() AS pid`;
  return rows[0]!.pid !== rows.state.pid;
}

export function disconnect(sql: Sql): void {
  sql.end({ timeout: 0 }).catch(() => {});
}
