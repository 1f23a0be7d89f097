import assert from "node:assert/strict";
import type { Locator, Page } from "playwright-core";
import { DAY, HOUR, isoTime, MINUTE } from "../../src/platform/clock.ts";
import { cardEvent } from "../support/api.ts";
import { TestApp } from "../support/app.ts";
import { Receiver } from "../support/receiver.ts";
import { consoleUrl, OWNER, signInAsOwner } from "./console.ts";
import { checkEveryLook } from "./every_look.ts";
import { useBrowser } from "./support.ts";

const openTab = useBrowser();

const press = (within: Page | Locator, name: string) =>
  within.getByRole("button", { name, exact: true }).first().click();
const follow = (within: Page | Locator, name: string) =>
  within.getByRole("link", { name, exact: true }).first().click();
const sees = (within: Page | Locator, text: string | RegExp) =>
  within.getByText(text).first().waitFor();

async function addWebhook(app: TestApp, { url }: Receiver, settings = {}) {
  const { id } = await app.api.ok("POST", "/v1/webhooks", { url, events: ["card.*"], ...settings });
  return { api: `/v1/webhooks/${id}`, address: consoleUrl(app, `/webhooks/${id}`) };
}

Deno.test("a save of a webhook changes only what was meant", async (t) => {
  await using app = await TestApp.start();
  await using receiver = new Receiver();
  await using tab = await openTab();
  const { page } = tab;
  const awkward = ["Sales, EU", 'say "hi"', "two\nlines", "<b>ขาย</b>"];
  const { api, address } = await addWebhook(app, receiver, {
    events: ["comment.created", "card.updated", "announcement.*"],
    description: "First\r\nsecond",
    max_per_second: 0.001,
    headers: { "X-Key": "a: b" },
    filter: { collections: awkward, tags: awkward },
    access: { data_profile: "a,\r\nb", collections: awkward },
  });
  const read = () => app.api.ok("GET", api);
  await signInAsOwner(page, app);

  await t.step("with no change, nothing changes", async () => {
    const before = await read();
    await page.goto(`${address}/edit`);
    await checkEveryLook(tab, "webhook-edit-awkward");
    await press(page, "Save webhook");
    await sees(page, "Saved.");
    assert.deepEqual(await read(), before);
  });

  await t.step("a half-typed rate is refused, and shown as it was typed", async () => {
    await page.goto(`${address}/edit`);
    const rate = page.getByLabel("Most requests a second");
    await rate.fill("2e");
    await press(page, "Save webhook");
    await rate.and(page.locator("[aria-invalid=true]")).waitFor();
    assert.equal(await rate.inputValue(), "2e");
    assert.equal((await read()).max_per_second, 0.001);
    tab.assertQuiet(422);
  });

  await t.step("a second tab does not undo the first", async () => {
    const other = await page.context().newPage();
    await Promise.all([page, other].map((each) => each.goto(`${address}/edit`)));
    await other.getByLabel("Payload").selectOption("thin");
    await press(other, "Save webhook");
    await sees(other, "Saved.");
    await other.close();
    await page.getByLabel("Description").fill("Mine");
    await press(page, "Save webhook");
    await sees(page, "someone else saved");
    await tab.check("webhook-edit-stale", 412);
    await press(page, "Save webhook");
    await sees(page, "Saved.");
    assert.partialDeepStrictEqual(await read(), {
      payload: "thin",
      description: "Mine",
      access: { collections: awkward },
    });
  });
});

