import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { eventually } from "../support/eventually.ts";

const CACHE = Deno.env.get("XDG_CACHE_HOME") || `${homedir()}/.cache`;
const BINARY = `${CACHE}/postern/denokv/bin/denokv`;

export const ACCESS_TOKEN = "a-token-for-tests";

/** The server that `.ci/install/denokv.sh` built, on loopback, with a file of its own. */
export class DenoKv {
  url = "http://127.0.0.1:0";
  readonly #folder = Deno.makeTempDirSync({ prefix: "postern-denokv-" });
  #running: { child: Deno.ChildProcess; logged: Promise<void> } | null = null;

  /** After `kill`, it comes back on the same file and port. */
  async start() {
    assert.ok(existsSync(BINARY), "Run .ci/install/denokv.sh first.");
    const child = new Deno.Command(BINARY, {
      args: [`--sqlite-path=${this.#folder}/kv.db`, "serve", `--addr=${new URL(this.url).host}`],
      clearEnv: true,
      env: { DENO_KV_ACCESS_TOKEN: ACCESS_TOKEN, RUST_LOG: "info" },
      stdout: "null",
      stderr: "piped",
    }).spawn();
    let log = "";
    const logged = child.stderr.pipeThrough(new TextDecoderStream())
      .pipeTo(new WritableStream({ write: (text) => void (log += text) }));
    this.#running = { child, logged };
    this.url = await eventually(() => {
      const url = /Listening on (\S+)\s/.exec(log)?.[1];
      assert.ok(url, `denokv did not start: ${log}`);
      return url;
    });
  }

  async kill() {
    if (this.#running === null) return;
    const { child, logged } = this.#running;
    this.#running = null;
    child.kill("SIGKILL");
    await Promise.all([child.status, logged]);
  }

  async [Symbol.asyncDispose]() {
    await this.kill();
    await Deno.remove(this.#folder, { recursive: true });
  }
}
