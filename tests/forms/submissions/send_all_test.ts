import assert from "node:assert/strict";
import { HOUR } from "../../../src/platform/clock.ts";
import type { TestApp } from "../../support/app.ts";
import { CONTACT, saveSettings, startWithForm, SUBMISSIONS } from "../../support/forms.ts";
import { smtpServer } from "../../support/smtp_server.ts";
import { erase, hook, INBOX, post, reaches, stateOf, withWebhook } from "../delivery/support.ts";
import { postMany } from "./support.ts";

const sendAll = (app: TestApp) => app.api.ok("POST", `${SUBMISSIONS}/retry-undelivered`);

Deno.test("once mail is set up, one call sends what was undelivered and is still kept", async () => {
  await using smtp = await smtpServer();
  await using app = await startWithForm({ destinations: [INBOX] });
  const [kept, erased] = [await post(app), await post(app)];
  await app.settle();
  for (let n = 0; n < 4; n++) await app.advance(HOUR);
  assert.deepEqual(await stateOf(app, kept), ["undelivered", "mail not set up"]);
  await erase(app, erased);
  await app.restart({ env: smtp.env });
  assert.deepEqual(await sendAll(app), { requeued: 1, skipped: 0 });
  assert.ok((await smtp.waitFor(1))[0].text.includes(kept));
  await app.settle();
  assert.deepEqual(await sendAll(app), { requeued: 0, skipped: 0 });
});

Deno.test("what a pause ended is skipped until its destination is on again", async () => {
  await using setup = await withWebhook(() => 503);
  const { app, receiver } = setup;
  const receipt = await post(app);
  await app.settle();
  assert.deepEqual(await sendAll(app), { requeued: 0, skipped: 0 });
  await saveSettings(app, { destinations: [hook(receiver, { enabled: false })] });
  assert.deepEqual(await sendAll(app), { requeued: 0, skipped: 1 });
  await saveSettings(app, { destinations: [hook(receiver, { enabled: true })] });
  receiver.respond = () => 200;
  assert.deepEqual(await sendAll(app), { requeued: 1, skipped: 0 });
  await reaches(app, receipt, "delivered", "HTTP 200");
});

Deno.test("calls that race queue each delivery once", async () => {
  await using setup = await withWebhook(() => 400);
  const { app, receiver } = setup;
  const receipts = await postMany(app, 60, CONTACT);
  await receiver.waitFor(60);
  await app.settle();
  receiver.respond = () => 200;
  const tallies = await Promise.all([sendAll(app), sendAll(app), sendAll(app)]);
  assert.equal(tallies.reduce((sum, { requeued }) => sum + requeued, 0), 60);
  await receiver.waitFor(120);
  await app.settle();
  assert.deepEqual(receiver.bodies.slice(60).map(({ receipt }) => receipt).sort(), receipts);
  assert.deepEqual((await app.api.ok("GET", `${SUBMISSIONS}?show=undelivered`)).data, []);
});
