import { Buffer } from "node:buffer";
import { createHmac } from "node:crypto";
import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { KIB } from "./bytes.ts";

/** Deno's own HMAC hashes faster, but takes as long to set up as JavaScript needs for this much. */
const NATIVE_FROM = 3 * KIB;

// Signing never waits, so one state and one output serve every key.
const scratch = hmac.create(sha256, new Uint8Array());
const digest = Buffer.alloc(sha256.outputLen);

/** HMAC-SHA256 under a key that signs many messages. */
export class HmacKey {
  readonly #keyed: typeof scratch;

  constructor(private readonly key: Uint8Array) {
    this.#keyed = hmac.create(sha256, key);
  }

  /** The value of a `sha256=<hex>` signature header. */
  hexSignature(body: Uint8Array): string {
    return `sha256=${this.sign("hex", body)}`;
  }

  /** The signature of `parts` joined. */
  sign(encoding: "hex" | "base64", ...parts: Uint8Array[]): string {
    if (parts.some(({ length }) => length >= NATIVE_FROM)) {
      const native = createHmac("sha256", this.key);
      for (const part of parts) native.update(part);
      return native.digest(encoding);
    }
    this.#keyed._cloneInto(scratch);
    for (const part of parts) scratch.update(part);
    scratch.digestInto(digest);
    return digest.toString(encoding);
  }
}
