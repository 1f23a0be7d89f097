import assert from "node:assert/strict";
import { KIB, MIB } from "../../src/platform/bytes.ts";
import { MINUTE } from "../../src/platform/clock.ts";
import { eventually } from "../support/eventually.ts";
import {
  CONTACT,
  FORM_PATH,
  publishForm,
  saveSettings,
  startWithForm,
  submit,
} from "../support/forms.ts";
import { useBrowser } from "./support.ts";
import {
  assertReceived,
  control,
  fill,
  notice,
  scriptTag,
  send,
  sendButton,
  stored,
  testBothWays,
  textFile,
  Website,
} from "./visitor.ts";

const openTab = useBrowser();

Deno.test("an upload from another origin shows its progress, and the form is busy meanwhile", async () => {
  await using app = await startWithForm();
  await publishForm(app, [{ name: "cv", label: "CV", type: "file" }]);
  await using site = new Website();
  site.content = scriptTag(app.url);
  await using tab = await openTab();
  const { page } = tab;
  await page.goto(site.url);
  await control(page, "cv").setInputFiles(textFile("cv.txt", 2 * MIB));
  const network = await page.context().newCDPSession(page);
  const limitUpload = (uploadThroughput: number) =>
    network.send("Network.emulateNetworkConditions", {
      offline: false,
      latency: 0,
      downloadThroughput: -1,
      uploadThroughput,
    });
  await network.send("Network.enable");
  await limitUpload(40 * KIB);
  await send(page);
  await page.getByRole("button", { name: /Uploading… [1-9]\d?%/, disabled: true }).waitFor();
  assert.ok(Number(await page.getByRole("progressbar").getAttribute("value")) > 0);
  assert.equal(await page.locator("form").getAttribute("aria-busy"), "true");
  await tab.check("uploading");
  await limitUpload(100 * MIB);
  assert.equal((await assertReceived(page, app, {})).attachments.cv[0].size, 2 * MIB);
});

Deno.test("a post whose answer was lost is repeated by itself and stored once", async () => {
  await using app = await startWithForm();
  await using tab = await openTab();
  const { page } = tab;
  await page.goto(app.url + FORM_PATH);
  await page.route("**/main?*", async (route) => {
    await route.fetch();
    // Past the window in which a post without a key would be recognised too.
    app.clock.advance(11 * MINUTE);
    await route.abort("connectionreset");
  }, { times: 1 });
  const answer = page.waitForResponse("**/main?*");
  await send(page, CONTACT);
  assert.equal((await answer).status(), 200);
  await assertReceived(page, app);
  tab.assertQuiet("ERR_CONNECTION_RESET");
});

Deno.test("when every answer is lost the visitor is told, and sending again stores nothing more", async () => {
  await using app = await startWithForm();
  await using site = new Website(app);
  site.content = scriptTag("/forms");
  site.aroundPost = async (forward) => {
    await (await forward()).bytes();
    return new Response("<h1>Bad gateway</h1>", { status: 502 });
  };
  await using tab = await openTab();
  const { page } = tab;
  await page.clock.install();
  await page.goto(site.url);
  await send(page, CONTACT);
  await eventually(async () => {
    await page.clock.fastForward(MINUTE);
    return await page.getByRole("alert").isVisible();
  });
  assert.match(await notice(page), /could not confirm/);
  await tab.check("no-answer", 502);
  site.aroundPost = (forward) => forward();
  await send(page);
  await assertReceived(page, app);
});

testBothWays("a double click stores one submission", async (javaScriptEnabled) => {
  await using app = await startWithForm();
  await using site = new Website(app);
  await using tab = await openTab({ javaScriptEnabled });
  const { page } = tab;
  await page.goto(`${site.url}/forms${FORM_PATH}`);
  await fill(page, CONTACT);
  const [first, clicked] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  let posts = 0;
  site.aroundPost = async (forward) => {
    posts++;
    const response = await forward();
    first.resolve();
    await clicked.promise;
    return response;
  };
  const { x, y } = (await sendButton(page).boundingBox())!;
  await page.mouse.click(x + 20, y + 20);
  await first.promise;
  await page.mouse.click(x + 20, y + 20).finally(clicked.resolve);
  await assertReceived(page, app);
  assert.equal(posts, javaScriptEnabled ? 1 : 2);
});

testBothWays("Back, edit and send again keeps both versions", async (javaScriptEnabled) => {
  await using app = await startWithForm();
  await using site = new Website();
  const fields = Object.keys(CONTACT).map((name) => ({ name, label: name, type: "text" }));
  await publishForm(app, fields, { redirect: `${site.url}/thanks` });
  await using tab = await openTab({ javaScriptEnabled });
  const { page } = tab;
  await page.goto(app.url + FORM_PATH);
  await send(page, CONTACT);
  await page.waitForURL(`${site.url}/thanks`);
  await page.goBack();
  await send(page, { message: "Edited" });
  await page.waitForURL(`${site.url}/thanks`);
  const versions = (await stored(app)).map(({ values }) => values)
    .sort((a, b) => a.message.localeCompare(b.message));
  assert.deepEqual(versions, [{ ...CONTACT, message: "Edited" }, CONTACT]);
});

testBothWays("an edit under a key that was used already is not lost", async (javaScriptEnabled) => {
  await using app = await startWithForm();
  await using tab = await openTab({ javaScriptEnabled });
  const { page } = tab;
  await page.goto(app.url + FORM_PATH);
  await submit(app, { ...CONTACT, _key: await control(page, "_key").inputValue() });
  await send(page, { ...CONTACT, message: "Edited" });
  if (!javaScriptEnabled) {
    assert.match(await notice(page), /Send it again to add this version/);
    await tab.check("changed", 409);
    await send(page);
  }
  await page.getByRole("status").waitFor();
  assert.deepEqual((await stored(app)).map(({ values }) => values.message).sort(), [
    "Edited",
    "Hello",
  ]);
  tab.assertQuiet(409);
});

testBothWays("after too many submissions the form waits, filled in", async (javaScriptEnabled) => {
  await using app = await startWithForm();
  for (let n = 0; n < 10; n++) await submit(app, { ...CONTACT, message: `Number ${n}` });
  await using tab = await openTab({ javaScriptEnabled });
  await tab.page.goto(app.url + FORM_PATH);
  await send(tab.page, CONTACT);
  assert.match(await notice(tab.page), /wait a few minutes/);
  await tab.check("too-many", 429);
  assert.equal((await stored(app)).length, 10);
  app.clock.advance(10 * MINUTE);
  await send(tab.page);
  await tab.page.getByRole("status").waitFor();
  assert.deepEqual((await stored(app))[0].values, CONTACT);
});

testBothWays(
  "a form that stops accepting says so and stores nothing",
  async (javaScriptEnabled) => {
    await using app = await startWithForm();
    await using tab = await openTab({ javaScriptEnabled });
    const { page } = tab;
    await page.goto(app.url + FORM_PATH);
    await saveSettings(app, { accepting: false });
    await send(page, CONTACT);
    assert.match(await notice(page), /not accepting/);
    assert.equal(await control(page, "message").inputValue(), CONTACT.message);
    await tab.check("closed-meanwhile", 403);
    await page.goto(app.url + FORM_PATH);
    assert.match(await page.locator("main").innerText(), /not accepting/);
    assert.equal(await page.locator("form").count(), 0);
    await tab.check("closed");
    assert.deepEqual(await stored(app), []);
  },
);
