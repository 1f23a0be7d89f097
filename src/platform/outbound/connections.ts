import { isIP, type LookupFunction } from "node:net";
import { Client } from "undici";
import { KIB } from "../bytes.ts";
import { parseAddress } from "./addresses.ts";
import type { Targets } from "./targets.ts";

export class AddressNotAllowed extends Error {}

/**
 * Keep-alive connections under one address policy. Each undici `Client` is one socket, which is
 * how a sender can tell that a connection was reused and insist on a new one.
 */
export class Connections {
  readonly #idle = new Map<string, Set<Client>>();

  constructor(readonly targets: Targets) {}

  reuse(url: URL): Client | undefined {
    const [client] = this.#idle.get(url.origin) ?? [];
    if (client) this.#forget(url, client);
    return client;
  }

  open(url: URL): Client {
    // The lookup hook is never called for an address that is written out.
    if (parseAddress(url.hostname) && !this.targets.permits(url, url.hostname)) {
      throw new AddressNotAllowed();
    }
    const client = new Client(url.origin, {
      allowH2: false,
      maxHeaderSize: 64 * KIB,
      // The attempt's own deadline covers all of these.
      headersTimeout: 0,
      bodyTimeout: 0,
      connect: { timeout: 0, autoSelectFamily: true, lookup: this.#lookup(url) },
    });
    return client.on("disconnect", () => {
      if (this.#forget(url, client)) client.destroy();
    });
  }

  /** Takes back a connection whose answer was read to the end. */
  release(url: URL, client: Client): void {
    if (!client.stats.connected) return void client.destroy();
    this.#idle.set(url.origin, (this.#idle.get(url.origin) ?? new Set<Client>()).add(client));
  }

  async close(): Promise<void> {
    const clients = [...this.#idle.values()].flatMap((idle) => [...idle]);
    this.#idle.clear();
    await Promise.all(clients.map((client) => client.destroy()));
  }

  #forget(url: URL, client: Client): boolean {
    const idle = this.#idle.get(url.origin);
    const wasIdle = idle?.delete(client) ?? false;
    if (idle?.size === 0) this.#idle.delete(url.origin);
    return wasIdle;
  }

  /** The socket gets only addresses that passed, so a name cannot change after its check. */
  #lookup(url: URL): LookupFunction {
    return (_hostname, options, callback) => {
      this.targets.connectable(url).then((addresses) => {
        const found = addresses.map((address) => ({ address, family: isIP(address) }));
        if (found[0] === undefined) callback(new AddressNotAllowed(), []);
        else if (options.all) callback(null, found);
        else callback(null, found[0].address, found[0].family);
      }, (cause) => callback(new NameNotFound(url.hostname, { cause }), []));
    };
  }
}

export class NameNotFound extends Error {}
