import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import type { Locator, Page } from "playwright-core";
import { TestApp } from "../support/app.ts";
import { eventually } from "../support/eventually.ts";
import { type Received, Receiver } from "../support/receiver.ts";
import { scratchFolder, ServiceProcess } from "../support/service_process.ts";
import { consoleUrl, createAccount, OWNER, signInAsOwner } from "./console.ts";
import { checkEveryLook } from "./every_look.ts";
import { useBrowser } from "./support.ts";

const openTab = useBrowser();
const HTML = `<h1>No such hook</h1><img src=x onerror="document.title='ran'">`;

const button = (within: Page | Locator, name: string) =>
  within.getByRole("button", { name, exact: true });
const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true });
const sees = (within: Page | Locator, text: string | RegExp) =>
  within.getByText(text).first().waitFor();
const row = (page: Page, sequence: number) =>
  page.locator("details.row").filter({ has: page.getByText(`#${sequence}`, { exact: true }) });
const shownSecret = (page: Page) => page.getByText(/^whsec_/).innerText();
const sequences = ({ bodies }: Receiver) => bodies.map(({ sequence }) => sequence);

async function answer(page: Page, name: string, choice = name) {
  await page.waitForLoadState();
  await button(page.getByRole("main"), name).click();
  await button(page.getByRole("dialog"), choice).click();
}

function assertSignedWith(secret: string, { headers, text }: Received) {
  const signature = createHmac("sha256", secret).update(text).digest("hex");
  assert.equal(headers.get("x-kb-signature"), `sha256=${signature}`);
}

async function addWebhook(app: TestApp, { url }: Receiver, description = "Search index") {
  const { id, secret } = await app.api.ok("POST", "/v1/webhooks", {
    url,
    description,
    events: ["card.*"],
  });
  const read = () => app.api.ok("GET", `/v1/webhooks/${id}`);
  return { id, secret, read, address: consoleUrl(app, `/webhooks/${id}`) };
}

Deno.test("from the first start, an owner adds a webhook, mends its URL and sees the backlog drain", async () => {
  using folder = scratchFolder();
  await using receiver = new Receiver(({ path, body }) =>
    path === "/mended" || body.test ? 200 : new Response(HTML, { status: 404 })
  );
  await using service = new ServiceProcess(folder.path, { POSTERN_ALLOW_NETWORKS: "127.0.0.0/8" });
  const { api } = await service.ready();
  await using tab = await openTab();
  const { page } = tab;
  const setupLink = await eventually(() => /\S+\/admin\/join\S+/.exec(service.output)?.[0]);
  await createAccount(page, setupLink, OWNER.email);

  await link(page, "Add outgoing webhook").click();
  await page.getByLabel("Endpoint URL").fill(`${receiver.url}/typo`);
  await page.getByLabel("card.created").check();
  await button(page, "Add webhook").click();
  const secret = await shownSecret(page);
  await checkEveryLook(tab, "webhook-empty");

  await button(page, "Send test").click();
  await sees(page, "The test was delivered: HTTP 200.");
  assertSignedWith(secret, receiver.requests[0]!);
  assert.equal(await shownSecret(page), secret, "a test must not take an uncopied secret away");
  await page.reload();
  assert.ok(!(await page.content()).includes(secret));

  for (let count = 0; count < 3; count++) await api.publish();
  await sees(page, "The line is blocked");
  await sees(page, "3 events");
  await row(page, 1).locator("summary").click();
  await sees(row(page, 1), "Check the URL's path");
  assert.equal(await row(page, 1).locator("pre").first().innerText(), HTML);
  assert.equal(await row(page, 1).locator("img, h1").count(), 0);
  await checkEveryLook(tab, "webhook-blocked");

  // Held back until the page has loaded, so that only its own refresh can show the rest.
  const loaded = Promise.withResolvers<number>();
  const respond = receiver.respond;
  receiver.respond = (request) => request.path === "/mended" ? loaded.promise : respond(request);
  await link(page, "Edit").click();
  await page.getByLabel("Endpoint URL").fill(`${receiver.url}/mended`);
  await tab.check("webhook-edit");
  await button(page, "Save webhook").click();
  await sees(page, "3 events");
  loaded.resolve(200);
  await sees(page, "Nothing waiting");
  await sees(row(page, 3), "Delivered");
  assert.equal(await page.getByText("The line is blocked").count(), 0);
  const mended = receiver.requests.filter(({ path }) => path === "/mended");
  assert.deepEqual(mended.map(({ body }) => body.sequence), [1, 2, 3]);
});

