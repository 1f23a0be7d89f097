import { isIP, type LookupFunction } from "node:net";
import { parseAddress } from "./addresses.ts";
import { Connection } from "./connection.ts";
import type { Targets } from "./targets.ts";

export class AddressNotAllowed extends Error {}

/**
 * Keep-alive connections under one address policy. Each is one socket, which is
 * how a sender can tell that a connection was reused and insist on a new one.
 */
export class Connections {
  readonly #idle = new Map<string, Set<Connection>>();

  constructor(readonly targets: Targets) {}

  reuse(url: URL): Connection | undefined {
    const [connection] = this.#idle.get(url.origin) ?? [];
    if (connection) this.#forget(url, connection);
    return connection;
  }

  open(url: URL): Connection {
    // The lookup hook is never called for an address that is written out.
    if (parseAddress(url.hostname) && !this.targets.permits(url, url.hostname)) {
      throw new AddressNotAllowed();
    }
    const connection = new Connection(url, this.#lookup(url));
    connection.client.on("disconnect", () => {
      if (this.#forget(url, connection)) connection.close();
    });
    return connection;
  }

  /** Takes back a connection whose answer was read to the end. */
  release(url: URL, connection: Connection): void {
    if (!connection.client.stats.connected) return void connection.close();
    const idle = this.#idle.get(url.origin) ?? new Set<Connection>();
    this.#idle.set(url.origin, idle.add(connection));
  }

  async close(): Promise<void> {
    const connections = [...this.#idle.values()].flatMap((idle) => [...idle]);
    this.#idle.clear();
    await Promise.all(connections.map((connection) => connection.close()));
  }

  #forget(url: URL, connection: Connection): boolean {
    const idle = this.#idle.get(url.origin);
    const wasIdle = idle?.delete(connection) ?? false;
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
