import assert from "node:assert/strict";
import { DAY, HOUR } from "../../src/platform/clock.ts";
import { openEndpoint, type Webhook as StoredWebhook } from "../../src/webhooks/webhook.ts";
import { webhookKey } from "../../src/webhooks/keys.ts";
import { BASE, Client, OWNER } from "../console/client.ts";
import { filesOnDisk } from "../forms/attachments/helpers.ts";
import { post, stateOf } from "../forms/delivery/support.ts";
import { FORM_PATH, multipart, submission, SUBMISSIONS, submit } from "../support/forms.ts";
import { smtpServer } from "../support/smtp_server.ts";
import { assertBatchGoesOn, assertRetryGoesOn } from "./format_one_webhooks.ts";
import { formatOne, PUBLIC_URL, startAt } from "./support.ts";

const { store, time, key, webhook, events, receipts, answers, batched, owedAlert } = formatOne();

Deno.test("a store of format 1 gives the answers that it gave when it was written", async () => {
  await using app = await startAt(time, store, { env: PUBLIC_URL });
  for (const [path, answer] of Object.entries(answers)) {
    assert.partialDeepStrictEqual(await app.api.ok("GET", path), answer, path);
  }
  const { attachments } = await submission(app, receipts.undelivered);
  const file = `${SUBMISSIONS}/${receipts.undelivered}/attachments/${attachments.cv[0].id}`;
  assert.equal((await app.api.get(file)).text, "The file of an undelivered visitor");
  assert.match((await app.api.get("/v1/webhooks/catalog")).text, /An order was paid/);
  assert.match((await app.api.with({ accept: "text/html" }).get(FORM_PATH)).text, /name="cv"/);
  assert.match((await app.api.get("/metrics")).text, /^postern_undelivered_submissions 1$/m);
});

Deno.test("its keys and idempotency keys still count, and its numbering goes on", async () => {
  await using app = await startAt(time, store);
  const headers = { "idempotency-key": "kept" };
  assert.equal((await app.api.as(key).with(headers).publish()).id, events.delivered);
  const name = "a waiting visitor";
  const again = multipart({ name, cv: new File([`The file of ${name}`], "cv.txt") });
  assert.equal((await submit(app, again, { headers })).body.receipt, receipts.pending);
  assert.notEqual(await post(app, { name }), receipts.pending);
  assert.equal((await app.api.newOrg()).id, 3);
});

Deno.test("its account signs in, and the console shows its records", async () => {
  await using app = await startAt(time, store);
  assert.equal(app.service.setupLink, null);
  const owner = new Client(app);
  assert.equal((await owner.signIn()).status, 303);
  for (
    const [path, shown] of Object.entries({
      "": "undelivered",
      "/settings/accounts": OWNER,
      "/settings/keys": "Expiring key",
      "/settings/organisations": "Second organisation",
      "/settings/connections": "team@example.com",
      "/events": "order.paid",
      "/pages": "Contact",
      [`/webhooks/${webhook.id}`]: "Stored webhook",
      [`/submissions/${receipts.undelivered}`]: "an undelivered visitor",
    })
  ) {
    const { status, text } = await owner.get(BASE + path);
    assert.deepEqual([path, status, text.includes(shown)], [path, 200, true]);
  }
});

Deno.test("its waiting deliveries, notices and deletions are carried out", async () => {
  await using smtp = await smtpServer();
  await using app = await startAt(time, store, { env: smtp.env });
  await assertRetryGoesOn(app);
  assert.deepEqual(await stateOf(app, receipts.pending), ["delivered", "SMTP 250"]);
  assert.match(smtp.mails[0].text, /a waiting visitor/);

  assert.equal(filesOnDisk(app).length, 4);
  await app.advance(HOUR);
  await app.service.purgeTick();
  assert.equal(filesOnDisk(app).length, 2);
  await app.advance(3 * DAY);
  assert.match((await app.api.get("/v1/webhook-events")).text, /api_key\.expiring/);
  await app.advance(400 * DAY);
  await app.service.purgeTick();
  const left = ["event", "chunk", "delivery", "streak"].map((kind) => app.keys(kind));
  assert.deepEqual([...filesOnDisk(app), ...(await Promise.all(left)).flat()], []);
});

Deno.test("its headers unseal, its batch keeps its id, and the replay goes on", async () => {
  await using app = await startAt(time, store);
  const stored = await app.storage.store.value<StoredWebhook>(webhookKey(1, batched.id));
  assert.deepEqual(openEndpoint(app.storage.sealer, stored!).headers, [[
    "X-Team",
    "a stored header",
  ]]);
  await assertBatchGoesOn(app);
});

Deno.test("its held submission can be released, and only its untold alerts are sent", async () => {
  await using smtp = await smtpServer();
  await using app = await startAt(time, store, { env: smtp.env });
  await app.api.ok("POST", `${SUBMISSIONS}/${receipts.held}/release`);
  await app.settle();
  assert.deepEqual(await stateOf(app, receipts.held), ["delivered", "SMTP 250"]);

  const alerts = async () => {
    smtp.mails.length = 0;
    await app.service.alertTick();
    return smtp.mails.map(({ text }) => text).join();
  };
  const first = await alerts();
  assert.match(first, /2 deliveries ended undelivered/);
  assert.doesNotMatch(first, /paused/);
  await app.advance(HOUR);
  const later = await alerts();
  assert.deepEqual([later.includes(owedAlert), later.includes(batched.id)], [true, false]);
});

Deno.test("after the upgrade, a new submission is listed before the earlier ones of that day", async () => {
  await using app = await startAt(time + 2 * HOUR, store);
  const receipt = await post(app, { name: "a later visitor" });
  assert.equal((await app.api.ok("GET", SUBMISSIONS)).data[0].id, receipt);
});

Deno.test("its failed attempts are entered in the index by time", async () => {
  await using app = await startAt(time, store);
  const { data } = await app.api.ok("GET", `/v1/webhooks/${webhook.id}/deliveries?status=retrying`);
  const indexed = (await app.keys("delivery_attempt", 1, webhook.id))
    .filter((key) => String(key.at(-1)).includes(data[0].id.slice("dlv_".length)));
  assert.ok(indexed.length > 0);
  assert.equal(indexed.length, data[0].attempts.length);
});
