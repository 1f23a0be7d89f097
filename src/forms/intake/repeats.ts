import { MINUTE } from "../../platform/clock.ts";
import { ApiError } from "../../platform/errors.ts";
import type { Sealer } from "../../platform/sealing.ts";
import type { ReadingTransaction } from "../../platform/store/store.ts";
import { TEMPORARY, type Transaction } from "../../platform/store/transaction.ts";
import type { FormAddress } from "../definitions/page.ts";
import type { Post } from "./post.ts";

/** How long a post without a key is recognised. */
const KEYLESS_WINDOW = 10 * MINUTE;

interface Earlier {
  receipt: string;
  fingerprint: string;
  at: number;
}

/** Recognises a post that was stored before: by its key or, without one, by who sent what. */
export class Repeats {
  readonly #fingerprint: string;
  readonly #hash: string;

  constructor(
    sealer: Sealer,
    private readonly form: FormAddress,
    post: Post,
    private readonly sender: { key: string | null; client: string },
  ) {
    const { site, page, section, locale } = form;
    this.#fingerprint = sealer.keyedHash("post", page, section, locale, post.identity);
    this.#hash = sender.key === null
      ? sealer.keyedHash("repeat", site, sender.client, this.#fingerprint)
      : sealer.keyedHash("key", site, sender.key);
  }

  /** The receipt of the same post, if there is one. `transaction` commits only while there is none. */
  async find(transaction: ReadingTransaction, now: number): Promise<string | null> {
    const keyed = this.sender.key !== null;
    const earlier = await transaction.read<Earlier>(keyed ? this.#lastingKey : this.#passingKey);
    if (earlier === null || (!keyed && earlier.at <= now - KEYLESS_WINDOW)) return null;
    if (earlier.fingerprint === this.#fingerprint) return earlier.receipt;
    throw new ApiError(
      409,
      "idempotency_conflict",
      "This key was used with other answers. Use a new key.",
    );
  }

  remember(transaction: Transaction, receipt: string, now: number): void {
    const earlier: Earlier = { receipt, fingerprint: this.#fingerprint, at: now };
    if (this.sender.key === null) {
      transaction.setTemporary(this.#passingKey, earlier, KEYLESS_WINDOW);
    } else transaction.set(this.#lastingKey, earlier);
  }

  get #lastingKey(): [string, string, string] {
    return ["form_key", this.form.site, this.#hash];
  }

  get #passingKey(): [typeof TEMPORARY, string, string] {
    return [TEMPORARY, "form_repeat", this.#hash];
  }
}
