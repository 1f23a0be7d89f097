// Makes the README's pictures of the console, from a throwaway server.
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import type { Page } from "../src/platform/http/paging.ts";
import type { NewWebhookView } from "../src/webhooks/managing/schemas.ts";
import type { DeliveryView } from "../src/webhooks/tracing/schemas.ts";
import { apiOf } from "./support/api.ts";
import { findChromium } from "./support/chromium.ts";
import { startMailbox } from "./support/mailbox.ts";
import { startReceiver } from "./support/receiver.ts";
import { ServerProcess } from "./support/server.ts";
import { until } from "./support/until.ts";

const SITE = "/v1/sites/default";
const TYPES = ["card.created", "card.updated", "card.published", "card.updated", "card.archived"];
const MESSAGES = {
  "Fjord guesthouse": "Do you ship to Norway?",
  "Hill Street school": "Are the bowls safe in a dishwasher?",
  "Harbour hotel": "Could you send the invoice for our last order again?",
  "Corner café":
    "We would like 40 of the blue mugs for our café. Is there a trade price, and could they arrive by May?",
};

await using mailbox = await startMailbox();
await using server = await ServerProcess.start({
  env: { SMTP_URL: mailbox.url, MAIL_FROM: "Website <forms@example.com>" },
});
const api = apiOf(server);
let requests = 0;
await using indexer = startReceiver(() => ++requests === TYPES.length - 1 ? 503 : 200);
await using helpdesk = startReceiver(() => 200);

await api("PATCH", "/v1/orgs/1", { name: "Pottery" });
await api("PATCH", SITE, { name: "Shop" });
await api("PUT", `${SITE}/form-settings`, {
  accepting: true,
  destinations: [
    { channel: "email", address: "orders@example.com" },
    { channel: "webhook", url: `${helpdesk.url}/tickets`, secret: crypto.randomUUID() },
  ],
});
for (const [name, message] of Object.entries(MESSAGES)) {
  const response = await fetch(`${server.url}/v1/interactions/default/contact/main`, {
    method: "POST",
    headers: { accept: "application/json" },
    body: new URLSearchParams({ name, email: "hello@example.com", message }),
  });
  assert.equal(response.status, 201, await response.text());
}

const webhook = await api<NewWebhookView>("POST", "/v1/webhooks", {
  url: `${indexer.url}/hooks/postern`,
  description: "Search index",
  events: ["card.*"],
});
for (const type of TYPES) {
  const card = { id: "card_1", title: "Shipping times" };
  await api("POST", "/v1/events", { type, object: { type: "card", id: card.id }, data: { card } });
}
await until("every delivery", async () => {
  const { data } = await api<Page<DeliveryView>>("GET", `/v1/webhooks/${webhook.id}/deliveries`);
  return data.filter(({ status }) => status === "delivered").length === TYPES.length;
});

await using browser = await chromium.launch({ executablePath: findChromium() });
const page = await browser.newPage({ viewport: { width: 1200, height: 560 }, locale: "en-GB" });
await page.goto(server.consoleLink);
await page.getByLabel("Email").fill("owner@example.com");
await page.getByLabel("Password").fill(crypto.randomUUID());
await page.getByRole("button", { name: "Create account" }).click();
await page.getByRole("heading", { name: "Overview" }).waitFor();

const pictures = [
  { name: "webhook", address: `/webhooks/${webhook.id}`, shows: "Delivered" },
  { name: "submissions", address: "/submissions", shows: "Corner café" },
];
for (const { name, address, shows } of pictures) {
  await page.goto(`${server.url}/admin/1/default${address}`);
  await page.getByText(shows, { exact: true }).locator("visible=true").first().waitFor();
  const path = fileURLToPath(new URL(`../docs/images/${name}.png`, import.meta.url));
  await page.screenshot({ path });
  console.log(path);
}
