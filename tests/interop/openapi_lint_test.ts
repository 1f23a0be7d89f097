import assert from "node:assert/strict";
import { join } from "node:path";
import { TestApp } from "../support/app.ts";
import { installed, run } from "./tools.ts";

Deno.test("the description passes Redocly's recommended rules", async () => {
  await using app = await TestApp.start({ env: { POSTERN_PUBLIC_URL: "https://postern.test" } });
  const [file, cwd] = ["openapi.json", app.folder];
  await Deno.writeTextFile(join(cwd, file), (await app.api.get(`/${file}`)).text);
  const output = await run(
    installed("openapi", "node_modules/.bin/redocly"),
    ["lint", "--extends=recommended", "--format=stylish", file],
    { cwd, env: { REDOCLY_TELEMETRY: "off", REDOCLY_SUPPRESS_UPDATE_NOTICE: "true" } },
  );
  assert.match(output, /Your API description is valid/);
  // No licence is declared, and /v1/webhooks/catalog/… is safe because no id is "catalog".
  const accepted = /info-license|no-ambiguous-paths.*\/v1\/webhooks\/catalog\//;
  const warnings = output.split("\n").filter((line) => /^\s+\d+:\d+\s/.test(line));
  assert.deepEqual(warnings.filter((line) => !accepted.test(line)), []);
});
