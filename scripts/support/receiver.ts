export interface Received {
  headers: Record<string, string>;
  /** The body exactly as it was signed. */
  text: string;
}

export interface Receiver extends AsyncDisposable {
  url: string;
}

/** Listens on a free loopback port, and answers each request with the status from `respond`. */
export function startReceiver(respond: (received: Received) => number | Promise<number>): Receiver {
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const headers = Object.fromEntries(request.headers);
    return new Response(null, { status: await respond({ headers, text: await request.text() }) });
  });
  return {
    url: `http://127.0.0.1:${server.addr.port}`,
    [Symbol.asyncDispose]: () => server.shutdown(),
  };
}
