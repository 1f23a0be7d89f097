import { AwsClient } from "aws4fetch";
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { eventually } from "../support/eventually.ts";

const BIN = `${Deno.env.get("XDG_CACHE_HOME") || `${homedir()}/.cache`}/postern/s3/bin`;
const KEY = { accessKeyId: "test-key-id", secretAccessKey: "test-key-secret" };

/** Otherwise the server is moto, which checks no signatures. */
export const hasRclone = existsSync(`${BIN}/rclone`);

/** The S3 server that `.ci/install/s3.sh` installed, on loopback, with one empty bucket. */
export async function startS3() {
  assert.ok(hasRclone || existsSync(`${BIN}/moto_server`), "Run .ci/install/s3.sh first.");
  const folder = await Deno.makeTempDir({ prefix: "postern-s3-" });
  const key = `${KEY.accessKeyId},${KEY.secretAccessKey}`;
  const child = new Deno.Command(`${BIN}/${hasRclone ? "rclone" : "moto_server"}`, {
    args: hasRclone
      ? ["serve", "s3", "--addr=127.0.0.1:0", `--auth-key=${key}`, "--config=", folder]
      : ["--host=127.0.0.1", "--port=0"],
    stdout: "null",
    stderr: "piped",
  }).spawn();
  let log = "";
  const logged = child.stderr.pipeThrough(new TextDecoderStream())
    .pipeTo(new WritableStream({ write: (text) => void (log += text) }));
  const origin = await eventually(() => /http:\/\/127\.0\.0\.1:\d+(?=\D)/.exec(log)?.[0]);
  const url = `${origin}/forms`;
  const client = new AwsClient({ ...KEY, service: "s3", retries: 0 });
  async function call(method: string, query = "") {
    const response = await client.fetch(url + query, { method });
    const text = await response.text();
    assert.ok(response.ok, text);
    return text;
  }
  await call("PUT");
  return {
    bucket: { url, ...KEY },
    async names() {
      const listing = await call("GET", "?list-type=2");
      return [...listing.matchAll(/<Key>(.*?)<\/Key>/g)].map(([, name]) => name);
    },
    async [Symbol.asyncDispose]() {
      child.kill();
      await Promise.all([child.status, logged]);
      await Deno.remove(folder, { recursive: true });
    },
  };
}