Deno.test("each button on a webhook's page does what it says", async (t) => {
  await using app = await TestApp.start();
  await using receiver = new Receiver(() => 500);
  await using tab = await openTab();
  const { page } = tab;
  const webhook = await addWebhook(app, receiver);
  await app.api.publish();
  await app.api.publish();
  await app.settle();
  await signInAsOwner(page, app);
  await link(page, "Open webhook").click();
  await page.waitForURL(webhook.address);

  await t.step("Retry now tries the blocking event", async () => {
    await button(page, "Retry now").click();
    await sees(row(page, 1), "2 attempts");
    assert.deepEqual(sequences(receiver), [1, 1]);
  });

  await t.step("Skip asks first, then lets the next event through", async () => {
    receiver.respond = () => 200;
    await answer(page, "Skip", "Cancel");
    await app.settle();
    assert.notEqual((await webhook.read()).blocking_delivery_id, null);
    await answer(page, "Skip");
    await sees(row(page, 1), "Skipped");
    assert.equal((await receiver.waitFor(3))[2]!.body.sequence, 2);
  });

  await t.step("Pause holds events until Resume", async () => {
    await button(page, "Pause").click();
    await sees(page, "It was paused by hand.");
    await app.api.publish();
    await app.settle();
    assert.equal(receiver.requests.length, 3);
    await tab.check("webhook-paused");
    await button(page, "Resume").click();
    assert.equal((await receiver.waitFor(4))[3]!.body.sequence, 3);
  });

  await t.step("Redeliver sends a skipped event, and its row stays open", async () => {
    await row(page, 1).locator("summary").click();
    await button(row(page, 1), "Redeliver").click();
    await sees(row(page, 1), "Attempt 3, redelivery");
    assert.deepEqual(sequences(receiver), [1, 1, 2, 3, 1]);
  });

  await t.step("after Rotate secret, only the new secret signs an example", async () => {
    await page.getByLabel("The old secret").selectOption("0");
    await answer(page, "Rotate secret");
    const secret = await shownSecret(page);
    assert.notEqual(secret, webhook.secret);
    await page.getByLabel("Event type").selectOption("card.archived");
    await button(page, "Send example").click();
    const example = (await receiver.waitFor(6))[5]!;
    assert.equal(example.body.type, "card.archived");
    assertSignedWith(secret, example);
    assert.equal(example.headers.get("webhook-signature")!.split(" ").length, 1);
    await sees(page, "The test was delivered");
  });

  await t.step("Disable is offered until it is disabled", async () => {
    await button(page, "Disable").click();
    await sees(page, "It was disabled by hand.");
    assert.equal((await webhook.read()).status, "disabled");
    assert.equal(await button(page, "Disable").count(), 0);
  });

  await t.step("the page says so while it cannot refresh itself", async () => {
    const warning = page.getByText("This page has stopped updating");
    await page.route(webhook.address, (route) => route.abort());
    await warning.waitFor();
    await page.unroute(webhook.address);
    await warning.waitFor({ state: "hidden" });
    tab.assertQuiet("ERR_FAILED");
  });

  await t.step("Delete asks first", async () => {
    await answer(page, "Delete webhook", "Cancel");
    await webhook.read();
    await answer(page, "Delete webhook");
    await sees(page, "No webhooks yet");
    assert.deepEqual((await app.api.ok("GET", "/v1/webhooks")).data, []);
  });
});

