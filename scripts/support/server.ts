import { type ChildProcess, spawn } from "node:child_process";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const MAIN = fileURLToPath(new URL("../../main.ts", import.meta.url));
const START_DEADLINE_MS = 60_000;

/** The caller's own settings could point a throwaway server at a real store or mailbox. */
const SETTINGS = /^(POSTERN_|RESEND_|AWS_|MAIL_FROM$|SMTP_URL$|PRIVATE_MEDIA_|DENO_DEPLOY$)/;

export interface ServerOptions {
  /** Of `main.ts`; `serve --dev` unless given. */
  args?: string[];
  env?: Record<string, string>;
}

/** The real `main.ts` in a child process, on a free port and a temporary data folder. */
export class ServerProcess {
  url = "";
  /** The first key, which has every scope. */
  key = "";
  /** Creates the first account, until there is one. */
  consoleLink = "";
  #child: ChildProcess | null = null;
  #exited: Promise<unknown> = Promise.resolve();

  private constructor(readonly folder: string, private readonly options: ServerOptions) {}

  static async start(options: ServerOptions = {}): Promise<ServerProcess> {
    const folder = join(tmpdir(), `postern-${crypto.randomUUID()}`);
    const server = new ServerProcess(folder, options);
    try {
      await server.launch();
      return server;
    } catch (error) {
      await server[Symbol.asyncDispose]();
      throw error;
    }
  }

  /** Starts the process. After `stop`, it comes back on the same folder and port. */
  async launch(): Promise<void> {
    const { folder, options: { args = ["serve", "--dev"], env } } = this;
    const inherited = Object.entries(process.env).filter(([name]) => !SETTINGS.test(name));
    const access = [
      "--allow-net",
      "--allow-env",
      `--allow-read=${folder}`,
      `--allow-write=${folder}`,
    ];
    const child = this.#child = spawn(Deno.execPath(), ["run", ...access, MAIN, ...args], {
      env: {
        ...Object.fromEntries(inherited),
        PORT: this.url ? new URL(this.url).port : "0",
        POSTERN_DATA: folder,
        ...env,
      },
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.#exited = new Promise((resolve) => child.once("close", resolve));
    const deadline = setTimeout(() => child.kill("SIGKILL"), START_DEADLINE_MS);
    await this.#readGreeting(child).finally(() => clearTimeout(deadline));
  }

  async stop(signal: "SIGTERM" | "SIGINT" | "SIGKILL" = "SIGTERM"): Promise<void> {
    this.#child?.kill(signal);
    this.#child = null;
    await this.#exited;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop();
    await rm(this.folder, { recursive: true, force: true });
  }

  async #readGreeting(child: ChildProcess): Promise<void> {
    this.url = "";
    for await (const line of createInterface({ input: child.stdout! })) {
      this.url ||= /listening on (\S+)/.exec(line)?.[1] ?? "";
      if (line.includes("API key:")) {
        this.key = this.options.env?.POSTERN_ADMIN_KEY ?? /pstn_\S+/.exec(line)?.[0] ?? "";
      }
      this.consoleLink = /Console: +(\S+)/.exec(line)?.[1] ?? "";
      if (this.consoleLink) break;
    }
    if (!this.url || !this.key) {
      throw new Error("Postern ended before it gave its address and key.");
    }
    // The log is dropped unread: a full pipe would stall the server.
    child.stdout!.resume();
  }
}
