// What only callers with another service's rules can ask for, and so no route reaches.
import assert from "node:assert/strict";
import { Webhooks } from "../../src/webhooks/managing/webhooks.ts";
import { OWNER } from "../events/helpers.ts";
import { TestApp } from "../support/app.ts";
import { bareParts } from "./bare_parts.ts";

const INPUT = { url: "https://hooks.test/", events: ["*"] };
const portal = (readOnly: boolean) => ({
  ...OWNER,
  role: "viewer" as const,
  scopes: [],
  portal: { id: "link", readOnly, featureFlags: [] },
});

const bareWebhooks = async (app: TestApp) => new Webhooks(await bareParts(app));

Deno.test("a secret is read back only if its webhook was made open or in a portal", async () => {
  await using app = await TestApp.start();
  const webhooks = await bareWebhooks(app);
  const plain = await webhooks.create(OWNER, INPUT);
  await webhooks.update(OWNER, plain.id, {}, null, { isReadable: true });
  await webhooks.rotateSecret(portal(false), plain.id, 0);
  await assert.rejects(webhooks.secretOf(OWNER, plain.id), { status: 403 });
  for (
    const { id, secret } of [
      await webhooks.create(OWNER, INPUT, { isReadable: true }),
      await webhooks.create(portal(false), INPUT),
    ]
  ) {
    assert.equal(await webhooks.secretOf(portal(false), id), secret);
    const rotated = await webhooks.rotateSecret(OWNER, id, 1);
    assert.equal(await webhooks.secretOf(OWNER, id), rotated.secret);
    await assert.rejects(webhooks.secretOf(portal(true), id), { status: 403 });
  }
});

Deno.test("an import arrives paused, with unlisted types and an id that goes on working", async () => {
  await using app = await TestApp.start();
  const webhooks = await bareWebhooks(app);
  const input = { ...INPUT, events: ["never.defined"] };
  await assert.rejects(webhooks.create(OWNER, input), { status: 422 });
  const options = { importedId: "ep_1", status: "paused", allowsUnlistedTypes: true } as const;
  const { id } = await webhooks.create(OWNER, input, options);
  await assert.rejects(webhooks.create(OWNER, input, options), {
    code: "webhooks.imported_id_taken",
  });
  await assert.rejects(webhooks.create(OWNER, { ...INPUT, uid: "ep_1" }), { status: 409 });
  await webhooks.update(OWNER, id, { events: ["nor.this"], uid: "main" }, null, options);
  const saved = await app.api.ok("PATCH", "/v1/webhooks/ep_1", { events: ["nor.this", "card.*"] });
  assert.deepEqual([saved.id, saved.imported_id, saved.status], [id, "ep_1", "paused"]);
});

Deno.test("only open headers are read back or follow to another host", async () => {
  await using app = await TestApp.start();
  const webhooks = await bareWebhooks(app);
  const { id } = await webhooks.create(OWNER, { ...INPUT, headers: { "X-Private": "p" } });
  const shown = () => webhooks.headersOf(OWNER, id);
  const move = (isReadable: boolean) =>
    webhooks.update(OWNER, id, { url: "https://other.test/" }, null, { isReadable });
  await webhooks.patchHeaders(OWNER, id, { "X-Team": "a", Authorization: "Bearer t" });
  await webhooks.patchHeaders(OWNER, id, { "x-team": null, "X-Zone": "b", "X-Private": "" });
  assert.deepEqual(await shown(), {
    values: { "X-Zone": "b" },
    hidden: ["Authorization", "X-Private"],
  });
  assert.deepEqual((await webhooks.headersOf(portal(true), id)).values, {});
  await assert.rejects(move(true), /X-Private/);
  await assert.rejects(webhooks.replaceHeaders(OWNER, id, { Host: "x" }), { status: 422 });

  await webhooks.replaceHeaders(OWNER, id, { "X-Zone": "c", Authorization: "Bearer u" });
  await assert.rejects(move(false), { status: 422 });
  await move(true);
  assert.deepEqual(await shown(), { values: { "X-Zone": "c" }, hidden: ["Authorization"] });
  await app.api.ok("PATCH", `/v1/webhooks/${id}`, { headers: { "X-Zone": "private now" } });
  assert.deepEqual(await shown(), { values: {}, hidden: ["X-Zone"] });
});

Deno.test("webhooks are paged in both directions", async () => {
  await using app = await TestApp.start();
  const webhooks = await bareWebhooks(app);
  const ids = [];
  for (const _ of [1, 2, 3]) ids.push((await webhooks.create(OWNER, INPUT)).id);
  const read = async (after: string | undefined, order: "oldest first" | "newest first") => {
    const { data, has_more } = await webhooks.page(OWNER, { after, limit: 2 }, order);
    return [...data.map(({ id }) => id), has_more];
  };
  assert.deepEqual(await read(undefined, "newest first"), [ids[2], ids[1], true]);
  await app.api.ok("DELETE", `/v1/webhooks/${ids[1]}`);
  assert.deepEqual(await read(ids[1], "newest first"), [ids[0], false]);
  assert.deepEqual(await read(ids[1], "oldest first"), [ids[2], false]);
});
