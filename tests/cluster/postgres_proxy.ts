import { Buffer } from "node:buffer";
import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { setTimeout } from "node:timers/promises";
import { freePort } from "../../scripts/support/free_port.ts";
import { databaseUrl } from "../../scripts/support/postgres.ts";

/** Stands between a node and PostgreSQL, with the same faults as `StoreProxy`. */
export class PostgresProxy {
  readonly port = freePort();
  readonly url = databaseUrl(this.port);
  readonly refusals: string[] = [];
  /** Asked once the server has answered a commit. True closes the connection instead. */
  losesReply: (commit: Buffer) => boolean = () => false;
  /** Passes nothing on while true, and closes nothing, like a host that has vanished. */
  cutOff = false;
  latencyMs = 0;
  readonly #sockets = new Set<Socket>();
  readonly #server = createServer((client) => this.#join(client)).listen(this.port, "127.0.0.1");

  constructor(private readonly serverPort: number) {}

  #join(client: Socket) {
    const server = connect(this.serverPort, "127.0.0.1");
    const end = () => [client, server].forEach((socket) => socket.destroy());
    for (const socket of [client, server]) {
      this.#sockets.add(socket.setNoDelay().on("error", end).on("close", end));
    }
    const commits = new CommitSpotter();
    let passing = Promise.resolve();
    let isSilent = false;
    client.on("data", (bytes: Buffer) => {
      // What was dropped is never made up for, so the connection is of no use afterwards.
      isSilent ||= this.cutOff;
      if (isSilent) return;
      commits.asked(bytes);
      const delay = this.latencyMs > 0 ? setTimeout(this.latencyMs) : undefined;
      passing = passing.then(() => delay).then(() => void server.write(bytes));
    });
    server.on("data", (bytes: Buffer) => {
      isSilent ||= this.cutOff;
      if (isSilent) return;
      if (bytes.includes("SERROR")) this.refusals.push(bytes.toString("latin1"));
      if (commits.answered(bytes).some((commit) => this.losesReply(commit))) {
        return client.destroy();
      }
      client.write(bytes);
    });
  }

  async [Symbol.asyncDispose]() {
    for (const socket of this.#sockets) socket.destroy();
    await once(this.#server.close(), "close");
  }
}

/** Follows one connection's messages, since a prepared commit and its answer carry no names. */
class CommitSpotter {
  #asked = Buffer.alloc(0);
  #answered = Buffer.alloc(0);
  #hasStarted = false;
  #awaitsTlsRefusal = false;
  readonly #isCommit = new Map<string, boolean>();
  #bound: Buffer | null = null;
  /** One for each ReadyForQuery that is still to come: a commit's keys and values, or null. */
  readonly #pending: (Buffer | null)[] = [];

  asked(bytes: Buffer) {
    this.#asked = Buffer.concat([this.#asked, bytes]);
    // The messages that open a connection have no type.
    for (let message; (message = firstMessage(this.#asked, this.#hasStarted ? 1 : 0));) {
      this.#asked = this.#asked.subarray(message.length);
      if (this.#hasStarted) this.#note(message);
      else if (message.length === TLS_REQUEST_BYTES) this.#awaitsTlsRefusal = true;
      else {
        this.#hasStarted = true;
        this.#pending.push(null);
      }
    }
  }

  /** The commits whose results are in these bytes. */
  answered(bytes: Buffer) {
    this.#answered = Buffer.concat([
      this.#answered,
      bytes.subarray(Number(this.#awaitsTlsRefusal)),
    ]);
    this.#awaitsTlsRefusal = false;
    const commits: Buffer[] = [];
    for (let message; (message = firstMessage(this.#answered, 1));) {
      this.#answered = this.#answered.subarray(message.length);
      const type = message.toString("latin1", 0, 1);
      if (type === "D" && this.#pending[0]) commits.push(this.#pending[0]);
      if (type === "Z") this.#pending.shift();
    }
    return commits;
  }

  #note(message: Buffer) {
    const [type, body] = [message.toString("latin1", 0, 1), message.toString("latin1", 5)];
    const [first, second] = body.split("\0", 2) as [string, string];
    if (type === "P") this.#isCommit.set(first, second.includes("postern_commit"));
    if (type === "B" && this.#isCommit.get(second)) this.#bound = bytesIn(body);
    if (type === "S" || type === "Q") {
      this.#pending.push(this.#bound);
      this.#bound = null;
    }
  }
}

const TLS_REQUEST_BYTES = 8;

function firstMessage(bytes: Buffer, lengthAt: number) {
  if (bytes.length < lengthAt + 4) return null;
  const end = lengthAt + bytes.readInt32BE(lengthAt);
  return bytes.length < end ? null : bytes.subarray(0, end);
}

/** The keys and values of a statement, which travel as hex. */
function bytesIn(parameters: string) {
  return Buffer.concat(
    [...parameters.matchAll(/\\x([\da-f]+)/g)].map(([, hex]) => Buffer.from(hex!, "hex")),
  );
}