Deno.test("a refused webhook keeps what was typed, and can be mended and paused by keyboard", async () => {
  await using app = await TestApp.start();
  await using receiver = new Receiver();
  await using tab = await openTab();
  const { page, page: { keyboard } } = tab;
  const isFocused = async (target: Locator) => await target.and(page.locator(":focus")).count() > 0;
  const tabTo = async (target: Locator) => {
    await target.waitFor();
    for (let presses = 0; !await isFocused(target); presses++) {
      assert.ok(presses < 40, `Tab does not reach ${target}`);
      await keyboard.press("Tab");
    }
  };
  await signInAsOwner(page, app);
  await page.goto(consoleUrl(app, "/webhooks/new"));
  await keyboard.press("Tab");
  assert.ok(await isFocused(link(page, "Skip to the content")), "the first Tab is the skip link");
  await tab.check("webhook-new");
  await page.getByLabel("Endpoint URL").fill("not an address");
  await page.getByLabel("Description").fill(`"Orders" <b>`);
  await page.getByLabel("card.*").check();
  await page.getByLabel("Payload").selectOption("thin");
  await page.getByText("Narrow by").click();
  await page.getByLabel("any of these tags").fill("news\n  sale");
  await button(page, "Add webhook").click();
  await eventually(() => isFocused(page.getByRole("alert")));
  assert.equal(await page.getByLabel("Endpoint URL").inputValue(), "not an address");
  assert.equal(await page.getByLabel("Endpoint URL").getAttribute("aria-invalid"), "true");
  await checkEveryLook(tab, "webhook-refused", 422);

  await tabTo(page.getByLabel("Endpoint URL"));
  await keyboard.insertText(receiver.url);
  await keyboard.press("Enter");
  await tabTo(button(page, "Pause"));
  await keyboard.press("Enter");
  await tabTo(button(page, "Resume"));
  const { data: [saved, ...others] } = await app.api.ok("GET", "/v1/webhooks");
  assert.deepEqual(
    [saved.description, saved.events, saved.payload, saved.filter.tags, saved.status, others],
    [`"Orders" <b>`, ["card.*"], "thin", ["news", "sale"], "paused", []],
  );
});

Deno.test("the overview puts the worst first and counts by day, and a plan without webhooks says so", async () => {
  await using app = await TestApp.start();
  await using healthy = new Receiver();
  await using failing = new Receiver(() => 503);
  await using gone = new Receiver(() => 410);
  await using tab = await openTab();
  const { page } = tab;
  await addWebhook(app, healthy);
  await addWebhook(app, failing, "Billing");
  await addWebhook(app, gone, "Old CRM");
  await addWebhook(app, failing, "Warehouse");
  await app.api.publish();
  await app.api.publish();
  await app.settle();
  await signInAsOwner(page, app);
  const titles = await page.getByLabel("Needs attention").locator("strong").allInnerTexts();
  assert.equal(titles[0], "Disabled: Old CRM");
  assert.deepEqual(titles.slice(1, 3).sort(), ["Failing: Billing", "Failing: Warehouse"]);
  assert.match(titles[3]!, /Mail is not set up/);
  await page.getByRole("img", { name: /^Webhook deliveries by day: (0, ){29}2$/ }).waitFor();
  await sees(page, "3 failed attempts");
  await checkEveryLook(tab, "overview-full");
  await link(page, "Connections").click();
  await sees(page, "No submissions yet");
  await checkEveryLook(tab, "webhooks-full");

  await app.api.ok("PATCH", "/v1/orgs/1", { plan: { webhooks: false } });
  await page.reload();
  await sees(page, "plan does not include webhooks");
  assert.equal(await link(page, "Add outgoing webhook").count(), 0);
  assert.equal((await page.goto(consoleUrl(app, "/webhooks/new")))!.status(), 403);
  await sees(page.getByRole("main"), /plan/);
  await tab.check("webhooks-not-in-plan", 403);
});
