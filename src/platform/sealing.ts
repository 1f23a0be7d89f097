import { Buffer } from "node:buffer";
import {
  createCipheriv,
  createDecipheriv,
  createHash,
  createHmac,
  hkdfSync,
  randomBytes,
} from "node:crypto";
import { concatBytes, toBytes, toText } from "./bytes.ts";

const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** JSON of type `T`, sealed. The type parameter only keeps different contents apart. */
export type Sealed<T> = Uint8Array & { readonly contents?: T };

/**
 * Encrypts what is private before it is stored: AES-256-GCM, laid out as nonce, ciphertext, tag.
 * `context` names the record, so sealed bytes moved to another record do not open.
 */
export class Sealer {
  readonly #cipherKey: Buffer;
  readonly #hashKey: Buffer;

  constructor(secretKey: Uint8Array) {
    const derive = (use: string): Buffer => Buffer.from(hkdfSync("sha256", secretKey, "", use, 32));
    this.#cipherKey = derive("postern sealing");
    this.#hashKey = derive("postern hashing");
  }

  seal(plain: Uint8Array, context: string): Uint8Array<ArrayBuffer> {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv("aes-256-gcm", this.#cipherKey, nonce);
    cipher.setAAD(Buffer.from(context));
    return concatBytes([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  open(sealed: Uint8Array, context: string): Uint8Array<ArrayBuffer> {
    const nonce = sealed.subarray(0, NONCE_BYTES);
    const decipher = createDecipheriv("aes-256-gcm", this.#cipherKey, nonce, {
      authTagLength: TAG_BYTES,
    });
    decipher.setAAD(Buffer.from(context));
    decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
    const plain = decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES));
    return concatBytes([plain, decipher.final()]);
  }

  sealJson<T>(value: T, context: string): Sealed<T> {
    return this.seal(toBytes(JSON.stringify(value)), context);
  }

  openJson<T>(sealed: Sealed<T>, context: string): T {
    return JSON.parse(toText(this.open(sealed, context)));
  }

  /** For comparing guessable values, such as addresses, without keeping them. */
  keyedHash(...parts: unknown[]): string {
    return createHmac("sha256", this.#hashKey).update(JSON.stringify(parts)).digest("base64url");
  }
}

export function sha256(data: string | Uint8Array): string {
  return createHash("sha256").update(data).digest("base64url");
}
