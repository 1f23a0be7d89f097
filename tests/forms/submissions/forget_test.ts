import assert from "node:assert/strict";
import { assertRefused } from "../../support/api.ts";
import type { TestApp } from "../../support/app.ts";
import { eventually } from "../../support/eventually.ts";
import { CONTACT, multipart, publishForm, startWithForm, submission } from "../../support/forms.ts";
import { CV_FIELDS, enableSite, heldAnswer, post, withWebhook } from "../delivery/support.ts";
import { addSite, idsOf } from "./support.ts";

const FORGET = "/v1/submissions/forget";
const EMAIL = { name: "email", label: "Email", type: "email" };

function forget(app: TestApp, email: string, dry_run?: boolean) {
  return app.api.ok("POST", FORGET, { email, dry_run });
}

Deno.test("an address is forgotten however it is written, across sites and held spam", async () => {
  await using app = await startWithForm();
  await publishForm(app, [EMAIL]);
  const shop = await addSite(app.api, "shop", [{ ...EMAIL, type: "text" }]);
  const sent = [
    await post(app, { email: "Me@BÜCHER.example" }),
    await post(app, { email: "me@xn--bcher-kva.example", _gotcha: "bot" }),
    await post(app, { email: "ME@bücher.example" }, shop),
  ];
  const other = await post(app, { email: "some@bücher.example" });
  const dry = await forget(app, " mE@XN--BCHER-KVA.example ", true);
  assert.deepEqual([idsOf(dry.receipts), dry.receipts[1].held], [sent, true]);
  assert.equal((await submission(app, sent[0]!)).erased, false);
  const key = await app.api.newKey({ role: "admin", scopes: ["site:infra"], sites: ["shop"] });
  const ofShop = await key.ok("POST", FORGET, { email: "me@bücher.example" });
  assert.deepEqual(idsOf(ofShop.receipts), sent.slice(2));
  assert.deepEqual(idsOf((await forget(app, "ME@Bücher.example")).receipts), sent.slice(0, 2));
  for (const id of sent.slice(0, 2)) assert.equal((await submission(app, id)).values, null);
  assert.equal((await submission(app, other)).erased, false);
  assert.deepEqual((await forget(app, "me@bücher.example")).receipts, []);
  assertRefused(await app.api.post(FORGET, { email: "me" }), 422);
  assertRefused(await app.api.post(FORGET, { email: "me@example.com", dryRun: true }), 422);
});

Deno.test("what others wrote about an address is listed and left alone", async () => {
  await using app = await startWithForm();
  await publishForm(app, [EMAIL, { ...EMAIL, name: "referee" }, CV_FIELDS[0]!]);
  const email = "me@bücher.example";
  const mentions = [
    await post(app, { email: CONTACT.email, referee: email }),
    await post(app, { referee: email }),
    await post(app, { name: email }),
    await post(app, { name: "Ask ME@xn--bcher-kva.example." }),
    await post(app, { name: `ติดต่อ${email}ครับ` }),
  ];
  await post(app, { email: `so${email}`, name: `${email}.org ${email}s not.${email}` });
  const result = await forget(app, email);
  assert.deepEqual([result.receipts, idsOf(result.mentions)], [[], mentions]);
  for (const id of mentions) assert.equal((await submission(app, id)).erased, false);
});

Deno.test("forgetting deletes the files", async () => {
  await using app = await startWithForm();
  await publishForm(app, [EMAIL, ...CV_FIELDS]);
  const receipt = await post(
    app,
    multipart({ email: CONTACT.email, cv: new File(["a"], "a.txt") }),
  );
  const { id } = (await submission(app, receipt)).attachments.cv[0];
  const holds = (folder: string): boolean =>
    [...Deno.readDirSync(folder)].some(({ name, isDirectory }) =>
      isDirectory ? holds(`${folder}/${name}`) : name.includes(id)
    );
  assert.ok(holds(app.folder));
  await forget(app, CONTACT.email);
  await eventually(() => !holds(app.folder));
});

Deno.test("the copies are those delivered or on their way, not those still waiting", async () => {
  await using setup = await withWebhook();
  const { app, receiver } = setup;
  const delivered = await post(app);
  await app.settle();
  const answer = heldAnswer();
  receiver.respond = () => answer.promise;
  const inFlight = await post(app);
  await receiver.waitFor(2);
  const copy = { site: "default", channel: "webhook", target: `${receiver.url}/` };
  assert.deepEqual((await forget(app, CONTACT.email)).destinations, [
    { ...copy, receipt: delivered, confirmed: true },
    { ...copy, receipt: inFlight, confirmed: false },
  ]);
  answer.resolve(200);
  await app.settle();

  const held = await post(app, { ...CONTACT, _gotcha: "bot" });
  await enableSite(app, false);
  await app.api.ok("POST", `/v1/sites/default/submissions/${held}/release`);
  const { receipts, destinations } = await forget(app, CONTACT.email);
  assert.deepEqual([idsOf(receipts), destinations], [[held], []]);
  await enableSite(app, true);
  await app.settle();
  assert.equal(receiver.requests.length, 2);
});
