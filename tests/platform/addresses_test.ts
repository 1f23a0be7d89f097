import assert from "node:assert/strict";
import * as fc from "fast-check";
import { mayConnect, parseAddress, parseNetwork } from "../../src/platform/outbound/addresses.ts";
import { assertRefused } from "../support/api.ts";
import { TestApp } from "../support/app.ts";
import { rawServer } from "../support/raw_server.ts";

const CLOSED = ("0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 " +
  "192.0.0.0/24 192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 " +
  "224.0.0.0/3").split(" ");

const dotted = (n: number) => [24, 16, 8, 0].map((shift) => n >>> shift & 255).join(".");

function allows(host: string, secure = true, opened: string[] = []) {
  const address = parseAddress(new URL(`https://${host}`).hostname)!;
  return mayConnect(address, secure, opened.map((text) => parseNetwork(text)!));
}

Deno.test("a non-public IPv4 address is refused in every spelling until its network is opened", async () => {
  await fc.assert(
    fc.property(fc.constantFrom(...CLOSED), fc.nat(), (network, offset) => {
      const [a, b, c, , bits] = network.split(/[./]/).map(Number);
      const n = a! * 2 ** 24 + b! * 2 ** 16 + c! * 256 + offset % 2 ** (32 - bits!);
      const hex = `${(n >>> 16).toString(16)}:${(n & 65535).toString(16)}`;
      const same = [
        dotted(n),
        `${n}`,
        `0x${n.toString(16)}`,
        `0${n.toString(8)}`,
        `[::ffff:${hex}]`,
      ];
      const wrapped = [`[64:ff9b::${hex}]`, `[2002:${hex}::]`, `[::${hex}]`];
      for (const host of [...same, ...wrapped]) assert.ok(!allows(host), host);
      for (const host of same) assert.ok(allows(host, false, [network]), host);
    }),
    { seed: 1, numRuns: 500 },
  );
});

Deno.test("non-public IPv6 is refused, and a public address is allowed over HTTPS only", async () => {
  const closed = ["fc00:0", "fd12:0", "fe80:0", "fec0:0", "ff02:0", "2001:db8", "2001:0", "3fff:0"];
  await fc.assert(
    fc.property(fc.constantFrom(...closed), fc.nat(65535), (prefix, n) => {
      assert.ok(!allows(`[${prefix}::${n.toString(16)}]`));
      for (const host of [`[2a00:1::${n.toString(16)}]`, dotted(93 * 2 ** 24 + n)]) {
        assert.ok(allows(host) && !allows(host, false, ["10.0.0.0/8"]));
      }
    }),
    { seed: 1 },
  );
});

Deno.test("a URL is checked when it is saved, and a refusal names the setting", async () => {
  await using app = await TestApp.start();
  const customer = await app.api.newOrg();
  const save = (url: string) => customer.post("/v1/webhooks", { url, events: ["*"] });
  for (const url of ["http://later.test", "https://localhost", "https://0x7f.1", "https://[::1]"]) {
    const reply = await save(url);
    assertRefused(reply, 422);
    assert.match(reply.body.error.message, /POSTERN_ALLOW_NETWORKS.*private_networks/);
  }
  for (const url of ["https://u:p@later.test", "ftp://later.test", "later.test"]) {
    assertRefused(await save(url), 422);
  }
  await app.api.ok("PATCH", `/v1/orgs/${customer.id}`, { private_networks: true });
  assert.equal((await save("http://localhost")).status, 201);
});

Deno.test("a name that turns to a closed address after it was saved gets no connection", async () => {
  await using server = await rawServer((socket) => socket.end());
  const env = { POSTERN_ALLOW_NETWORKS: "127.0.0.2/32" };
  await using app = await TestApp.start({ env, hosts: { "moved.test": ["127.0.0.2"] } });
  for (const name of ["moved.test", "later.test"]) {
    const url = `https://${name}:${server.port}`;
    const { id } = await app.api.ok("POST", "/v1/webhooks", { url, events: ["*"] });
    app.hosts[name] = ["127.0.0.1"];
    const { attempts } = await app.api.ok("POST", `/v1/webhooks/${id}/test`);
    assert.equal(attempts[0].error, "address_not_allowed");
  }
  assert.equal(server.connections, 0);
});