Deno.test("a stopped webhook promises nothing, and counts only its own events", async () => {
  await using app = await TestApp.start();
  await using receiver = new Receiver(() => 410);
  await using tab = await openTab();
  const { page } = tab;
  const { api, address } = await addWebhook(app, receiver, { events: ["card.created"] });
  for (const type of ["card.created", "card.archived", "card.created"]) {
    await app.api.publish({ type });
  }
  await app.settle();
  await signInAsOwner(page, app);
  await sees(page, "2 events waiting.");
  await page.goto(`${address}/edit`);
  await sees(page, "Waiting events go to a new URL once you resume it.");
  await page.goto(address);
  await sees(page.locator("details.row"), "On hold");
  assert.doesNotMatch(await page.getByRole("main").innerText(), /Will retry|Next attempt/);

  await page.getByLabel("Replay from").fill("2020-13");
  await press(page, "Count events");
  await page.locator("[name=since][aria-invalid=true]").waitFor();
  await tab.check("replay-refused", 422);
  await page.getByLabel("Replay from").fill("2020-01-01");
  await page.getByLabel("Until").fill("2020-01-01");
  await press(page, "Count events");
  await sees(page, "There is nothing to replay");
  await page.getByLabel("Until").fill("");
  await press(page, "Count events");
  await sees(page, "nothing goes out until you resume it");
  await checkEveryLook(tab, "replay-counted");
  await press(page, "Replay 1 event");
  await sees(page, "The replay of 1 event begins when you resume");
  await sees(page, "Replay on hold");
  await checkEveryLook(tab, "webhook-disabled");
  await press(page, "Cancel replay");
  await sees(page, "The replay is cancelled.");
  assert.equal((await app.api.ok("GET", api)).replay, null);

  await app.api.ok("POST", `${api}/rotate-secret`, { overlap_hours: 1 });
  const overlap = async () => (await app.api.ok("GET", api)).previous_secret_expires_at;
  assert.equal(await overlap(), isoTime(app.clock.now() + HOUR));
  const note = page.getByText(/^Also signs until .* but not X-KB-Signature/);
  await note.waitFor();
  await app.advance(HOUR);
  await note.waitFor({ state: "detached" });
  assert.equal(await overlap(), null);
});

Deno.test("a parallel webhook says that it is failing, and then that it is probing", async () => {
  await using app = await TestApp.start();
  await using receiver = new Receiver(() => 503);
  await using tab = await openTab();
  const { page } = tab;
  const { address } = await addWebhook(app, receiver, { order: "none" });
  await app.api.publish();
  await app.settle();
  await signInAsOwner(page, app);
  await page.goto(address);
  await sees(page, "Deliveries are failing");
  await sees(page, "holds back no others");
  await app.api.ok("POST", "/v1/events/batch", { events: Array(5).fill(cardEvent()) });
  await sees(page, "The receiver seems to be down");
  await sees(page, "6 events waiting");
  await tab.check("webhook-probing");
});

Deno.test("given-up events are on the overview, and sending them again shows how it went", async () => {
  await using app = await TestApp.start();
  await using receiver = new Receiver(() => 400);
  await using tab = await openTab();
  const { page } = tab;
  await addWebhook(app, receiver, { skip_after: 1, description: "CRM" });
  for (let count = 0; count < 3; count++) await app.api.publish();
  await app.settle();
  await signInAsOwner(page, app);
  await sees(page, "3 events given up: CRM");
  await follow(page, "See failed deliveries");
  await page.waitForLoadState();
  await checkEveryLook(tab, "webhook-given-up");
  await press(page, "Send all again");
  await sees(page, "not all arrived. 3 events given up.");
  assert.equal(receiver.requests.length, 6);

  const row = page.locator("details.row").first();
  await row.locator("summary").click();
  const action = new URL((await row.locator("form").getAttribute("action"))!, app.url);
  action.searchParams.delete("once");
  await row.getByRole("button", { name: "Redeliver" }).dblclick();
  await sees(page, "Event #3 failed: HTTP 400.");
  // As from a second tab that still shows the same button.
  const again = await page.request.post(action.href, {
    form: {},
    headers: { origin: app.url },
  });
  assert.equal(again.status(), 200);
  await app.settle();
  assert.equal(receiver.requests.length, 7);

  receiver.respond = () => 200;
  await sees(row, "3 attempts");
  await press(row, "Redeliver");
  await sees(page, "Event #3 was delivered: HTTP 200.");
  await sees(page, "2 events given up");
  await press(page, "Send all again");
  await sees(page, "No given-up event is left.");
  await sees(page, "No failed deliveries");
  assert.equal(receiver.requests.length, 10);
});

Deno.test("a webhook's page tells of given-up events until they have been sent again", async () => {
  await using app = await TestApp.start();
  await using receiver = new Receiver(() => 400);
  await using tab = await openTab();
  const { page } = tab;
  const { api, address } = await addWebhook(app, receiver, { skip_after: 1 });
  for (let count = 0; count < 3; count++) await app.api.publish();
  await app.settle();
  receiver.respond = () => 503;
  await app.api.ok("POST", `${api}/redeliver-failed`, {});
  await app.settle();
  await signInAsOwner(page, app);
  await page.goto(address);
  await sees(page, "Given-up events are being sent again");
  await sees(page, "2 events given up");
  await sees(page, "3 events waiting");
  await checkEveryLook(tab, "webhook-sending-again");

  receiver.respond = () => 200;
  await app.advance(MINUTE);
  await sees(page, "Nothing waiting");
  assert.equal(await page.getByText(/given.up/i).count(), 0);
});

