import assert from "node:assert/strict";
import { DAY, HOUR, MINUTE } from "../../../src/platform/clock.ts";
import type { FileStore } from "../../../src/platform/files/file_store.ts";
import { assertRefused } from "../../support/api.ts";
import { eventually } from "../../support/eventually.ts";
import {
  multipart,
  publishForm,
  saveSettings,
  submission,
  SUBMISSIONS,
  submit,
} from "../../support/forms.ts";
import { CV_FIELDS, enableSite, erase, post, resend, withWebhook } from "./support.ts";

const application = () => multipart({ _key: "key-1", cv: new File(["Ten years"], "cv.txt") });

/** A submission with a file and a failing delivery, kept for a day, on a file store with hooks. */
async function withApplication() {
  const hooks = { afterGet: async () => {}, beforeDelete: async () => {} };
  const wrapFiles = (files: FileStore): FileStore => ({
    put: (id, bytes) => files.put(id, bytes),
    get: (id) => files.get(id).finally(hooks.afterGet),
    delete: (id) => hooks.beforeDelete().then(() => files.delete(id)),
  });
  const setup = await withWebhook(() => 503, { wrapFiles });
  const { app } = setup;
  await publishForm(app, CV_FIELDS);
  await saveSettings(app, { retention_days: 1 });
  const receipt = await post(app, application());
  await app.settle();
  const { attachments } = await submission(app, receipt);
  const download = () =>
    app.api.get(`${SUBMISSIONS}/${receipt}/attachments/${attachments.cv[0].id}`);
  const fileCount = () => [...Deno.readDirSync(`${app.folder}/files`)].length;
  const assertGone = async () => {
    const { erased, values, labels, attachments, deliveries } = await submission(app, receipt);
    assert.deepEqual([erased, values, labels, attachments], [true, null, null, null]);
    const [{ status, target, detail }] = deliveries;
    assert.deepEqual([status, target, detail], ["undelivered", null, null]);
    assertRefused(await download(), 404);
  };
  return { ...setup, hooks, receipt, download, fileCount, assertGone };
}

Deno.test("an erasure leaves only the receipt, which still answers a repeat", async () => {
  await using setup = await withApplication();
  const { app, receiver, receipt } = setup;
  assert.equal((await app.keys("chunk", "submission")).length, 1);
  assert.equal((await app.api.delete(`${SUBMISSIONS}/${receipt}/values`)).status, 204);
  await setup.assertGone();
  await erase(app, receipt);
  await eventually(() => setup.fileCount() === 0);
  const repeat = await submit(app, application());
  assert.deepEqual([repeat.status, repeat.body.receipt], [200, receipt]);
  await app.advance(HOUR);
  assert.equal(receiver.requests.length, 1);
  for (const prefix of ["chunk", "form_due", "submission_expiry", "undelivered"]) {
    assert.deepEqual(await app.keys(prefix), [], prefix);
  }
});

Deno.test("from the expiry set on intake nothing is read, downloaded or sent, purged or not", async () => {
  await using setup = await withApplication();
  const { app, receiver, receipt } = setup;
  await saveSettings(app, { retention_days: 365 });
  app.clock.set(app.clock.now() + DAY - 1);
  await app.service.purgeTick();
  assert.equal((await setup.download()).text, "Ten years");
  await app.advance(1);
  await setup.assertGone();
  await resend(app, receipt);
  await app.settle();
  assert.deepEqual([receiver.requests.length, setup.fileCount()], [1, 1]);
});

Deno.test("the purge clears a disabled site too, and tries again when the file store fails", async () => {
  await using setup = await withApplication();
  const { app, hooks } = setup;
  await enableSite(app, false);
  hooks.beforeDelete = () => Promise.reject(new Error("down"));
  app.clock.advance(DAY);
  await app.service.purgeTick();
  assert.deepEqual([await app.keys("chunk", "submission"), setup.fileCount()], [[], 1]);
  hooks.beforeDelete = async () => {};
  app.clock.advance(MINUTE);
  await app.service.purgeTick();
  assert.equal(setup.fileCount(), 0);
  await setup.assertGone();
});

Deno.test("one purge clears more submissions than it takes at once", async () => {
  await using setup = await withWebhook();
  const { app } = setup;
  await saveSettings(app, { destinations: [] });
  await Promise.all(Array.from({ length: 55 }, () => post(app)));
  app.clock.advance(30 * DAY);
  await app.service.purgeTick();
  assert.deepEqual([await app.keys("chunk", "submission"), (await app.keys("receipt")).length], [
    [],
    55,
  ]);
});

Deno.test("an erasure ends a download that is still waiting for the file store", async () => {
  await using setup = await withApplication();
  setup.hooks.afterGet = () => erase(setup.app, setup.receipt);
  assertRefused(await setup.download(), 404);
});
