import assert from "node:assert/strict";
import { assertRefused } from "../support/api.ts";
import {
  FORM_PATH,
  FORM_SECRET,
  multipart,
  publishForm,
  startWithForm,
  submission,
  SUBMISSIONS,
  submit,
} from "../support/forms.ts";
import { Receiver } from "../support/receiver.ts";

Deno.test("a submission with a file reaches a webhook, downloads whole, and is gone once erased", async () => {
  await using receiver = new Receiver();
  await using app = await startWithForm({
    destinations: [{ channel: "webhook", url: receiver.url, secret: FORM_SECRET }],
  });
  await publishForm(app, [{ name: "name", label: "Name", type: "text" }, {
    name: "cv",
    label: "CV",
    type: "file",
  }]);
  assert.match((await app.api.get(FORM_PATH)).text, /<input[^>]+name="cv"/);

  const reply = await submit(
    app,
    multipart({ name: "สมุด", cv: new File(["Ten years"], 'my "cv" é.txt') }),
  );
  assert.equal(reply.status, 201, reply.text);
  const { receipt } = reply.body;
  const { body } = (await receiver.waitFor(1))[0]!;
  assert.deepEqual([body.receipt, body.values], [receipt, { name: "สมุด" }]);
  assert.equal(body.attachments.cv[0].name, 'my "cv" é.txt');
  await app.settle();
  assert.equal((await submission(app, receipt)).deliveries[0].status, "delivered");

  const download = `${SUBMISSIONS}/${receipt}/attachments/${body.attachments.cv[0].id}`;
  assert.equal((await app.api.get(download)).text, "Ten years");
  await app.api.ok("DELETE", `${SUBMISSIONS}/${receipt}/values`);
  assertRefused(await app.api.get(download), 404);
  assert.equal((await submission(app, receipt)).values, null);
  await app.service.purgeTick();
  assert.deepEqual([...Deno.readDirSync(`${app.folder}/files`)], []);
});
