import { SECOND } from "../../platform/clock.ts";
import { ApiError } from "../../platform/errors.ts";
import { jsonResponse } from "../../platform/http/json.ts";
import { errorFields } from "../../platform/log.ts";
import type { Platform } from "../../platform/platform.ts";
import type { Lease } from "../../platform/store/lease.ts";
import { type TemporaryKey, Transaction, type Version } from "../../platform/store/transaction.ts";
import type { Actor } from "../actor.ts";
import {
  IDEMPOTENCY,
  isCurrent,
  type Kept,
  KEPT_FOR,
  keptFromNow,
  type KeptParts,
  openValue,
  type SealedValue,
  sealValue,
} from "./kept.ts";
import { StoredSteps } from "./stored_steps.ts";

/** Outlasts the slowest request, which is a test of a webhook with the longest timeout. */
const LEASE = 90 * SECOND;
const WAIT_FOR_OTHER_NODE = 5 * SECOND;
const POLL_INTERVAL = 100;
const PARTS_PER_COMMIT = 12;

export const REPLAYED_HEADER = "Idempotent-Replayed";

export interface RepeatableRequest {
  /** The `Idempotency-Key`. It counts for one caller, in one organisation, at one `address`. */
  key: string;
  address: string;
  /** What a repeat must have too, or be refused. Null gives any repeat the first answer. */
  content: string | null;
  /** For an answer with parts that an erasure must reach. They are not kept, but read again. */
  erasable?: { strip(answer: unknown): unknown; restore(stripped: unknown): Promise<unknown> };
}

interface RequestRow extends Kept {
  fingerprint: string;
  /** Held while the request runs. */
  lease: Lease | null;
  answer: SealedValue | null;
}

interface KeptResponse {
  status: number;
  etag: string | null;
  json: string;
}

interface Claim extends Version {
  key: TemporaryKey;
  row: RequestRow;
}

/**
 * Gives a repeated request its first answer. A request claims its key, runs, and stores its answer.
 * If it is cut off before that, its repeat runs again, and `once` keeps the work from being doubled.
 */
export class Idempotency {
  /** The last request in each key's line on this node. */
  readonly #last = new Map<string, Promise<unknown>>();

  constructor(private readonly parts: KeptParts & Pick<Platform, "leases" | "log">) {}

  /** `work` must act as the actor that it is given, and answer with JSON or with no body. */
  async answer(
    actor: Actor,
    request: RepeatableRequest,
    work: (actor: Actor) => Promise<Response>,
  ): Promise<Response> {
    const caller = actor.key?.id ?? actor.portal?.id ?? actor.account?.id;
    const hash = this.parts.sealer.keyedHash(actor.orgId, caller, request.address, request.key);
    const run = (): Promise<Response> =>
      this.#run([...IDEMPOTENCY, actor.orgId, hash], actor, request, work);
    const turn = this.#last.get(hash)?.then(run, run) ?? run();
    this.#last.set(hash, turn);
    try {
      return await turn;
    } finally {
      if (this.#last.get(hash) === turn) this.#last.delete(hash);
    }
  }

  async #run(
    key: TemporaryKey,
    actor: Actor,
    { content, erasable }: RepeatableRequest,
    work: (actor: Actor) => Promise<Response>,
  ): Promise<Response> {
    const { parts } = this;
    const fingerprint = parts.sealer.keyedHash(key, content);
    const claim = await this.#claim(key, fingerprint);
    if (claim.row.answer) {
      await parts.store.confirmReads();
      const first = await openValue<KeptResponse>(parts, key, claim.row.answer, actor);
      const response = responseOf(await rewritten(first, erasable?.restore));
      response.headers.set(REPLAYED_HEADER, "true");
      return response;
    }
    const steps = new StoredSteps(parts, [...key, fingerprint], actor);
    let answer: KeptResponse;
    try {
      const response = await work({ ...actor, steps });
      const etag = response.headers.get("etag");
      answer = { status: response.status, etag, json: await response.text() };
    } catch (error) {
      await this.#release(claim, error instanceof ApiError && error.status < 500).catch(this.#warn);
      throw error;
    }
    const [kept, stripped] = [
      keptFromNow(parts, steps.about),
      await rewritten(answer, erasable?.strip),
    ];
    // The work is done, so its caller gets the answer even if that cannot be stored.
    await this.#keep(claim, kept, actor, stripped).catch(this.#warn);
    return responseOf(answer);
  }

  /** The row with the first answer, or else one that this node now holds. */
  async #claim(key: TemporaryKey, fingerprint: string): Promise<Claim> {
    const { store, leases } = this.parts;
    const deadline = store.clock.elapsed() + WAIT_FOR_OTHER_NODE;
    do {
      const { value, ...read } = await store.get<RequestRow>(key);
      const found = value && await isCurrent(this.parts, value) ? value : null;
      if (found && found.fingerprint !== fingerprint) {
        const message =
          "This Idempotency-Key was used for a request with another body. Use a new one.";
        throw new ApiError(409, "idempotency_conflict", message);
      }
      if (found?.answer) return { ...read, key, row: found };
      // This node's requests take turns, so a lease of its own is left over from one that failed.
      if (found && leases.isLive(found.lease) && found.lease.holder !== leases.holder) {
        await new Promise<void>((resolve) => store.clock.after(POLL_INTERVAL, resolve));
        continue;
      }
      const lease = leases.take(LEASE);
      const row: RequestRow = {
        ...keptFromNow(this.parts, null),
        fingerprint,
        lease,
        answer: null,
      };
      const versionstamp = await store.commit(
        new Transaction().check(read).setTemporary(key, row, KEPT_FOR),
      );
      if (versionstamp !== null) return { key, versionstamp, row };
    } while (store.clock.elapsed() < deadline);
    const message = "A request with this Idempotency-Key is still under way. Repeat this one.";
    throw new ApiError(503, "idempotency_busy", message, { retryAfterSeconds: 1 });
  }

  /** A refusal frees the key for a corrected request. A failure may have taken effect, and does not. */
  async #release(claim: Claim, wasRefused: boolean): Promise<void> {
    const transaction = new Transaction().check(claim);
    if (wasRefused) transaction.delete(claim.key);
    else transaction.setTemporary(claim.key, { ...claim.row, lease: null }, KEPT_FOR);
    await this.parts.store.commit(transaction);
  }

  async #keep(claim: Claim, kept: Kept, actor: Actor, answer: KeptResponse): Promise<void> {
    const { store } = this.parts;
    const { sealed, rows } = sealValue(this.parts, claim.key, kept, actor, answer);
    while (rows.length > 0) {
      const transaction = new Transaction();
      for (const row of rows.splice(0, PARTS_PER_COMMIT)) {
        transaction.setTemporary(...row, KEPT_FOR);
      }
      await store.commit(transaction);
    }
    const row: RequestRow = { ...claim.row, ...kept, lease: null, answer: sealed };
    await store.commit(new Transaction().check(claim).setTemporary(claim.key, row, KEPT_FOR));
  }

  readonly #warn = (error: unknown): void => {
    this.parts.log.warn("the outcome of an Idempotency-Key was not stored", errorFields(error));
  };
}

async function rewritten(
  answer: KeptResponse,
  change?: (value: unknown) => unknown,
): Promise<KeptResponse> {
  if (!change) return answer;
  return { ...answer, json: JSON.stringify(await change(JSON.parse(answer.json))) };
}

function responseOf({ status, etag, json }: KeptResponse): Response {
  const response = json === "" ? new Response(null, { status }) : jsonResponse(json, status);
  if (etag !== null) response.headers.set("etag", etag);
  return response;
}
