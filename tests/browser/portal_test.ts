import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { Webhook } from "standardwebhooks";
import { startVendor } from "../../examples/portal/vendor.ts";
import { portalScene } from "../portal/support.ts";
import { ADMIN_KEY, TestApp } from "../support/app.ts";
import { eventually } from "../support/eventually.ts";
import { Receiver } from "../support/receiver.ts";
import { consoleUrl, signInAsOwner } from "./console.ts";
import { PHONE, useBrowser } from "./support.ts";

const openTab = useBrowser(["--test-third-party-cookie-phaseout"]);

const LOGO =
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><circle cx="4.5" cy="4.5" r="4" fill="#fc0"/></svg>`;

/** Another site than the service's, which is at 127.0.0.1. */
function website(body: string, type = "text/html") {
  const server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    () => new Response(body, { headers: { "content-type": type } }),
  );
  return {
    origin: `http://localhost:${server.addr.port}`,
    [Symbol.asyncDispose]: () => server.shutdown(),
  };
}

const heading = (page: Pick<Page, "getByRole">, name: string) =>
  page.getByRole("heading", { name, level: 1 }).waitFor();

Deno.test("a customer goes from the vendor's page to a verified delivery", async () => {
  await using app = await TestApp.start({ env: { POSTERN_NEW_ORGS_PRIVATE_NETWORKS: "true" } });
  await using receiver = new Receiver();
  const vendor = await startVendor(app.url, ADMIN_KEY, 0);
  await using _server = vendor.server;
  await using tab = await openTab();
  const { page } = tab;
  const sent: Promise<string>[] = [];
  page.on("request", (request) => {
    const address = request.url().split("#")[0];
    sent.push(
      request.allHeaders().then(({ referer, cookie }) => `${address} ${referer} ${cookie}`),
    );
  });
  await page.goto(vendor.origin);
  const token = (await page.locator("iframe").getAttribute("src"))!.split("#token=")[1]!;
  const portal = page.frameLocator("iframe");
  await portal.getByRole("link", { name: "Add webhook" }).waitFor();
  await portal.getByText("Example Billing").waitFor();
  const frame = page.frames()[1]!;
  assert.equal(
    await frame.evaluate(`document.cookie = "a=1; SameSite=None; Secure", document.cookie`),
    "",
  );

  await portal.getByRole("link", { name: "Add webhook" }).click();
  await portal.getByLabel("Endpoint URL").fill(receiver.url);
  await portal.getByRole("button", { name: "Add webhook" }).click();
  await portal.getByText("Check the marked fields").waitFor();
  await portal.getByLabel("invoice.paid").check();
  await tab.screenshot("portal-embedded-form");
  await portal.getByRole("button", { name: "Add webhook" }).dblclick();
  const secret = (await portal.locator("#flash pre").textContent())!;
  await page.getByRole("button", { name: "Pay an invoice" }).click({ noWaitAfter: true });
  const [delivery] = await receiver.waitFor(1);
  new Webhook(secret).verify(delivery!.text, Object.fromEntries(delivery!.headers));
  assert.match(delivery!.text, /"amount":4200/);
  await portal.locator(".delivery-row").getByText("Delivered").waitFor();
  await tab.screenshot("portal-embedded");
  assert.equal((await app.api.as(token).ok("GET", "/v1/webhooks")).data.length, 1);

  assert.match(frame.url(), /\/portal\/webhooks\/wh_\w+$/);
  await frame.evaluate("setTimeout(() => location.reload())");
  await portal.locator("#flash pre").waitFor({ state: "detached" });
  await portal.getByRole("button", { name: "Send test" }).click();
  await portal.getByText("The test was delivered").waitFor();

  for (const text of [...await Promise.all(sent), JSON.stringify(app.logs)]) {
    assert.ok(!text.includes(token.slice(-43)), text);
  }
  tab.assertQuiet(422);
});

Deno.test("only a listed origin can frame the portal, and each frame keeps its own customer", async () => {
  await using scene = await portalScene();
  const [acme, other] = [await scene.link(), await scene.link({}, "other")];
  await using site = website(
    `<iframe id="a" src="${acme.url}"></iframe><iframe id="b" src="${other.url}"></iframe>`,
  );
  await using tab = await openTab();
  const { page } = tab;
  for (const origins of [[], ["https://app.example.com"]]) {
    await scene.app.api.ok("PUT", "/v1/portal-settings", { origins });
    await page.goto(site.origin);
    await eventually(() =>
      page.frames().slice(1).every((frame) => frame.url().startsWith("chrome-error:"))
    );
    tab.assertQuiet(/frame-ancestors/);
  }
  await scene.app.api.ok("PUT", "/v1/portal-settings", { origins: [site.origin] });
  await page.goto(site.origin);
  const shows = (id: string, name: string) =>
    page.frameLocator(id).locator(".customer").getByText(name).waitFor();
  await shows("#a", "acme");
  await shows("#b", "other");
  await page.evaluate(`document.querySelector("#a").src = "${other.url}"`);
  await shows("#a", "other");
});

