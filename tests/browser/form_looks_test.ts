import assert from "node:assert/strict";
import { FORM_PATH, publishForm, startWithForm } from "../support/forms.ts";
import { DESKTOP, PHONE, useBrowser } from "./support.ts";
import { control, errorBeside, EVERY_FIELD, scriptTag, send, Website } from "./visitor.ts";

const openTab = useBrowser();

const HOST_STYLES = {
  light: "font-family: Georgia, serif; background: #fffdf7; color: #222",
  dark: "font-family: sans-serif; background: #10141f; color: #e6e8ee",
};
const THAI_LABELS: Record<string, string> = {
  name: "ชื่อและนามสกุล",
  email: "อีเมล",
  message: "ข้อความถึงเรา",
  cv: "ประวัติการทำงาน",
};
const THAI_FIELDS = EVERY_FIELD.filter(({ name }) => name in THAI_LABELS)
  .map((field) => ({ ...field, label: THAI_LABELS[field.name], help: undefined }));

const LOOKS = [
  ["hosted", "light", "en", DESKTOP],
  ["hosted", "dark", "th", DESKTOP],
  ["hosted", "light", "th", PHONE],
  ["hosted", "dark", "en", PHONE],
  ["embedded", "dark", "en", DESKTOP],
  ["embedded", "light", "th", PHONE],
] as const;

for (const [place, shade, locale, viewport] of LOOKS) {
  const look = `${place}-${shade}-${locale}-${viewport.width}`;
  Deno.test(`the form is accessible and fits its window: ${look}`, async () => {
    await using app = await startWithForm();
    await publishForm(app, locale === "th" ? THAI_FIELDS : EVERY_FIELD, {}, locale);
    await using site = new Website();
    Object.assign(site, { content: scriptTag(app.url, locale), style: HOST_STYLES[shade] });
    const hosted = place === "hosted";
    await using tab = await openTab({ viewport, colorScheme: hosted ? shade : "light" });
    const { page } = tab;
    await page.goto(hosted ? `${app.url}${FORM_PATH}?locale=${locale}` : site.url);
    await control(page, "name").waitFor();
    await tab.check(look);
    await send(page, { name: "Visitor" });
    await errorBeside(page, "email");
    await tab.check(`${look}-refused`, 422);
    if (hosted) return;
    // The browser draws date pickers and option lists, and must be told that the host is dark.
    const scheme = await page.evaluate(`getComputedStyle(document.forms[0]).colorScheme`);
    assert.equal(scheme, shade);
  });
}
