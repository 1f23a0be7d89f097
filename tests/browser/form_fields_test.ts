import assert from "node:assert/strict";
import { MIB } from "../../src/platform/bytes.ts";
import { FORM_PATH, publishForm, startWithForm, SUBMISSIONS } from "../support/forms.ts";
import { useBrowser } from "./support.ts";
import {
  assertReceived,
  control,
  errorBeside,
  EVERY_FIELD,
  fill,
  notice,
  send,
  stored,
  testBothWays,
  textFile,
} from "./visitor.ts";

const openTab = useBrowser();

async function openForm(javaScriptEnabled: boolean, fields: object[], section?: object) {
  const app = await startWithForm();
  await publishForm(app, fields, section);
  const tab = await openTab({ javaScriptEnabled });
  await tab.page.goto(app.url + FORM_PATH);
  return {
    app,
    tab,
    page: tab.page,
    async [Symbol.asyncDispose]() {
      await using _app = app;
      await using _tab = tab;
    },
  };
}

testBothWays("every type of field survives a refusal and is then stored", async (scripted) => {
  await using form = await openForm(scripted, EVERY_FIELD, {
    consent: { label: "I agree", required: true },
  });
  const { app, tab, page } = form;
  const typed = {
    name: "Visitor",
    email: "visitor@example.com",
    phone: "call me",
    site: "https://example.com/work",
    years: "2.5",
    start: "2027-01-31",
    message: "One\n\nTwo",
  };
  const file = textFile('my "cv".txt', 100);
  await control(page, "team").selectOption("Design");
  for (const label of ["Part time", "Monday", "Friday", "other openings", "I agree"]) {
    await page.getByLabel(label).check();
  }
  await control(page, "cv").setInputFiles([file, textFile("letter.txt", 10)]);
  await send(page, typed);

  assert.match(await errorBeside(page, "phone"), /phone number/);
  assert.equal(await page.locator("[aria-invalid=true]").count(), scripted ? 1 : 2);
  if (!scripted) assert.match(await errorBeside(page, "cv"), /choose them again/);
  await page.locator("[name=phone]:focus").waitFor();
  assert.equal(await control(page, "phone").inputValue(), "call me");
  assert.equal(/choose them again/.test(await notice(page)), !scripted);
  await tab.check("every-field-refused", 422);
  assert.deepEqual(await stored(app), []);

  if (!scripted) await control(page, "cv").setInputFiles([file, textFile("letter.txt", 10)]);
  const phone = "+1 202 555 0100";
  await send(page, { phone });
  const chosen = { team: "ux", hours: "Part time", days: "Monday, Friday", news: true };
  const { id, consent, attachments } = await assertReceived(page, app, {
    ...typed,
    ...chosen,
    phone,
  });
  assert.equal(consent, true);
  assert.deepEqual(attachments.cv.map(({ name }: File) => name), [file.name, "letter.txt"]);
  const download = await app.api.get(`${SUBMISSIONS}/${id}/attachments/${attachments.cv[0].id}`);
  assert.equal(download.text, file.buffer.toString());
});

testBothWays(
  "a 20 MB file gets an error beside its field, and the typing stays",
  async (scripted) => {
    await using form = await openForm(scripted, [
      { name: "name", label: "Name", type: "text" },
      { name: "cv", label: "CV", type: "file" },
    ]);
    const { app, tab, page } = form;
    const path = `${app.folder}/large.txt`;
    await Deno.writeFile(path, textFile("large.txt", 20 * MIB).buffer);
    await control(page, "cv").setInputFiles(path);
    await send(page, { name: "Visitor" });
    assert.match(await errorBeside(page, "cv"), /“large.txt” is larger than 5 M/);
    // The script spares the upload, so with it there is no refusal to log.
    await tab.check("large-file", ...scripted ? [] : [422]);
    assert.deepEqual(await stored(app), []);
    await control(page, "cv").setInputFiles([]);
    await send(page);
    await assertReceived(page, app, { name: "Visitor" });
  },
);

Deno.test("a half-typed date or number is pointed out rather than sent as a blank", async () => {
  await using form = await openForm(true, [
    { name: "years", label: "Years", type: "number" },
    { name: "start", label: "Start", type: "date" },
  ]);
  const { app, page } = form;
  await control(page, "years").pressSequentially("3-5");
  await control(page, "start").pressSequentially("01");
  await send(page);
  assert.match(await errorBeside(page, "years"), /number/);
  assert.match(await errorBeside(page, "start"), /date/);
  assert.deepEqual(await stored(app), []);
  const values = { years: "4", start: "2027-01-31" };
  await fill(page, values);
  assert.equal(await page.locator(".postern-error:visible").count(), 0);
  await send(page);
  await assertReceived(page, app, values);
});

testBothWays("fields may be named like a form's own properties", async (scripted) => {
  const names = [
    "action",
    "submit_date",
    "length",
    "querySelector",
    "method",
    "elements",
    "replaceWith",
  ];
  await using form = await openForm(
    scripted,
    names.map((name) => ({ name, label: name, type: "text", max_length: 20 })),
  );
  const { app, tab, page } = form;
  const values = Object.fromEntries(names.map((name) => [name, `My ${name}`]));
  await send(page, { ...values, length: "x".repeat(21) });
  assert.match(await errorBeside(page, "length"), /at most 20/);
  await send(page, { length: values.length! });
  await assertReceived(page, app, values);
  await tab.check("odd-names", 422);
});

testBothWays("HTML in labels, values and file names stays text", async (scripted) => {
  const html = `"'></textarea></template><b>bold</b> &amp; $&`;
  await using form = await openForm(scripted, [
    { name: "line", label: html, help: html, placeholder: html, type: "text" },
    { name: "text", label: "Text", type: "textarea" },
    { name: "pick", label: "Pick", type: "radio", options: [html] },
    { name: "cv", label: "CV", type: "file" },
  ], { submit_label: html, confirmation: html });
  const { app, tab, page } = form;
  await control(page, "pick").check();
  await control(page, "cv").setInputFiles(textFile("<b>.txt", 0));
  await send(page, { line: html, text: html });
  assert.equal(await errorBeside(page, "cv"), "“<b>.txt” is empty.");
  assert.equal(await page.getByRole("button", { name: html, exact: true }).count(), 1);
  assert.equal(await page.locator("b").count(), 0);
  await tab.check("html", 422);
  await control(page, "cv").setInputFiles([]);
  await send(page);
  await assertReceived(page, app, { line: html, text: html, pick: html });
  assert.equal(await page.locator(".postern-confirmation").innerText(), html);
});

testBothWays("text that starts with a newline loses only the space around it", async (scripted) => {
  await using form = await openForm(scripted, [
    { name: "code", label: "Code", type: "text", max_length: 2 },
    { name: "text", label: "Text", type: "textarea" },
  ]);
  const { app, tab, page } = form;
  await send(page, { code: "abc", text: "\nOne\n\n  Two\n" });
  await errorBeside(page, "code");
  await send(page, { code: "ab" });
  await assertReceived(page, app, { code: "ab", text: "One\n\n  Two" });
  tab.assertQuiet(422);
});
