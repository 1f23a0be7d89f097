import type { Client } from "undici";
import { concatBytes, KIB } from "../bytes.ts";
import { type Cancel, type Clock, SECOND } from "../clock.ts";
import type { Network } from "./addresses.ts";
import { Connections } from "./connections.ts";
import { type Failure, failureOf } from "./failures.ts";
import { type ResolveHost, Targets } from "./targets.ts";

export const ATTEMPT_DEADLINE = 10 * SECOND;
const MAX_ANSWER_BYTES = 4 * KIB;
/** The status line has decided the outcome, so a slow body is not worth holding the line for. */
const BODY_GRACE = SECOND / 2;

export interface OutboundRequest {
  url: string;
  headers: Record<string, string>;
  body: Uint8Array;
  /** Whether the organisation may reach the networks in `POSTERN_ALLOW_NETWORKS`. */
  privateNetworks: boolean;
  /** Asked before the request is repeated because a reused connection turned out closed. */
  mayResend?(): Promise<boolean>;
}

export type Answer =
  | { status: number; body: Uint8Array; location?: string; retryAfter?: string; failure?: never }
  | { status?: never; failure: Failure };

export function isSuccess({ status }: Answer): boolean {
  return status !== undefined && status >= 200 && status <= 299;
}

/** Sends every request whose address a user chose. It never throws and never follows a redirect. */
export class Outbound {
  readonly #public: Connections;
  readonly #private: Connections;
  readonly #attempts = new Set<Attempt>();
  #closed = false;

  constructor(private readonly clock: Clock, resolveHost: ResolveHost, opened: readonly Network[]) {
    const remedy = "add its network to POSTERN_ALLOW_NETWORKS";
    const forOthers = `${remedy} and give this organisation private_networks`;
    // Apart, so that no organisation inherits a socket that only another may open.
    this.#public = new Connections(new Targets(clock, resolveHost, [], forOthers));
    this.#private = new Connections(new Targets(clock, resolveHost, opened, remedy));
  }

  targets(privateNetworks: boolean): Targets {
    return (privateNetworks ? this.#private : this.#public).targets;
  }

  async post(request: OutboundRequest): Promise<Answer> {
    if (this.#closed) return { failure: "interrupted" };
    const connections = request.privateNetworks ? this.#private : this.#public;
    const attempt = new Attempt(this.clock, connections, request);
    this.#attempts.add(attempt);
    const answer = await attempt.answer;
    this.#attempts.delete(attempt);
    return answer;
  }

  /** Ends the requests that are under way as `interrupted`. */
  async close(): Promise<void> {
    this.#closed = true;
    for (const attempt of this.#attempts) attempt.cutOff("interrupted");
    await Promise.all([this.#public.close(), this.#private.close()]);
  }
}

/** One request under one deadline, with its one resend. */
class Attempt {
  readonly #outcome = Promise.withResolvers<Answer>();
  readonly answer: Promise<Answer> = this.#outcome.promise;
  readonly #url: URL;
  readonly #timers: Cancel[] = [];
  readonly #chunks: Uint8Array[] = [];
  #room = MAX_ANSWER_BYTES;
  #client: Client | undefined;
  #head: { status: number; location?: string; retryAfter?: string } | undefined;
  #ended = false;

  constructor(
    private readonly clock: Clock,
    private readonly connections: Connections,
    private readonly request: OutboundRequest,
  ) {
    this.#url = new URL(request.url);
    this.#timers.push(clock.after(ATTEMPT_DEADLINE, () => this.cutOff("timeout")));
    this.#send(connections.reuse(this.#url));
  }

  /** Drops the connection. `failure` counts only when no status line has come. */
  cutOff(failure: Failure): void {
    if (this.#ended) return;
    this.#end(failure);
    this.#client?.destroy();
  }

  #send(reused?: Client): void {
    const url = this.#url;
    try {
      this.#client = reused ?? this.connections.open(url);
    } catch (error) {
      return this.cutOff(failureOf(error));
    }
    const client = this.#client;
    const headers = { "user-agent": "Postern", ...this.request.headers };
    client.dispatch({
      method: "POST",
      path: url.pathname + url.search,
      headers,
      body: this.request.body,
    }, {
      // Having this method is how undici knows which of its two handler styles this is.
      onRequestStart: () => {},
      onResponseStart: (_controller, status, headers) => {
        if (status < 200) return;
        const [location] = [headers["location"]].flat();
        const [retryAfter] = [headers["retry-after"]].flat();
        this.#head = { status, location, retryAfter };
        this.#timers.push(this.clock.after(BODY_GRACE, () => this.cutOff("timeout")));
      },
      onResponseData: (_controller, chunk) => {
        if (this.#room <= 0) return;
        this.#chunks.push(chunk.subarray(0, this.#room));
        this.#room -= chunk.length;
        // Not from inside undici's parser, which is still reading this socket.
        if (this.#room <= 0) queueMicrotask(() => this.cutOff("invalid_response"));
      },
      onResponseEnd: () => {
        if (this.#ended) return;
        this.#end("invalid_response");
        queueMicrotask(() => this.connections.release(url, client));
      },
      onResponseError: (_controller, error) => {
        const failure = failureOf(error);
        const wentStale = reused && !this.#head && failure === "connection_closed";
        queueMicrotask(() => wentStale ? this.#resend(client) : this.cutOff(failure));
      },
    });
  }

  async #resend(stale: Client): Promise<void> {
    stale.destroy();
    const allowed = await this.request.mayResend?.().catch(() => false) ?? true;
    if (allowed && !this.#ended) this.#send();
    else this.cutOff("connection_closed");
  }

  #end(failure: Failure): void {
    this.#ended = true;
    for (const cancel of this.#timers) cancel();
    const head = this.#head;
    this.#outcome.resolve(head ? { ...head, body: concatBytes(this.#chunks) } : { failure });
  }
}
