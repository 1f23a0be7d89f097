import assert from "node:assert/strict";
import { post, withWebhook } from "../forms/delivery/support.ts";
import { CONTACT, submission } from "../support/forms.ts";
import { consoleUrl, signInAsOwner } from "./console.ts";
import { checkLooks, press, see } from "./console_forms_support.ts";
import { useBrowser } from "./support.ts";

const openTab = useBrowser();

Deno.test("an owner sends all again, searches, exports and forgets an address", async () => {
  await using setup = await withWebhook(() => 400);
  const { app, receiver } = setup;
  const own = await post(app, { ...CONTACT, message: "สวัสดี" });
  const other = await post(app, { ...CONTACT, email: "other@example.com", message: CONTACT.email });
  await post(app, { ...CONTACT, _gotcha: "bot" });
  await app.settle();
  await using tab = await openTab({ timezoneId: "Asia/Bangkok" });
  const { page } = tab;
  await signInAsOwner(page, app);

  await page.goto(consoleUrl(app, "/submissions?show=undelivered"));
  await checkLooks(tab, "submissions-undelivered");
  receiver.respond = () => 200;
  await press(page, "Send all again", { confirm: true });
  await see(page, "2 deliveries will be sent again.");
  await receiver.waitFor(4);
  await app.settle();

  await page.goto(consoleUrl(app, "/submissions"));
  await page.getByRole("searchbox").fill("สวัสดี");
  await page.getByRole("button", { name: "Search" }).click();
  await page.waitForURL(/q=/);
  assert.deepEqual(await page.locator(".receipt a.mono").allTextContents(), [own]);

  await page.getByRole("link", { name: "Export" }).click();
  await page.getByRole("heading", { name: "Export submissions" }).waitFor();
  await checkLooks(tab, "export");
  const download = async () => {
    const downloading = page.waitForEvent("download");
    await page.getByRole("button", { name: "Download" }).click();
    return await Deno.readTextFile(await (await downloading).path());
  };
  assert.match(await download(), /,"สวัสดี"/);
  await page.getByLabel("Format").selectOption("jsonl");
  await page.getByLabel("Form", { exact: true }).selectOption("contact/main");
  // An hour ago in Bangkok, which read as UTC would lie ahead.
  await page.getByLabel("From").fill(
    new Date(app.clock.now() + 6 * 3_600_000).toISOString().slice(0, 16),
  );
  const lines = (await download()).trim().split("\n");
  assert.deepEqual(lines.map((line) => JSON.parse(line).id), [own, other]);

  await page.goto(consoleUrl(app, "/submissions/forget"));
  await page.getByLabel("Email address").fill("Visitor@Example.com");
  await press(page, "Find");
  await see(page, "2 submissions from this address");
  await see(page, "Mentioned by others");
  await checkLooks(tab, "forget");
  assert.equal((await submission(app, own)).erased, false);
  await press(page, "Erase all", { confirm: true });
  await see(page, "2 submissions erased");
  await see(page, "Copies elsewhere");
  assert.equal((await submission(app, own)).erased, true);
  assert.equal((await submission(app, other)).erased, false);
});
