import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { Webhook } from "standardwebhooks";
import { ADMIN_KEY, TestApp } from "../support/app.ts";
import { eventually } from "../support/eventually.ts";
import { type Received, Receiver } from "../support/receiver.ts";
import { postern, startCommand, workplace } from "./support.ts";

const envFor = (url: string, key = ADMIN_KEY) => ({ POSTERN_URL: url, POSTERN_API_KEY: key });

/** Keeps one port for a server that comes and goes. While `port` is null, it hangs up. */
async function relayTo(port: number | null) {
  const sockets = new Set<Socket>();
  const server = createServer((near) => {
    if (relay.port === null) return void near.destroy();
    const far = connect(relay.port, "127.0.0.1");
    for (const [from, to] of [[near, far], [far, near]] as const) {
      sockets.add(from.on("error", () => {}).on("close", () => to.destroy()));
      from.pipe(to);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const relay = {
    port,
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    cut() {
      relay.port = null;
      sockets.forEach((socket) => socket.destroy());
    },
    async [Symbol.asyncDispose]() {
      relay.cut();
      await once(server.close(), "close");
    },
  };
  return relay;
}

const portOf = ({ url }: { url: string }) => Number(new URL(url).port);

async function listen(folder: string, env: Record<string, string>, ...args: string[]) {
  const process = startCommand(folder, ["listen", ...args], env);
  const secret = await eventually(() => /whsec_\S+/.exec(process.output)?.[0], 120_000);
  return Object.assign(process, { secret });
}

function verify(secret: string, { text, headers }: Received) {
  return new Webhook(secret).verify(text, Object.fromEntries(headers));
}

Deno.test("listen forwards new events as a webhook would, under one secret in every run", async () => {
  using place = workplace();
  await using receiver = new Receiver();
  await using real = new Receiver();
  await using app = await TestApp.start();
  await app.api.publish();
  await app.api.ok("POST", "/v1/webhooks", { url: real.url, events: ["card.created"] });
  const env = envFor(app.url);
  const forward = `--forward=${receiver.url}/hooks`;
  await using first = await listen(place.path, env, forward, "--events=card.created");

  await app.api.publish({ type: "card.archived" });
  const data = '{"card":{"id":"ก","big":7615917337495251231,"price":1.10}}';
  const event = `{"type":"card.created","object":{"type":"card","id":"c1"},"data":${data}}`;
  await app.api.ok("POST", "/v1/events", event);
  const request = (await receiver.waitFor(1))[0]!;
  assert.deepEqual(verify(first.secret, request), (await real.waitFor(1))[0]!.body);
  assert.ok(request.text.includes(data), request.text);
  assert.equal(request.path, "/hooks");
  assert.equal(request.headers.get("webhook-id"), request.body.id);
  await first.stop();

  await using second = await listen(place.path, env, `--forward=${receiver.port}/hooks`);
  assert.equal(second.secret, first.secret);
  const { code, output } = await postern(place.path, ["publish", "comment.created"], env);
  assert.equal(code, 0, output);
  const published = (await receiver.waitFor(2))[1]!;
  assert.partialDeepStrictEqual(verify(first.secret, published), JSON.parse(output));
  assert.equal(published.body.type, "comment.created");
});

Deno.test("listen loses nothing while its receiver or its server is away", async () => {
  using place = workplace();
  await using receiver = new Receiver();
  await using app = await TestApp.start();
  await using toReceiver = await relayTo(null);
  await using toServer = await relayTo(portOf(app));
  const grant = { name: "Laptop", role: "admin", scopes: ["webhooks:manage"] };
  const { id: keyId, key } = await app.api.ok("POST", "/v1/api-keys", grant);
  const env = envFor(toServer.url, key);
  await using process = await listen(place.path, env, "--forward", toReceiver.url, "--org=1");

  const ids = [(await app.api.publish()).id, (await app.api.publish()).id];
  await eventually(() => process.output.includes("no answer"));
  toReceiver.port = receiver.port;
  await receiver.waitFor(2);

  toServer.cut();
  await app.restart();
  await eventually(() => process.output.includes("Nothing answers"));
  ids.push((await app.api.publish()).id);
  toServer.port = portOf(app);
  await receiver.waitFor(3);
  assert.deepEqual(
    receiver.bodies.map(({ id, sequence }) => [id, sequence]),
    ids.map((id, index) => [id, index + 1]),
  );

  await app.api.ok("DELETE", `/v1/api-keys/${keyId}`);
  await app.api.publish();
  assert.equal(await process.exited, 1);
  assert.match(process.output, /answers again/);
  assert.equal(receiver.requests.length, 3);
});

Deno.test("publish sends an own type's example", async () => {
  using place = workplace();
  await using app = await TestApp.start();
  const example = '{"order":{"id":1042,"total":1.5}}';
  const type = `{"description":"Paid.","example":${example}}`;
  await app.api.ok("PUT", "/v1/webhooks/catalog/order.paid", type);
  const { code, output } = await postern(place.path, ["publish", "order.paid"], envFor(app.url));
  assert.equal(code, 0, output);
  const { object, data } = (await app.api.ok("GET", "/v1/webhook-events")).data[0];
  assert.deepEqual([object, data], [{ type: "order", id: 1042 }, JSON.parse(example)]);
});

Deno.test("both commands say what is wrong", async () => {
  using place = workplace();
  await using app = await TestApp.start();
  await using away = await relayTo(null);
  const cases: [string[], number, RegExp][] = [
    [["listen"], 2, /needs --forward/],
    [["listen", "--forward=ftp://localhost"], 2, /needs --forward/],
    [["publish", "card.made"], 1, /not in the catalogue/],
    [["publish", "card.created", "--url", away.url], 3, /Nothing answers/],
  ];
  for (const [args, expected, message] of cases) {
    const { code, output } = await postern(place.path, args, envFor(app.url));
    assert.equal(code, expected, output);
    assert.match(output, message);
  }
});
