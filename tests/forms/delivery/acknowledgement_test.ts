import assert from "node:assert/strict";
import { DAY, MINUTE } from "../../../src/platform/clock.ts";
import type { TestApp } from "../../support/app.ts";
import { FORM_PATH, publishForm, saveSettings, submission } from "../../support/forms.ts";
import { post, reaches, resend, stateOf, withMail } from "./support.ts";

const FIELDS = [{ name: "email", label: "Email", type: "email" }];
const CONSENT = { consent: { label: "Write to me", required: false } };
const AGREED = { email: "visitor@example.com", _consent: true };

function acknowledge(app: TestApp, more: object = {}) {
  const acknowledgement = { enabled: true, field: "email", subject: "Thanks", ...more };
  return saveSettings(app, { forms: [{ page: "contact", section: "main", acknowledgement }] });
}

async function withAcknowledgement() {
  const setup = await withMail({});
  await publishForm(setup.app, FIELDS, CONSENT);
  await acknowledge(setup.app);
  return setup;
}

Deno.test("a visitor is acknowledged only when the form has a consent box and it was ticked", async () => {
  await using setup = await withAcknowledgement();
  const { app, smtp } = setup;
  await reaches(app, await post(app, AGREED), "delivered", "SMTP 250");
  assert.deepEqual([smtp.mails[0].recipients, smtp.mails[0].subject], [[AGREED.email], "Thanks"]);

  const without = [await post(app, { email: AGREED.email }), await post(app, { _consent: true })];
  await publishForm(app, FIELDS);
  without.push(await post(app, AGREED));
  for (const receipt of without) assert.deepEqual((await submission(app, receipt)).deliveries, []);
});

Deno.test("an acknowledgement has the text of the page's locale", async () => {
  await using setup = await withAcknowledgement();
  const { app, smtp } = setup;
  await publishForm(app, FIELDS, CONSENT, "th");
  await acknowledge(app, { locales: { th: { subject: "ขอบคุณ", template: "ถึง {{email}}" } } });
  await post(app, AGREED, { path: `${FORM_PATH}?locale=th` });
  const [mail] = await smtp.waitFor(1);
  assert.deepEqual([mail.subject, mail.text.trim()], ["ขอบคุณ", "ถึง visitor@example.com"]);
});

Deno.test("one inbox gets three acknowledgements a day, however it is spelt or asked for", async () => {
  await using setup = await withAcknowledgement();
  const { app, smtp } = setup;
  const names = ["visitor", "Visitor", "visitor+a", "visitor+b", "VISITOR"];
  const receipts = await Promise.all(
    names.map((name) => post(app, { ...AGREED, email: `${name}@example.com` })),
  );
  await app.settle();
  const states = await Promise.all(receipts.map((receipt) => stateOf(app, receipt)));
  const held = receipts.filter((_, index) => states[index]!.join() === "undelivered,daily limit");
  assert.deepEqual([smtp.mails.length, held.length], [3, 2]);

  assert.equal((await resend(app, held[0]!)).body.detail, "daily limit");
  await reaches(
    app,
    await post(app, { ...AGREED, email: "b@example.com" }),
    "delivered",
    "SMTP 250",
  );
  await app.advance(DAY);
  await resend(app, held[0]!);
  await reaches(app, held[0]!, "delivered", "SMTP 250");
  assert.equal(smtp.mails.length, 5);
});

Deno.test("switching an acknowledgement off ends those that were waiting", async () => {
  await using setup = await withAcknowledgement();
  const { app, smtp } = setup;
  smtp.refuseWith = 451;
  const receipt = await post(app, AGREED);
  await reaches(app, receipt, "retrying", "SMTP 451");
  smtp.refuseWith = null;
  await acknowledge(app, { enabled: false });
  await acknowledge(app);
  await app.advance(MINUTE);
  assert.deepEqual(await stateOf(app, receipt), ["undelivered", "acknowledgement off"]);
  assert.deepEqual(smtp.mails, []);
});
