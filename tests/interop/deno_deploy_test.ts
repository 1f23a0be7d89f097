import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { dirname, join } from "node:path";
import assert from "node:assert/strict";
import { smoke } from "../../scripts/smoke.ts";
import { scratchFolder } from "../support/service_process.ts";
import { startS3 } from "./s3_server.ts";

const PLATFORM_DENO = "deno@2.5.0";

Deno.test("the bundle does both jobs on Deno Deploy's runtime, set up by variables alone", async () => {
  using scratch = scratchFolder();
  await using s3 = await startS3();
  const folder = dirname(scratch.path);
  const bundle = join(folder, "postern.js");
  execFileSync(Deno.execPath(), ["bundle", "--quiet", "--frozen", "--output", bundle, "main.ts"]);
  const ask = ["-y", PLATFORM_DENO, "eval", "console.log(Deno.execPath())"];
  const deno = execFileSync("npx", ask, { cwd: folder, encoding: "utf8" }).trim();

  // The platform itself turns on KV and cron, and supplies the store and the address.
  await smoke([deno, "run", "-A", "--no-config", "--unstable-kv", "--unstable-cron", bundle], {
    DENO_DEPLOY: "true",
    DENO_DIR: join(folder, "deno"),
    DENO_SERVE_ADDRESS: "tcp:127.0.0.1:0",
    POSTERN_SECRET_KEY: randomBytes(32).toString("base64"),
    POSTERN_ADMIN_KEY: randomBytes(32).toString("hex"),
    PRIVATE_MEDIA_BUCKET: s3.bucket.url,
    AWS_ACCESS_KEY_ID: s3.bucket.accessKeyId,
    AWS_SECRET_ACCESS_KEY: s3.bucket.secretAccessKey,
  });
  assert.equal((await s3.names()).length, 1);
});
