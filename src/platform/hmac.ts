import { Buffer } from "node:buffer";
import { createHmac, hash } from "node:crypto";
import { KIB } from "./bytes.ts";

const BLOCK_BYTES = 64;
const DIGEST_BYTES = 32;
const SHORT_MESSAGE = 8 * KIB;

/** Signing never waits, so one buffer serves every key. */
const scratch = Buffer.alloc(BLOCK_BYTES + SHORT_MESSAGE);

/**
 * HMAC-SHA256 under a key that signs many messages. A short message is signed with the two hashes
 * of RFC 2104, because Deno's `createHmac` builds a stream and pads the key for each message. That
 * made a whole delivery about a twentieth slower.
 */
export class HmacKey {
  readonly #innerPad: Uint8Array;
  /** The outer pad, with room after it for the inner hash. */
  readonly #outer = Buffer.alloc(BLOCK_BYTES + DIGEST_BYTES);

  constructor(private readonly key: Uint8Array) {
    const block = new Uint8Array(BLOCK_BYTES);
    block.set(key.length > BLOCK_BYTES ? hash("sha256", key, "buffer") : key);
    this.#innerPad = block.map((byte) => byte ^ 0x36);
    this.#outer.set(block.map((byte) => byte ^ 0x5c));
  }

  /** The value of a `sha256=<hex>` signature header. */
  hexSignature(body: Uint8Array): string {
    return `sha256=${this.sign("hex", body)}`;
  }

  /** The signature of `parts` joined. */
  sign(encoding: "hex" | "base64", ...parts: Uint8Array[]): string {
    if (parts.reduce((sum, { length }) => sum + length, 0) > SHORT_MESSAGE) {
      const hmac = createHmac("sha256", this.key);
      for (const part of parts) hmac.update(part);
      return hmac.digest(encoding);
    }
    let end = 0;
    for (const part of [this.#innerPad, ...parts]) {
      scratch.set(part, end);
      end += part.length;
    }
    this.#outer.write(hash("sha256", scratch.subarray(0, end), "hex"), BLOCK_BYTES, "hex");
    return hash("sha256", this.#outer, encoding);
  }
}
