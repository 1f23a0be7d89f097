import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { apiOf } from "../../scripts/support/api.ts";
import { ServerProcess } from "../../scripts/support/server.ts";
import type { DeliveryView } from "../../src/webhooks/tracing/schemas.ts";
import { FAULTY_TRUSTED, faultyTls } from "../support/certificates.ts";
import { proxyServer } from "../support/proxy_server.ts";
import { Receiver } from "../support/receiver.ts";
import { scratchFolder } from "../support/service_process.ts";
import { bundleOnPlatformDeno } from "./platform_deno.ts";

const OUTCOMES = [
  ["whole_chain", "localhost", 200],
  ["self_signed_server", "127.0.0.1", 200],
  ["whole_chain", "127.0.0.1", "certificate_wrong_name"],
  ["expired", "localhost", "certificate_expired"],
  ["unknown_authority", "localhost", "certificate_untrusted"],
  ["openssl_default", "localhost", "certificate_is_authority"],
] as const;

Deno.test("webhooks go out under TLS on Deno Deploy's runtime, directly and through a proxy", async () => {
  using scratch = scratchFolder();
  const folder = dirname(scratch.path);
  const command = bundleOnPlatformDeno(folder);
  await using proxy = await proxyServer();

  for (const proxyUrl of ["", proxy.url]) {
    const env = {
      POSTERN_ALLOW_NETWORKS: "127.0.0.0/8",
      POSTERN_OUTBOUND_PROXY: proxyUrl,
      DENO_CERT: FAULTY_TRUSTED,
      DENO_DIR: join(folder, "deno"),
    };
    await using server = await ServerProcess.start({ command, args: [], env });
    const api = apiOf(server);
    for (const [certificate, host, outcome] of OUTCOMES) {
      await using receiver = new Receiver(() => 200, faultyTls(certificate));
      const input = { url: `https://${host}:${receiver.port}`, events: ["card.*"] };
      const { id } = await api<{ id: string }>("POST", "/v1/webhooks", input);
      const { attempts: [attempt] } = await api<DeliveryView>("POST", `/v1/webhooks/${id}/test`);
      assert.equal(attempt!.status ?? attempt!.cause, outcome, `${certificate} at ${host}`);
      assert.equal(receiver.requests.length, outcome === 200 ? 1 : 0);
      if (proxyUrl) assert.equal(proxy.targets().at(-1), `127.0.0.1:${receiver.port}`);
    }
  }
});
