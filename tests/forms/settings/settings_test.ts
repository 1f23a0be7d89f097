import assert from "node:assert/strict";
import { fill } from "../../../src/forms/settings/template.ts";
import { assertRefused } from "../../support/api.ts";
import { TestApp } from "../../support/app.ts";
import {
  CONTACT,
  FORM_PATH,
  FORM_SECRET,
  saveSettings,
  SITE,
  startWithForm,
  submission,
  SUBMISSIONS,
  submit,
} from "../../support/forms.ts";

const SETTINGS = `${SITE}/form-settings`;
const MAIN = { page: "contact", section: "main" };
const email = (name: string, more = {}) => ({
  channel: "email",
  address: `${name}@example.com`,
  ...more,
});
const HOOK = { channel: "webhook", url: "https://Hooks.test:443/in?a=1#top", secret: FORM_SECRET };

Deno.test("settings start closed, and of saves under one tag only one is taken", async () => {
  await using app = await TestApp.start();
  const { body, headers } = await app.api.get(SETTINGS);
  assert.deepEqual(body, { accepting: false, retention_days: 30, destinations: [], forms: [] });
  const api = app.api.with({ "if-match": headers.get("etag")! });
  const replies = await Promise.all(
    [1, 2, 3, 365].map((days) => api.put(SETTINGS, { retention_days: days })),
  );
  assert.deepEqual(replies.map(({ status }) => status).sort(), [200, 412, 412, 412]);
  const saved = replies.find(({ status }) => status === 200)!;
  assert.deepEqual(await app.api.ok("GET", SETTINGS), saved.body);
  await app.api.with({ "if-match": `W/${saved.headers.get("etag")}` }).ok("PUT", SETTINGS, {});
});

Deno.test("a closed or disabled site says so and stores nothing", async () => {
  await using app = await startWithForm();
  for (const [accepting, enabled] of [[false, true], [true, false]]) {
    await saveSettings(app, { accepting });
    await app.api.ok("PATCH", SITE, { enabled });
    assertRefused(await submit(app, CONTACT), 403, "forms.not_accepting");
    const { text } = await app.api.get(FORM_PATH);
    assert.match(text, /postern-closed/);
    assert.doesNotMatch(text, /<form/);
  }
  assert.deepEqual((await app.api.ok("GET", SUBMISSIONS)).data, []);
});

Deno.test("settings that could not work are refused with the place at fault", async () => {
  await using app = await TestApp.start();
  const one = (destination: object) => ({ destinations: [destination] });
  const acknowledging = (more: object) => ({
    forms: [{ ...MAIN, acknowledgement: { field: "email", ...more } }],
  });
  const cases: [object, string][] = [
    ...[0, 366, 1.5].map((days): [object, string] => [{ retention_days: days }, "retention_days"]),
    [{ destinations: [..."abcdef"].map((name) => email(name)) }, "destinations"],
    [one(email("a@example.com, b")), "destinations.0.address"],
    [one(email("a", { id: "dst_unknown" })), "destinations.0.id"],
    [one(email("a", { subject: "{{nmae}}" })), "destinations.0.subject"],
    [one(email("a", { template: "{{name.length}}" })), "destinations.0.template"],
    [one({ ...HOOK, secret: "" }), "destinations.0.secret"],
    [one({ ...HOOK, secret: "x".repeat(15) }), "destinations.0.secret"],
    [one({ ...HOOK, secret: "x".repeat(257) }), "destinations.0.secret"],
    [one({ ...HOOK, url: "https://user:word@hooks.test/" }), "destinations.0.url"],
    [{ forms: [{ ...MAIN, section: "none" }] }, "forms.0.section"],
    [{ forms: [MAIN, MAIN] }, "forms.1.section"],
    [acknowledging({ field: "name" }), "forms.0.acknowledgement.field"],
    [
      acknowledging({ locales: { th: { subject: "{{x}}" } } }),
      "forms.0.acknowledgement.locales.th.subject",
    ],
  ];
  for (const [settings, path] of cases) {
    const { body } = await app.api.put(SETTINGS, settings);
    assert.deepEqual(Object.keys(body.error?.fields ?? {}), [path]);
  }
});

Deno.test("saving the same settings, or what was read, keeps ids and the hidden secret", async () => {
  await using app = await TestApp.start();
  const given = {
    destinations: [email("Team", { subject: "{{ name }}" }), HOOK],
    forms: [{ ...MAIN, destinations: [email("team")], acknowledgement: { field: "email" } }],
  };
  const first = await saveSettings(app, given);
  assert.equal(first.destinations[1].has_secret, true);
  assert.ok(!JSON.stringify(first).includes(FORM_SECRET));
  assert.notEqual(first.destinations[0].id, first.forms[0].destinations[0].id);
  assert.deepEqual(await saveSettings(app, given), first);
  assert.deepEqual(await saveSettings(app, first), first);
  const blank = await saveSettings(app, { destinations: [{ ...HOOK, secret: " " }] });
  assert.deepEqual(blank.destinations, [first.destinations[1]]);
});

Deno.test("a form's own destinations replace the site's, and submissions are kept with none", async () => {
  await using app = await startWithForm({
    destinations: [email("site"), email("paused", { enabled: false })],
  });
  const cases: [object[] | null | undefined, string[]][] = [
    [undefined, ["site@example.com"]],
    [null, ["site@example.com"]],
    [[email("own")], ["own@example.com"]],
    [[], []],
  ];
  for (const [index, [destinations, targets]] of cases.entries()) {
    await saveSettings(app, { forms: [{ ...MAIN, destinations }] });
    const sent = { ...CONTACT, _key: `${index}`, _to: "stranger@example.com" };
    const { deliveries, values } = await submission(app, (await submit(app, sent)).body.receipt);
    assert.deepEqual(deliveries.map(({ target }: { target: string }) => target), targets);
    assert.deepEqual(values, CONTACT);
  }
});

Deno.test("an entry outlives unpublishing, but cannot be changed meanwhile", async () => {
  const [th, de] = [{ subject: "{{name}}" }, { subject: "Danke" }];
  const entry = (locales: object) => ({ ...MAIN, acknowledgement: { field: "email", locales } });
  await using app = await startWithForm({ forms: [entry({ th, de })] });
  await app.api.ok("DELETE", `${SITE}/pages/contact/en/publish`);
  await saveSettings(app, await app.api.ok("GET", SETTINGS));
  await saveSettings(app, { forms: [entry({ de, th })] });
  assertRefused(await app.api.put(SETTINGS, { forms: [entry({ th })] }), 422);
});

Deno.test("settings that are too large to store are refused, and the saved ones stay", async () => {
  await using app = await TestApp.start();
  const destinations = [..."abcde"].map((name) => email(name, { template: "ก".repeat(10_000) }));
  const saved = await saveSettings(app, { destinations });
  assertRefused(await app.api.put(SETTINGS, { forms: [{ ...MAIN, destinations }] }), 413);
  assert.deepEqual(await app.api.ok("GET", SETTINGS), saved);
});

Deno.test("a template replaces each name once, and reads nothing in a value", () => {
  const values: Record<string, string> = { a: "{{b}} $& $1", b: "B" };
  assert.equal(fill("{{a}}, {{ b }}, {b}", (name) => values[name]!), "{{b}} $& $1, B, {b}");
});
