import assert from "node:assert/strict";
import { join } from "node:path";
import { assertRefused } from "../support/api.ts";
import { LOCALHOST_TLS, TEST_AUTHORITY } from "../support/certificates.ts";
import { Receiver } from "../support/receiver.ts";
import { scratchFolder, ServiceProcess } from "../support/service_process.ts";

async function assertStartRefused(folder: string, env: Record<string, string>, says: RegExp) {
  await using service = new ServiceProcess(folder, env);
  await assert.rejects(service.ready());
  assert.equal(await service.exited, 1);
  assert.match(service.output, says);
  assert.equal(service.output.trim().split("\n").length, 1, service.output);
}

Deno.test("the first start prints a key once, and what it accepted survives a kill", async () => {
  using folder = scratchFolder();
  await using first = new ServiceProcess(folder.path);
  const { api, key, url } = await first.ready();
  assert.match(url, /^http:\/\/127\.0\.0\.1:/);
  assert.equal((await api.as("none").get("/healthz")).status, 200);
  assert.equal(Deno.statSync(folder.path).mode! & 0o777, 0o700);
  assert.equal(Deno.statSync(join(folder.path, "secret.key")).mode! & 0o777, 0o600);
  const [org] = (await api.ok("GET", "/v1/orgs")).data;
  assert.deepEqual([org.id, org.plan], [1, { webhooks: true }]);
  const [{ role, scopes }] = (await api.ok("GET", "/v1/api-keys")).data;
  assert.deepEqual([role, scopes.length], ["superadmin", 5]);
  assertRefused(await api.post("/v1/webhooks", { url, events: ["*"] }), 422);
  await assertStartRefused(folder.path, {}, /Another Postern.*POSTERN_DATA/);
  const { id } = await api.publish();
  await first.stop("SIGKILL");

  const lateKey = "k".repeat(32);
  await using second = new ServiceProcess(folder.path, { POSTERN_ADMIN_KEY: lateKey });
  const again = await second.ready();
  assert.doesNotMatch(second.output, /API key/);
  assertRefused(await again.api.as(lateKey).get("/v1/orgs"), 401);
  assert.equal((await again.api.as(key).ok("GET", "/v1/webhook-events")).data[0].id, id);
  assert.equal(await second.stop(), 0);
});

Deno.test("a wrong or missing secret key is refused and changes no file", async () => {
  using folder = scratchFolder();
  await using service = new ServiceProcess(folder.path);
  await service.ready();
  await service.stop();
  Deno.removeSync(join(folder.path, "secret.key"));
  const before = folder.contents();
  await assertStartRefused(folder.path, {}, /missing.*POSTERN_SECRET_KEY/);
  const wrong = { POSTERN_SECRET_KEY: btoa("x".repeat(32)) };
  await assertStartRefused(folder.path, wrong, /POSTERN_SECRET_KEY.*not the key/);
  assert.deepEqual(folder.contents(), before);
});

Deno.test("a bad setting, a taken port or an unusable store stops the start in one line", async () => {
  using folder = scratchFolder();
  await using other = new Receiver(() => 401);
  await assertStartRefused(folder.path, { PORT: "eighty" }, /^PORT takes/);
  await assertStartRefused(folder.path, { PORT: String(other.port) }, /PORT takes a free port/);
  await assertStartRefused(folder.path, {
    POSTERN_KV_URL: other.url,
    DENO_KV_ACCESS_TOKEN: "wrong-token",
    POSTERN_SECRET_KEY: btoa("x".repeat(32)),
  }, /POSTERN_KV_URL/);
  using damaged = scratchFolder();
  Deno.mkdirSync(damaged.path);
  Deno.writeTextFileSync(join(damaged.path, "postern.db"), "not a database ".repeat(100));
  await assertStartRefused(damaged.path, {}, /POSTERN_DATA/);
});

Deno.test("development mode stays on loopback and delivers there, over TLS to the right name only", async () => {
  using folder = scratchFolder();
  await using receiver = new Receiver(() => 200, LOCALHOST_TLS);
  const env = { POSTERN_HOST: "0.0.0.0", NODE_EXTRA_CA_CERTS: TEST_AUTHORITY };
  await using service = new ServiceProcess(folder.path, env, ["serve", "--dev"]);
  const { api, url } = await service.ready();
  assert.match(url, /^http:\/\/127\.0\.0\.1:/);
  const attemptAt = async (url: string) => {
    const { id } = await api.ok("POST", "/v1/webhooks", { url, events: ["card.*"] });
    return (await api.ok("POST", `/v1/webhooks/${id}/test`)).attempts[0];
  };
  assert.equal((await attemptAt(`https://localhost:${receiver.port}`)).status, 200);
  assert.equal((await attemptAt(`https://127.0.0.1:${receiver.port}`)).error, "tls_failed");
  const { id } = await api.publish();
  assert.equal((await receiver.waitFor(2))[1]!.body.id, id);
});

Deno.test("no key, signing secret or URL query is in the data folder or the log", async () => {
  using folder = scratchFolder();
  await using receiver = new Receiver(() => 500);
  const adminKey = "admin-".repeat(6);
  await using service = new ServiceProcess(folder.path, { POSTERN_ADMIN_KEY: adminKey }, ["--dev"]);
  const api = (await service.ready()).api.as(adminKey);
  const { key } = await api.ok("POST", "/v1/api-keys", {
    name: "Seen",
    role: "viewer",
    scopes: [],
  });
  const url = `${receiver.url}/?token=outbound-query`;
  const { id, secret } = await api.ok("POST", "/v1/webhooks", { url, events: ["*"] });
  const rotated = await api.ok("POST", `/v1/webhooks/${id}/rotate-secret`);
  await api.publish();
  await receiver.waitFor(1);
  await api.get("/v1/api-keys?after=inbound-query");
  await service.stop();
  const written = Object.values(folder.contents()).join() + service.output;
  assert.ok(written.includes("Seen") && service.output.includes("/v1/api-keys"));
  const secrets = [adminKey, key, secret, rotated.secret].map((text) => text.slice(-24));
  for (const text of [...secrets, "outbound-query", "inbound-query"]) {
    assert.ok(!written.includes(text), text);
  }
});
