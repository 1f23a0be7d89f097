import assert from "node:assert/strict";
import { SAMPLES } from "../forms/moving_in/samples.ts";
import { FORM_PATH, publishForm, SITE, startWithForm, submission } from "../support/forms.ts";
import { consoleUrl, signInAsOwner } from "./console.ts";
import { press, see } from "./console_forms_support.ts";
import { PHONE, useBrowser } from "./support.ts";
import { assertReceived, control, scriptTag, send, stored, Website } from "./visitor.ts";

const openTab = useBrowser();
const VALUES = { name: "Visitor" };

async function startWithProof() {
  const app = await startWithForm();
  await publishForm(app, [{ name: "name", label: "Name", type: "text" }], { proof_of_work: true });
  return app;
}

for (const place of ["hosted", "embedded"]) {
  Deno.test(`the ${place} form proves its work and asks no other host`, async () => {
    await using app = await startWithProof();
    await using site = new Website();
    site.content = scriptTag(app.url);
    await using tab = await openTab();
    const start = place === "hosted" ? app.url + FORM_PATH : site.url;
    const asked = new Set<string>();
    tab.page.on("request", (request) => void asked.add(new URL(request.url()).origin));
    await tab.page.goto(start);
    await control(tab.page, "_gotcha").waitFor({ state: "attached" });
    assert.equal(await control(tab.page, "_gotcha").isVisible(), false);
    await send(tab.page, VALUES);
    assert.equal((await assertReceived(tab.page, app, VALUES)).held, null);
    assert.deepEqual(asked, new Set([app.url, new URL(start).origin]));
  });
}

Deno.test("a spell offline and then a lost answer leave one submission, not held", async () => {
  await using app = await startWithProof();
  await using tab = await openTab();
  await tab.page.goto(app.url + FORM_PATH);
  let posts = 0;
  await tab.page.route(({ pathname }) => pathname === FORM_PATH, async (route) => {
    const isPost = route.request().method() === "POST";
    if (isPost) posts++;
    if (isPost && posts === 2) await route.fetch();
    await (posts === 0 || (isPost && posts < 3) ? route.abort() : route.continue());
  });
  await send(tab.page, VALUES);
  assert.equal((await assertReceived(tab.page, app, VALUES)).held, null);
  assert.equal(posts, 3);
  tab.assertQuiet("ERR_FAILED");
});

Deno.test("a visitor without JavaScript is held until the owner says Not spam", async () => {
  await using app = await startWithProof();
  await using visitor = await openTab({ javaScriptEnabled: false });
  await visitor.page.goto(app.url + FORM_PATH);
  await send(visitor.page, VALUES);
  const receipt = await visitor.page.locator(".postern-received code").innerText();
  assert.equal((await submission(app, receipt)).held, "no_proof_of_work");
  await using tab = await openTab();
  await signInAsOwner(tab.page, app);
  await tab.page.goto(consoleUrl(app, "/submissions?show=held"));
  await tab.check("held");
  await press(tab.page, "Not spam");
  await see(tab.page, "Nothing is held");
  assert.equal((await stored(app))[0].held, null);
});

Deno.test("a form pasted into the console works with only its action changed", async () => {
  await using app = await startWithForm();
  await using site = new Website();
  await using tab = await openTab();
  const { page } = tab;
  const { html, values } = SAMPLES.Formspree;
  await signInAsOwner(page, app);
  await page.goto(consoleUrl(app, "/pages"));
  await page.getByLabel("Title").fill("Ask");
  await page.getByText("Start from a form").click();
  await page.getByLabel("Your form's HTML").fill("<p>No form</p>");
  await press(page, "Create page");
  await see(page, "No named input");
  await tab.check("paste-refused", 422);
  await page.getByLabel("Your form's HTML").fill(html);
  await press(page, "Create page");
  await see(page, "_subject: it is not kept");
  await page.setViewportSize(PHONE);
  await tab.check("moved-in");

  await app.api.ok("PATCH", SITE, { origins: [site.url] });
  const { urls } = await app.api.ok("POST", `${SITE}/pages/ask/en/publish`);
  site.content = html.replace(/action="[^"]*"/, `action="${urls.main}"`);
  await page.goto(site.url);
  await send(page, { _replyto: "a", "Full name": "Visitor", message: "Hi" });
  await send(page, { email: values.email });
  await page.waitForURL(`${site.url}/thanks`);
  assert.deepEqual((await stored(app)).map((each) => each.values), [values]);
  tab.assertQuiet(422);
});