Deno.test("a delivery's page says that it has stopped updating only while it has", async () => {
  await using app = await TestApp.start();
  await using receiver = new Receiver();
  await using tab = await openTab();
  const { page } = tab;
  const { api, address } = await addWebhook(app, receiver);
  await app.api.publish();
  await app.settle();
  const { data: [{ id }] } = await app.api.ok("GET", `${api}/deliveries`);
  await signInAsOwner(page, app);
  await page.goto(`${address}/deliveries/${id}`);
  const warning = page.getByText("This page has stopped updating");
  await page.context().setOffline(true);
  await warning.waitFor();
  const unchanged = page.waitForResponse((response) => response.status() === 204);
  await page.context().setOffline(false);
  await unchanged;
  await warning.waitFor({ state: "hidden", timeout: 10_000 });
  tab.assertQuiet("ERR_INTERNET_DISCONNECTED");
});

Deno.test("the overview shows events that expired undelivered, for 30 days", async () => {
  await using app = await TestApp.start();
  await using receiver = new Receiver();
  await using tab = await openTab();
  const { page } = tab;
  const { api } = await addWebhook(app, receiver, { description: "CRM" });
  await app.api.ok("PATCH", api, { status: "paused" });
  await app.api.publish();
  await signInAsOwner(page, app);
  const overviewAfter = async (time: number) => {
    await app.advance(time);
    await app.advance(2 * HOUR);
    await app.settle();
    await page.goto(consoleUrl(app));
    if (page.url().includes("sign-in")) await signInAgain(page);
    return await page.getByRole("main").innerText();
  };
  assert.match(await overviewAfter(30 * DAY + MINUTE), /Up to 1 event expired undelivered: CRM/);
  await app.api.ok("POST", `${api}/resume`);
  assert.match(await overviewAfter(DAY), /Up to 1 event expired undelivered: CRM/);
  await checkEveryLook(tab, "overview-missed");
  assert.doesNotMatch(await overviewAfter(30 * DAY), /expired undelivered/);
});

async function signInAgain(page: Page) {
  await page.getByLabel("Email").fill(OWNER.email);
  await page.getByLabel("Password").fill(OWNER.password);
  await press(page, "Sign in");
  await page.getByRole("heading", { name: "Overview" }).waitFor();
}

