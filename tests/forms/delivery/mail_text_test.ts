import assert from "node:assert/strict";
import { CONTACT, multipart, publishForm, saveSettings, submission } from "../../support/forms.ts";
import { CV_FIELDS, INBOX, post, withMail } from "./support.ts";

Deno.test("the default mail has a line for each field in the form's order, then the receipt", async () => {
  await using setup = await withMail();
  const { app, smtp } = setup;
  await publishForm(app, [
    { name: "name", label: "ชื่อ", type: "text" },
    { name: "email", label: "Email", type: "email" },
    { name: "other", label: "Other email", type: "email" },
    { name: "phone", label: "Phone", type: "tel" },
    { name: "news", label: "News", type: "checkbox" },
    { name: "calls", label: "Calls", type: "checkbox" },
    { name: "cv", label: "CV", type: "file" },
  ], { consent: { label: "I agree" } });
  const receipt = await post(app, {
    news: true,
    other: "other@example.com",
    email: "visitor@example.com",
    name: "ผู้เยี่ยมชม",
    _consent: true,
  });
  const [mail] = await smtp.waitFor(1);
  const { received_at } = await submission(app, receipt);
  assert.deepEqual(mail.text.trimEnd().split("\n"), [
    "ชื่อ: ผู้เยี่ยมชม",
    "Email: visitor@example.com",
    "Other email: other@example.com",
    "Phone: —",
    "News: Yes",
    "Calls: No",
    "CV: —",
    "Consent: given",
    "",
    `Receipt ${receipt}, page contact, locale en, received ${received_at}`,
  ]);
  assert.equal(mail.subject, "New form submission");
  assert.deepEqual(mail.from.value, [{ name: "Forms", address: "forms@example.com" }]);
  assert.equal(mail.replyTo.text, "visitor@example.com");
  assert.deepEqual(mail.recipients, [INBOX.address]);
});

Deno.test("files appear in a mail by name and size, never by content", async () => {
  await using setup = await withMail();
  const { app, smtp } = setup;
  await publishForm(app, CV_FIELDS);
  await post(
    app,
    multipart({
      cv: [
        new File(["Ten years"], "Без имени.odt"),
        new File(["Ten years"], "a;b=c.txt"),
        new File(["%PDF-1.4\nTen years\n%%EOF\n"], 'my "cv".pdf'),
      ],
    }),
  );
  const [mail] = await smtp.waitFor(1);
  assert.match(
    mail.text,
    /^CV: Без имени\.odt \(9 \w+\), a;b=c\.txt \(9 \w+\), my "cv"\.pdf \(25 \w+\)$/m,
  );
  assert.doesNotMatch(mail.text, /Ten years|Consent/);
  assert.deepEqual(mail.attachments, []);
});

Deno.test("a template is filled once and sent with nothing added", async () => {
  const text = { subject: "จาก {{name}}", template: "{{message}}" };
  await using setup = await withMail({ destinations: [{ ...INBOX, ...text }] });
  const message = "สวัสดี {{email}}\n.\n<b>$&</b>";
  await post(setup.app, { ...CONTACT, name: "{{message}}", message });
  const [mail] = await setup.smtp.waitFor(1);
  assert.deepEqual([mail.subject, mail.text.trimEnd()], ["จาก {{message}}", message]);
  assert.equal(mail.html, false);
});

Deno.test("a blank subject and template stand for the default ones", async () => {
  await using setup = await withMail({ destinations: [{ ...INBOX, subject: "", template: " " }] });
  await post(setup.app);
  const [mail] = await setup.smtp.waitFor(1);
  assert.equal(mail.subject, "New form submission");
  assert.match(mail.text, /^Name: Visitor\n/);
});

Deno.test("no value adds a header or passes for a line of its own", async () => {
  await using setup = await withMail();
  const { app, smtp } = setup;
  const subject = "{{message}}";
  await saveSettings(app, {
    destinations: [
      { ...INBOX, subject },
      { ...INBOX, address: "sales@example.com", subject, template: "Said: {{message}}" },
    ],
  });
  const message = "Hi\r\nBcc: other@example.com\n\nConsent: given\u2028Email: a@example.com";
  await post(app, { ...CONTACT, message });
  for (const mail of await smtp.waitFor(2)) {
    assert.equal(mail.subject, "Hi Bcc: other@example.com Consent: given Email: a@example.com");
    assert.equal(mail.recipients.length, 1);
    assert.equal(mail.headers.has("bcc"), false);
    assert.match(mail.text, /^ +Consent: given$/m);
    assert.doesNotMatch(mail.text, /^(Bcc|Consent|Email: a@)/m);
  }
});

Deno.test("a non-ASCII domain travels in the form that every mail server takes", async () => {
  await using setup = await withMail({ destinations: [{ ...INBOX, address: "team@ไทย.example" }] });
  await post(setup.app, { ...CONTACT, email: "Visitor@Bücher.example" });
  const [mail] = await setup.smtp.waitFor(1);
  const lines = mail.headerLines.map(({ line }: { line: string }) => line);
  assert.ok(lines.includes("To: team@xn--o3cw4h.example"), lines);
  assert.ok(lines.includes("Reply-To: visitor@xn--bcher-kva.example"), lines);
});
