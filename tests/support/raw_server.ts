import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";

/** A loopback server that answers in raw bytes. `respond` is told which request this is, from 1. */
export async function rawServer(respond: (socket: Socket, request: number) => void) {
  const seen = { connections: 0, requests: 0, open: new Set<Socket>() };
  const server = createServer((socket) => {
    seen.connections++;
    seen.open.add(socket);
    socket.on("error", () => {}).on("close", () => seen.open.delete(socket));
    let text = "";
    socket.on("data", (chunk) => {
      text += chunk.toString("latin1");
      const [head, length] = /^[^]*?content-length: (\d+)[^]*?\r\n\r\n/i.exec(text) ?? [];
      if (head === undefined || text.length < head.length + Number(length)) return;
      text = "";
      respond(socket, ++seen.requests);
    });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  return Object.assign(seen, {
    port,
    url: `http://127.0.0.1:${port}`,
    async [Symbol.asyncDispose]() {
      for (const socket of seen.open) socket.destroy();
      await once(server.close(), "close");
    },
  });
}