Deno.test("an event is followed from its object's id to each request and answer", async () => {
  await using app = await TestApp.start();
  await using healthy = new Receiver();
  await using failing = new Receiver(() => new Response("<b>No</b>", { status: 500 }));
  await using tab = await openTab({ timezoneId: "UTC", locale: "en-GB" });
  const { page } = tab;
  await addWebhook(app, healthy, { description: "Search" });
  await addWebhook(app, healthy, { description: "Chat", events: ["comment.*"] });
  const batched = await addWebhook(app, failing, { description: "CRM", batch_size: 10 });
  const { data: [first, second] } = await app.api.ok("POST", "/v1/events/batch", {
    events: [1001, 1002].map((id) =>
      cardEvent({ object: { type: "card", id }, created_at: "2001-02-03T04:05:06Z" })
    ),
  });
  await app.settle();
  await app.api.ok("PATCH", batched.api, { url: `${failing.url}/moved` });
  await app.settle();
  await signInAsOwner(page, app);
  const search = async (id: string) => {
    await page.goto(consoleUrl(app, "/events"));
    await page.getByLabel("Event id or object id").fill(id);
    await Promise.all([page.waitForEvent("load"), press(page, "Filter")]);
  };

  await search(` ${first.id} `);
  assert.equal(page.url(), consoleUrl(app, `/events/${first.id}`));
  await search(`evt_${"0".repeat(32)}`);
  await sees(page, "No events match");
  await search("1002");
  assert.match(await page.locator("tbody tr").innerText(), new RegExp(second.id));
  assert.equal(await page.locator("tbody time").getAttribute("datetime"), isoTime(app.clock.now()));
  await checkEveryLook(tab, "feed-searched");

  await follow(page, "card.created");
  for (const name of [/Search Delivered/, /Chat Not sent/, /CRM Will retry/]) {
    await page.getByRole("row", { name }).waitFor();
  }
  await checkEveryLook(tab, "event-followed");
  await follow(page.getByRole("row", { name: /CRM/ }), "See delivery");
  await page.getByRole("row", { name: /#1 .*card 1001/ }).waitFor();
  await page.getByRole("row", { name: /#2 .*card 1002/ }).waitFor();
  const attempt = (number: number) =>
    page.locator("section", { has: page.getByRole("heading", { name: `Attempt ${number}` }) });
  for (const [index, { path, headers }] of failing.requests.entries()) {
    const text = await attempt(index + 1).innerText();
    assert.ok(text.includes(`POST ${failing.url}${path}\n`), text);
    assert.ok(text.includes(headers.get("webhook-signature")!) && text.includes("<b>No</b>"), text);
  }
  assert.equal(await attempt(2).locator("pre").nth(1).innerText(), failing.requests[1]!.text);
  await checkEveryLook(tab, "delivery");

  failing.respond = () => 200;
  await press(page, "Redeliver");
  await sees(page, "Batch #1–2 was delivered: HTTP 200.");
  await sees(attempt(3), "redelivery");
});

Deno.test("an owner defines a type, edits it in two tabs and publishes a trial event", async () => {
  await using app = await TestApp.start();
  await using receiver = new Receiver();
  await using tab = await openTab();
  const { page } = tab;
  const field = (name: string, within = page) => within.getByLabel(name, { exact: true });
  const marked = (name: string) => field(name).and(page.locator("[aria-invalid=true]")).waitFor();
  const saved = async () =>
    (await app.api.ok("GET", "/v1/webhooks/catalog")).data.find((
      { origin }: { origin: string },
    ) => origin === "own");
  const total = '"total": {"type": "number", "description": "a, \\"b\\"\\r\\n"}';
  const edit = consoleUrl(app, "/events/catalogue/order.paid/edit");
  await signInAsOwner(page, app);

  await page.goto(consoleUrl(app, "/events/catalogue"));
  await follow(page, "Add event type");
  await field("Name").fill("order.paid");
  await field("Description").fill("An order was paid.");
  await field("Schema").fill('{"properties": ');
  await press(page, "Add type");
  await marked("Schema");
  await checkEveryLook(tab, "type-refused", 422);
  await field("Schema").fill(`{"properties": {${total}}, "required": ["total"]}`);
  await press(page, "Add type");
  await sees(page, "order.paid is added.");
  await tab.check("type-added");
  const before = await saved();

  await follow(page, "Add event type");
  await field("Name").fill("order.paid");
  await field("Description").fill("Another");
  await press(page, "Add type");
  await marked("Name");
  await page.goto(edit);
  await press(page, "Save type");
  await sees(page, "order.paid is saved.");
  assert.deepEqual(await saved(), before);

  await page.goto(edit);
  await app.api.ok("PUT", "/v1/webhooks/catalog/order.paid", { description: "Theirs" });
  await field("Schema").fill('{"required": ["total", "note"]}');
  await field("Example").fill("");
  await press(page, "Save type");
  await sees(page, "someone else saved");
  await press(page, "Save type");
  await sees(page, "can break a publisher");
  await field("Schema").fill(`{"properties": {${total}, "note": {}}, "required": ["total"]}`);
  await press(page, "Save type");
  await sees(page, "order.paid is saved.");
  const { description, schema } = await saved();
  assert.deepEqual([description, Object.keys(schema.properties)], ["Theirs", ["total", "note"]]);

  await addWebhook(app, receiver, { events: ["order.*"] });
  await follow(page.locator('[id="order.paid"]'), "Publish a trial event");
  await field("Data").fill('{"total": "much"}');
  await press(page, "Publish event");
  await marked("Data");
  await sees(page, "data.total: ");
  await checkEveryLook(tab, "trial-refused", 409, 412, 422);
  await field("Data").fill('{"total": 1.10}');
  await press(page, "Publish event");
  await page.getByRole("row", { name: /Delivered/ }).waitFor();
  assert.equal(receiver.requests.length, 1);
  assert.match(receiver.requests[0]!.text, /"total":1\.10/);
});
