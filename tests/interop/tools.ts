import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/** A path among what `.ci/install/<script>.sh` installs. */
export function installed(script: string, path: string) {
  const cache = Deno.env.get("XDG_CACHE_HOME") || join(homedir(), ".cache");
  const found = join(cache, "postern", script, path);
  assert.ok(existsSync(found), `${found} is missing. Run .ci/install/${script}.sh`);
  return found;
}

/** What a program printed, once it has been checked to have succeeded. */
export async function run(program: string, args: string[], options: Deno.CommandOptions = {}) {
  const { success, stdout, stderr } = await new Deno.Command(program, { args, ...options })
    .output();
  const output = [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes)).join("");
  assert.ok(success, output);
  return output;
}
