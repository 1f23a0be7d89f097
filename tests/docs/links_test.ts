import assert from "node:assert/strict";
import { existsSync } from "node:fs";

const ROOT = new URL("../../", import.meta.url);

const pagesIn = (folder: string) =>
  [...Deno.readDirSync(new URL(folder, ROOT))].map(({ name }) => folder + name)
    .filter((path) => path.endsWith(".md"));
const PAGES = ["", "docs/", "src/webhooks/"].flatMap(pagesIn);

const proseOf = (page: URL) => Deno.readTextFileSync(page).replace(/```.*?```/gs, "");

/** The anchors that GitHub gives a page's headings. */
const anchorsOf = (page: URL) =>
  [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    "#" + heading.toLowerCase().replace(/[^\p{L}\p{N} _-]/gu, "").replaceAll(" ", "-")
  );

function linksOf(path: string) {
  const page = new URL(path, ROOT);
  return [...proseOf(page).replace(/`[^`]*`/g, "").matchAll(/\]\(([^)]+)\)/g)]
    .map(([, target]) => new URL(target, page)).filter(({ protocol }) => protocol === "file:");
}

Deno.test("every link in the manual leads to a file, and to a heading in it", () => {
  const broken = PAGES.flatMap((path) =>
    linksOf(path)
      .filter((link) => !existsSync(link) || (link.hash && !anchorsOf(link).includes(link.hash)))
      .map((link) => `${path}: ${link.href.slice(ROOT.href.length)}`)
  );
  assert.deepEqual(broken, []);
});

Deno.test("the README or CONTRIBUTING.md leads to every page", () => {
  const listed = ["README.md", "CONTRIBUTING.md"].flatMap(linksOf).map(({ href }) => href);
  assert.deepEqual(pagesIn("docs/").filter((path) => !listed.includes(ROOT.href + path)), []);
});
