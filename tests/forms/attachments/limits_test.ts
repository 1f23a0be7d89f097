import assert from "node:assert/strict";
import { MIB } from "../../../src/platform/bytes.ts";
import { assertRefused } from "../../support/api.ts";
import { multipart, publishForm, SITE, submit } from "../../support/forms.ts";
import {
  assertFieldError,
  assertNothingStored,
  FILE_FIELD,
  LAST_BOUNDARY,
  part,
  startWithUploads,
  stored,
  submitRaw,
  textFile,
  upload,
} from "./helpers.ts";

Deno.test("a file field with a wildcard, an unknown type or too high a limit is refused", async () => {
  await using app = await startWithUploads();
  const accepts = ["image/*", ".pdf, */*", ".exe"].map((accept) => ({ accept }));
  const limits = [{ max_files: 0 }, { max_files: 6 }, { max_bytes: 5 * MIB + 1 }];
  for (const options of [...accepts, ...limits]) {
    const sections = [{ id: "main", fields: [{ ...FILE_FIELD, ...options }] }];
    assertRefused(await app.api.put(`${SITE}/pages/contact/en`, { title: "T", sections }), 422);
  }
});

Deno.test("accept takes extensions and MIME types, and is held against the bytes", async () => {
  await using app = await startWithUploads({ accept: " .PDF,text/csv " });
  assert.equal((await upload(app, new File(["%PDF-1.4\n"], "scan"))).status, 201);
  assert.equal((await upload(app, textFile(3, "LIST.CSV"))).status, 201);
  const disguised = new File(["words"], "cv.pdf", { type: "application/pdf" });
  assertFieldError(await upload(app, disguised), "file_unsupported", /: PDF, CSV\.$/);
});

Deno.test("by default a field takes one file of up to 5 MiB, which is not empty", async () => {
  await using app = await startWithUploads();
  assertFieldError(await upload(app, textFile(0)), "file_empty");
  assertFieldError(await upload(app, textFile(1), textFile(1)), "too_many_files");
  assertFieldError(await upload(app, textFile(5 * MIB + 1)), "file_too_large", /5 MiB/);
  await assertNothingStored(app);
  assert.equal((await stored(app, await upload(app, textFile(5 * MIB)))).bytes.length, 5 * MIB);
});

Deno.test("a field's own limits hold to the byte and the file", async () => {
  await using app = await startWithUploads({ max_bytes: 10, max_files: 2 });
  assert.equal((await upload(app, textFile(10), textFile(10))).status, 201);
  assertFieldError(await upload(app, textFile(1), textFile(11)), "file_too_large");
  assertFieldError(await upload(app, textFile(1), textFile(1), textFile(1)), "too_many_files");
});

Deno.test("a submission has at most 5 files and 10 MiB, over all its fields", async () => {
  await using app = await startWithUploads();
  await publishForm(app, ["cv", "more"].map((name) => ({ ...FILE_FIELD, name, max_files: 5 })));
  const send = (cv: number[], more: number[]) =>
    submit(app, multipart({ cv: cv.map((n) => textFile(n)), more: more.map((n) => textFile(n)) }));
  assertFieldError(await send([1, 1, 1], [1, 1, 1]), "too_many_files");
  for (const more of [[5 * MIB, 1], [5 * MIB - 2, 1, 1, 1]]) {
    const reply = await send([5 * MIB], more);
    assertRefused(reply, 422);
    assert.match(reply.text, /larger than 10 MiB/);
  }
  await assertNothingStored(app);
  assert.equal((await send([5 * MIB], [5 * MIB - 3, 1, 1, 1])).status, 201);
});

Deno.test("a file input left blank is no file", async () => {
  const blanks = ['name="cv"; filename=""\r\nContent-Type: application/octet-stream', 'name="cv"'];
  await using optional = await startWithUploads();
  await using required = await startWithUploads({ required: true });
  for (const blank of blanks) {
    const body = part('name="note"', String(blank.length)) + part(blank, "") + LAST_BOUNDARY;
    assert.equal((await submitRaw(optional, body)).status, 201);
    assertFieldError(await submitRaw(required, body), "required");
  }
});
