import type { Buffer } from "node:buffer";
import type { LookupFunction, Socket } from "node:net";
import { buildConnector, Client } from "undici";
import { KIB } from "../bytes.ts";

/** One socket, and the undici client that speaks HTTP on it. */
export class Connection {
  readonly client: Client;
  /** Sees what arrives before the parser does, which tells nothing of a head that it rejects. */
  onBytes: ((bytes: Buffer) => void) | undefined;
  #socket: Socket | undefined;

  constructor(url: URL, lookup: LookupFunction) {
    // Every timeout is off, because the attempt's own deadline covers them all.
    const connect = buildConnector({ allowH2: false, timeout: 0, autoSelectFamily: true, lookup });
    this.client = new Client(url.origin, {
      allowH2: false,
      maxHeaderSize: 64 * KIB,
      headersTimeout: 0,
      bodyTimeout: 0,
      connect: (options, callback) => {
        // The connector answers with its socket, although undici's types leave that out.
        this.#socket = connect(options, callback) as unknown as Socket;
        this.#socket.on("data", (bytes: Buffer) => this.onBytes?.(bytes));
      },
    });
  }

  /** False while the socket may still read from a body, as when a receiver has answered early. */
  get isFlushed(): boolean {
    return this.#socket?.writableLength === 0 && !this.#socket.destroyed;
  }

  close(): Promise<void> {
    const closed = this.client.destroy();
    // undici leaves a socket open for as long as its connect or TLS handshake hangs.
    this.#socket?.destroy();
    return closed;
  }
}
