import { Buffer } from "node:buffer";
import { setTimeout } from "node:timers/promises";

const PASSED_ON = ["authorization", "content-type", "x-denokv-version", "x-denokv-database-id"];

/** Stands between a node and denokv, as a load balancer would. */
export class StoreProxy {
  readonly url: string;
  /** What denokv said to each request that it refused. */
  readonly refusals: string[] = [];
  /** Asked once denokv has dealt with a commit. True answers 502 in place of its reply. */
  losesReply: (commit: Buffer) => boolean = () => false;
  /** Passes nothing on while true. */
  cutOff = false;
  /** How far away the store is. */
  latencyMs = 0;
  readonly #server: Deno.HttpServer<Deno.NetAddr>;

  constructor(private readonly storeUrl: string) {
    this.#server = Deno.serve(
      { hostname: "127.0.0.1", port: 0, onListen() {}, onError: badGateway },
      (request) => this.#pass(request),
    );
    this.url = `http://127.0.0.1:${this.#server.addr.port}`;
  }

  async #pass(request: Request) {
    if (this.cutOff) return badGateway();
    const { pathname } = new URL(request.url);
    const headers = [...request.headers].filter(([name]) => PASSED_ON.includes(name));
    const body = await request.bytes();
    await setTimeout(this.latencyMs);
    const response = await fetch(this.storeUrl + pathname, { method: "POST", headers, body });
    const answer = await response.bytes();
    if (!response.ok) this.refusals.push(new TextDecoder().decode(answer));
    if (pathname.endsWith("/atomic_write") && this.losesReply(Buffer.from(body))) {
      return badGateway();
    }
    return new Response(answer, response);
  }

  [Symbol.asyncDispose]() {
    return this.#server.shutdown();
  }
}

function badGateway() {
  return new Response(null, { status: 502 });
}
