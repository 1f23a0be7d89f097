import { eventually } from "./eventually.ts";

export interface Received {
  path: string;
  headers: Headers;
  text: string;
  // deno-lint-ignore no-explicit-any -- tests reach into bodies of every shape
  body: any;
}

type Respond = (received: Received) => number | Response | Promise<number | Response>;

/** A webhook receiver on loopback that keeps what it gets. */
export class Receiver {
  readonly requests: Received[] = [];
  readonly url: string;
  readonly port: number;
  readonly #server: Deno.HttpServer<Deno.NetAddr>;
  readonly #closing = Promise.withResolvers<number>();

  /** `respond` can be replaced at any time. A number stands for an empty answer with that status. */
  constructor(public respond: Respond = () => 200, tls?: { cert: string; key: string }) {
    const options = { hostname: "127.0.0.1", port: 0, onListen() {}, ...tls };
    this.#server = Deno.serve(options, async (request) => {
      const { pathname, search } = new URL(request.url);
      const headers = new Headers(request.headers);
      const text = await request.text();
      const received = { path: pathname + search, headers, text, body: JSON.parse(text) };
      this.requests.push(received);
      const answer = await Promise.race([this.respond(received), this.#closing.promise]);
      return typeof answer === "number" ? new Response(null, { status: answer }) : answer;
    });
    this.port = this.#server.addr.port;
    this.url = `${tls ? "https" : "http"}://127.0.0.1:${this.port}`;
  }

  get bodies() {
    return this.requests.map(({ body }) => body);
  }

  /** All requests so far, once there are at least `count`. */
  async waitFor(count: number) {
    await eventually(() => this.requests.length >= count);
    return this.requests;
  }

  async [Symbol.asyncDispose]() {
    this.#closing.resolve(503);
    await this.#server.shutdown();
  }
}

/** For `respond`: never answers. */
export const hang = () => new Promise<number>(() => {});
