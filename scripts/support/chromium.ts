import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

export function findChromium(): string {
  const candidates = (Deno.env.get("PATH") ?? "").split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser"].map((name) => join(folder, name)));
  const path = Deno.env.get("CHROMIUM") || candidates.find((path) => existsSync(path));
  assert.ok(path, "No chromium on PATH. Run .ci/install/chromium.sh, or set CHROMIUM to its path.");
  return path;
}
