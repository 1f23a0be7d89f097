import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";

const ROOT = join(import.meta.dirname!, "../..");

/** The paths in the first column of a page's layout table, from top to bottom. */
function layersIn(doc: string) {
  const table =
    readFileSync(join(ROOT, doc), "utf8").split("## Layout\n")[1]!.match(/(^\|.*\n)+/m)![0];
  return [...table.matchAll(/^\| `([\w./]+)` +\|/gm)].map(([, path]) => path!);
}

/** A file that is in no layer lies below them all. */
function upwardImports(folder: string, layers: string[]) {
  const depthOf = (file: string) => {
    const depth = layers.findLastIndex((layer) => file.replaceAll("\\", "/").startsWith(layer));
    return depth === -1 ? layers.length : depth;
  };
  const files = readdirSync(join(ROOT, folder), { recursive: true }) as string[];
  return files.filter((file) => /\.tsx?$/.test(file)).flatMap((name) => {
    const file = join(folder, name);
    return [...readFileSync(join(ROOT, file), "utf8").matchAll(/ from "(\.[^"]+)"/g)]
      .map(([, path]) => relative(ROOT, join(ROOT, dirname(file), path!)))
      .filter((target) => depthOf(target) < depthOf(file))
      .map((target) => `${file} imports ${target}`);
  });
}

Deno.test("imports point down the architecture's tables", () => {
  const features = layersIn("docs/architecture.md").filter((path) => path.startsWith("src/"));
  const webhooks = layersIn("src/webhooks/README.md").map((path) => `src/webhooks/${path}`);
  assert.deepEqual([features.at(-1), webhooks.at(-1)], ["src/platform/", "src/webhooks/history/"]);
  assert.deepEqual(upwardImports("src", features), []);
  assert.deepEqual(upwardImports("src/webhooks", webhooks), []);
});
