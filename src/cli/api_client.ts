import { OperatorError } from "../platform/errors.ts";
import { withExactNumbers } from "../platform/http/json.ts";
import { type Invocation, UsageError } from "./command.ts";

export const CLIENT_OPTIONS = {
  "--url URL": "The server; POSTERN_URL, or http://127.0.0.1:8000.",
  "--key KEY": "An API key. POSTERN_API_KEY keeps it out of the process list.",
  "--org ID": "For a superadmin key: the organisation to act in.",
};

export class ServerUnavailable extends Error {}

/** Calls a running Postern, perhaps on another machine. */
export class ApiClient {
  readonly url: string;
  readonly key: string;
  readonly org: string | undefined;

  constructor({ url, key, org }: Invocation["options"]) {
    this.url = (url ?? (Deno.env.get("POSTERN_URL") || "http://127.0.0.1:8000")).trim().replace(
      /\/+$/,
      "",
    );
    this.key = (key ?? Deno.env.get("POSTERN_API_KEY") ?? "").trim();
    this.org = org;
    if (!/^https?:\/\//.test(this.url) || !URL.canParse(this.url)) {
      throw new UsageError("--url takes an http(s):// address.");
    }
    if (!/^[!-~]+$/.test(this.key)) {
      throw new UsageError("Give an API key in POSTERN_API_KEY or with --key.");
    }
  }

  /** Numbers in the answer keep their digits when it is turned into JSON again. */
  async call<T>(path: string, body?: unknown): Promise<T> {
    let response: Response;
    let text: string;
    try {
      response = await fetch(this.url + path, {
        method: body === undefined ? "GET" : "POST",
        headers: { authorization: `Bearer ${this.key}`, ...this.org && { "x-org-id": this.org } },
        body: JSON.stringify(body),
        // Following one would turn a POST into a GET.
        redirect: "manual",
        // Past the longest wait of the feed. A laptop that slept would otherwise hang on a dead socket.
        signal: AbortSignal.timeout(45_000),
      });
      text = await response.text();
    } catch {
      throw new ServerUnavailable(`Nothing answers at ${this.url}. Check --url or POSTERN_URL.`);
    }
    if (response.status >= 500) {
      throw new ServerUnavailable(`${this.url} answered ${response.status}.`);
    }
    if (!response.headers.get("content-type")?.startsWith("application/json")) {
      throw new OperatorError(
        `${this.url} does not answer as Postern does. Check --url or POSTERN_URL.`,
      );
    }
    const answer = JSON.parse(text);
    if (!response.ok) {
      throw new OperatorError(answer.error?.message ?? `${this.url} answered ${response.status}.`);
    }
    return withExactNumbers(answer, text);
  }
}
