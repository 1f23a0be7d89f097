import assert from "node:assert/strict";
import type { Field } from "../../../src/forms/definitions/page.ts";
import { assertRefused } from "../../support/api.ts";
import { SITE, startWithForm, submission, submit } from "../../support/forms.ts";
import { SAMPLES } from "./samples.ts";

const PAGE = `${SITE}/pages/moved/en`;

for (const [kind, { html, fields, notes, sent, values }] of Object.entries(SAMPLES)) {
  Deno.test(`a ${kind} form becomes a draft that takes its posts unchanged`, async () => {
    await using app = await startWithForm();
    const draft = await app.api.ok("POST", `${PAGE}/import-html`, { html });
    const brief = ({ name, type, required, label }: Field) =>
      `${name} ${type}${required ? "!" : ""} ${label}`;
    assert.deepEqual(draft.sections[0].fields.map(brief), fields);
    assert.deepEqual(draft.not_honoured.map((note: string) => note.split(":")[0]), notes);
    await app.api.ok("POST", `${PAGE}/publish`);
    const reply = await submit(app, sent, { path: "/v1/interactions/default/moved/main" });
    assert.equal(reply.status, 201, reply.text);
    const stored = await submission(app, reply.body.receipt);
    assert.deepEqual([stored.values, stored.held], [values, null]);
  });
}

Deno.test("each pasted form is added as a section with its own labels", async () => {
  await using app = await startWithForm();
  const html = ["One", "Two"].map((label) =>
    `<form method=post><label for=a>${label}</label><input id=a name=a></form>`
  ).join("");
  const { sections } = await app.api.ok("POST", `${SITE}/pages/contact/en/import-html`, { html });
  assert.deepEqual(
    sections.slice(1).map((
      { id, fields }: { id: string; fields: Field[] },
    ) => [id, fields[0]!.label]),
    [["main-2", "One"], ["main-3", "Two"]],
  );
});

Deno.test("HTML that is too much work, or no form, is refused with the cause", async () => {
  await using app = await startWithForm();
  const many = (count: number, text: (n: number) => string) =>
    Array.from({ length: count }, (_, n) => text(n)).join("");
  for (
    const [html, cause] of [
      ["<div>".repeat(4000), /200 levels/],
      [`<p>${many(150, (n) => `<b id=${n}>`)}${"<p>x".repeat(2000)}`, /5000 elements/],
      [`<input ${many(30_000, (n) => `a${n} `)}>`, /15000 words/],
      [many(101, (n) => `<input name=a${n}>`), /100 fields/],
      ["<form><input name=a></form>".repeat(21), /20 forms/],
      ["<p>Hello", /No named input/],
    ] as const
  ) {
    const reply = await app.api.post(`${PAGE}/import-html`, { html });
    assertRefused(reply, 422);
    assert.match(reply.body.error.fields.html.message, cause);
  }
  assertRefused(await app.api.get(PAGE), 404);
});
