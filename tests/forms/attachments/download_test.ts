import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { assertRefused } from "../../support/api.ts";
import {
  filesOnDisk,
  LAST_BOUNDARY,
  part,
  startWithUploads,
  stored,
  submitRaw,
  textFile,
  upload,
} from "./helpers.ts";

/** The name that a browser saves under. Only ASCII is safe in the plain parameter. */
function savedName(headers: Headers) {
  const header = headers.get("content-disposition")!;
  assert.match(header, /^attachment; [ -~]+$/);
  const encoded = /filename\*=UTF-8''([^;]+)/i.exec(header)?.[1];
  if (encoded) return decodeURIComponent(encoded);
  const [, quoted, token] = /filename=(?:"((?:\\.|[^"\\])*)"|([^;]+))/.exec(header)!;
  return decodeURIComponent(quoted?.replace(/\\(.)/g, "$1") ?? token!);
}

Deno.test("a file keeps its name in the API and the download", async () => {
  await using app = await startWithUploads();
  const names = ["Без имени.odt", "a;b=c.txt", 'my "cv".pdf', "résumé.txt", "ประวัติ 😀.txt"];
  for (const name of [...names, "a%20b.txt", "l'été (1).txt"]) {
    const kept = await stored(app, await upload(app, textFile(3, name)));
    assert.deepEqual([kept.name, savedName(kept.headers)], [name, name]);
  }
});

Deno.test("names read right from other clients, without paths or hidden characters", async () => {
  await using app = await startWithUploads();
  const names = {
    'filename="my \\"cv\\".pdf"': 'my "cv".pdf',
    "filename=\"=?utf-8?B?w6kudHh0?=\"; filename*=utf-8''%C3%A9.txt": "é.txt",
    "filename*=utf-8''%C3%A9.txt": "é.txt",
    'filename="C:\\Users\\visitor\\cv.txt"': "cv.txt",
    'filename="../../cv.txt"': "cv.txt",
    'filename="a%0D%0Ab\u202e.txt"': "ab.txt",
    'filename=""': "attachment",
    [`filename="${"n".repeat(300)}.txt"`]: `${"n".repeat(251)}.txt`,
  };
  for (const [sent, name] of Object.entries(names)) {
    const reply = await submitRaw(app, part(`name="cv"; ${sent}`, sent) + LAST_BOUNDARY);
    assert.equal((await stored(app, reply)).name, name);
  }
});

Deno.test("a CSV from Excel is a CSV, and is kept in its own encoding", async () => {
  await using app = await startWithUploads({ accept: ".csv" });
  const text = "name;café\r\nx;1\r\n";
  const wide = [text, `\ufeff${text}`].map((text) => Buffer.from(text, "utf16le"));
  for (const bytes of [Buffer.from(text), Buffer.from(text, "latin1"), ...wide]) {
    const file = new File([bytes], "list.csv", { type: "application/vnd.ms-excel" });
    const kept = await stored(app, await upload(app, file));
    assert.equal(kept.type, "text/csv");
    assert.deepEqual(kept.bytes, new Uint8Array(bytes));
  }
});

Deno.test("a file is sealed under a generated name, and only its owners download it", async () => {
  await using app = await startWithUploads();
  const kept = await stored(app, await upload(app, new File(["private words"], "cv.txt")));
  assert.deepEqual(filesOnDisk(app), [kept.id]);
  assert.doesNotMatch(await Deno.readTextFile(`${app.folder}/files/${kept.id}`), /private/);
  assert.equal(kept.headers.get("x-content-type-options"), "nosniff");
  assert.match(kept.headers.get("cache-control"), /no-store/);

  assertRefused(await app.api.as("").get(kept.path), 401);
  assertRefused(
    await (await app.api.newKey({ role: "editor", scopes: ["forms:edit"] })).get(kept.path),
    403,
  );
  assertRefused(await (await app.api.newOrg()).get(kept.path), 404);
  const other = await stored(app, await upload(app, textFile(1)));
  assertRefused(await app.api.get(other.path.replace(other.id, kept.id)), 404);
});