Deno.test("every page of the portal works in a tab, on a phone, until its link is ended", async () => {
  await using scene = await portalScene();
  const { app, receiver, customer } = scene;
  await using logo = website(LOGO, "image/svg+xml");
  await app.api.ok("PUT", "/v1/portal-settings", {
    name: "Sunny <b>",
    color: "#fc0",
    logo_url: `${logo.origin}/logo.svg`,
  });
  await using tab = await openTab({ viewport: PHONE });
  const { page } = tab;
  const press = (name: string) => page.getByRole("button", { name, exact: true }).first().click();
  const follow = (name: string) => page.getByRole("link", { name, exact: true }).first().click();
  await page.goto(`${app.url}/portal`);
  await page.getByText("opens only by its link").waitFor();

  await page.goto((await scene.link()).url);
  await page.getByRole("link", { name: "Add webhook" }).waitFor();
  assert.equal(page.url(), `${app.url}/portal`);
  await page.waitForFunction(`document.querySelector(".brand img").naturalWidth > 0`);
  await tab.check("portal-list");

  receiver.respond = () => 500;
  await customer.api.publish();
  await app.settle();
  await page.getByRole("link", { name: receiver.url }).click();
  await page.getByText("The line is blocked").waitFor();
  await tab.check("portal-webhook");
  receiver.respond = () => 200;
  await press("Retry now");
  await page.getByText("was delivered").waitFor();
  await press("Rotate secret");
  await page.getByRole("dialog").getByRole("button", { name: "Rotate secret" }).click();
  await page.locator("#flash pre").getByText("whsec_").waitFor();
  await page.getByLabel("Replay from").fill("2020-01-01");
  await press("Count events");
  await press("Replay 2 events");
  await page.getByText("is queued").waitFor();

  await follow("Events");
  await heading(page, "Events");
  await page.getByLabel("Event id or object id").fill(customer.event.id);
  await press("Filter");
  await heading(page, "card.created");
  await tab.check("portal-event");
  await page.goBack();
  await heading(page, "Events");
  assert.equal(await page.getByLabel("Event id or object id").inputValue(), "");
  await follow("Catalogue");
  await page.locator("summary").getByText("card.created", { exact: true }).click();
  await page.emulateMedia({ colorScheme: "dark" });
  await tab.check("portal-catalogue");

  await follow("Webhooks");
  await follow("Add webhook");
  await page.getByLabel("Endpoint URL").fill("https://example.com/half");
  await tab.check("portal-form");
  await app.api.ok("DELETE", "/v1/orgs/acme/portal-links");
  await press("Add webhook");
  await page.getByText("This link has expired or was ended").waitFor();
  assert.equal(await page.getByLabel("Endpoint URL").inputValue(), "https://example.com/half");
  await page.reload();
  await heading(page, "Link no longer valid");
  await tab.check("portal-ended", 401);
});

Deno.test("a superadmin sets the portal up, opens a customer's, and ends its links", async () => {
  await using scene = await portalScene();
  const { app } = scene;
  await using tab = await openTab();
  const { page } = tab;
  await signInAsOwner(page, app);
  await page.getByRole("link", { name: "Portal" }).click();
  await page.getByLabel("Name").fill("Vendor");
  await page.getByLabel("Colour").fill("purple");
  await page.getByRole("button", { name: "Save portal settings" }).click();
  await page.getByText("Check the marked fields").waitFor();
  await tab.check("portal-settings", 422);
  await page.getByLabel("Colour").fill("#6d28d9");
  await page.getByRole("button", { name: "Save portal settings" }).click();
  await page.getByText("Portal settings saved").waitFor();

  await page.goto(consoleUrl(app, "/settings/organisations"));
  await page.getByRole("link", { name: "Portal of acme" }).click();
  const opening = page.context().waitForEvent("page");
  await page.getByRole("button", { name: "Open portal" }).click();
  const portal = await opening;
  await portal.getByRole("link", { name: "Add webhook" }).waitFor();
  assert.equal(await portal.title(), "Webhooks · Vendor");

  await page.getByLabel("Read-only").check();
  await page.getByRole("button", { name: "Make link" }).click();
  await portal.goto((await page.locator("#flash pre").textContent())!);
  await portal.getByText("Read-only").waitFor();
  await page.setViewportSize(PHONE);
  await tab.check("portal-links");
  await page.getByRole("button", { name: "End all links" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "End all links" }).click();
  await page.getByText("portal links are ended").waitFor();
  await portal.reload();
  await heading(portal, "Link no longer valid");
});
