import { lookup } from "node:dns/promises";
import { type Clock, SECOND, within } from "../clock.ts";
import { invalidField } from "../errors.ts";
import { inNetworks, mayConnect, type Network, parseAddress } from "./addresses.ts";

export type ResolveHost = (hostname: string) => Promise<string[]>;

export async function resolveWithSystem(hostname: string): Promise<string[]> {
  return (await lookup(hostname, { all: true })).map(({ address }) => address);
}

export const MAX_URL_LENGTH = 2048;
const SAVE_LOOKUP_DEADLINE = 3 * SECOND;

/** Decides where one organisation's deliveries may go. */
export class Targets {
  constructor(
    private readonly clock: Clock,
    private readonly resolveHost: ResolveHost,
    /** The networks that `POSTERN_ALLOW_NETWORKS` opens to this organisation. */
    private readonly opened: readonly Network[],
    /** How a refusal says to open them. */
    private readonly remedy: string,
  ) {}

  /** The URL in its normal form, or a 422 on `field`. A name need not resolve yet. */
  async check(text: string, field: string): Promise<string> {
    const url = URL.parse(text.trim());
    if (url === null || !["https:", "http:"].includes(url.protocol)) {
      throw invalidField(field, "invalid_url", "Give a full address that starts with https://.");
    }
    if (url.href.length > MAX_URL_LENGTH) {
      throw invalidField(field, "too_big", `Use at most ${MAX_URL_LENGTH} characters.`);
    }
    if (url.username !== "" || url.password !== "") {
      throw invalidField(
        field,
        "url_credentials",
        "Take the user name and password out of the URL.",
      );
    }
    const secure = url.protocol === "https:";
    const plainHttp =
      `Use https://. Plain http:// works only inside an opened network: ${this.remedy}.`;
    if (!secure && this.opened.length === 0) throw invalidField(field, "https_required", plainHttp);

    const lookUp = this.#addressesOf(url).catch(() => []);
    const found = await within(this.clock, SAVE_LOOKUP_DEADLINE, lookUp, () => []);
    // `localhost` has two addresses, and opening either of them is enough.
    const accepted = found.every((address) => this.permits(url, address)) ||
      found.some((address) => this.#isOpened(address));
    if (!accepted && !secure) throw invalidField(field, "https_required", plainHttp);
    if (!accepted) {
      const message = `${url.hostname} is not a public address. To reach it, ${this.remedy}.`;
      throw invalidField(field, "address_not_allowed", message);
    }
    url.hash = "";
    return url.href;
  }

  /** Those of the host's addresses that a socket may connect to now. */
  async connectable(url: URL): Promise<string[]> {
    return (await this.#addressesOf(url)).filter((address) => this.permits(url, address));
  }

  permits(url: URL, text: string): boolean {
    const address = parseAddress(text);
    return address !== null && mayConnect(address, url.protocol === "https:", this.opened);
  }

  #isOpened(text: string): boolean {
    const address = parseAddress(text);
    return address !== null && inNetworks(address, this.opened);
  }

  async #addressesOf({ hostname }: URL): Promise<string[]> {
    return parseAddress(hostname) ? [hostname] : await this.resolveHost(hostname);
  }
}
