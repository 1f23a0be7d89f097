import { AwsV4Signer } from "aws4fetch";
import { createHash } from "node:crypto";
import { type Clock, SECOND } from "../clock.ts";
import type { BucketSettings, FileStore } from "./file_store.ts";

const DEADLINE = 30 * SECOND;

/** Files in an S3-compatible bucket. */
export function bucketStore({ url, ...credentials }: BucketSettings, clock: Clock): FileStore {
  /** The answer's body, or null when the bucket has no such file. */
  async function call(
    method: string,
    name: string,
    body?: Uint8Array<ArrayBuffer>,
  ): Promise<Uint8Array | null> {
    const digest = createHash("sha256").update(body ?? "").digest("hex");
    const signed = await new AwsV4Signer({
      ...credentials,
      service: "s3",
      method,
      url: `${url}/${name}`,
      // Signing the digest has the bucket refuse a file that was damaged on its way.
      headers: { "x-amz-content-sha256": digest },
    }).sign();
    const abort = new AbortController();
    const cancel = clock.after(DEADLINE, () => abort.abort());
    try {
      const request = { method, body, headers: signed.headers, signal: abort.signal };
      const response = await fetch(signed.url, { ...request, redirect: "error" });
      if (response.ok) return await response.bytes();
      const [, code = ""] = /<Code>(\w+)<\/Code>/.exec(await response.text()) ?? [];
      // A missing bucket is a 404 too, and must not pass for a deleted file.
      if (code === "NoSuchKey" && method !== "PUT") return null;
      throw new Error(`The bucket answered ${method} with ${response.status} ${code}`);
    } finally {
      cancel();
    }
  }
  return {
    put: async (name, bytes) => void await call("PUT", name, bytes),
    get: (name) => call("GET", name),
    delete: async (name) => void await call("DELETE", name),
  };
}
