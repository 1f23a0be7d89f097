import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { HOUR } from "../../src/platform/clock.ts";
import { assertRefused } from "../support/api.ts";
import type { Received } from "../support/receiver.ts";
import { startScene } from "./scene.ts";

/** The official library's signatures, for the request's own timestamp. */
function assertSignedBy({ headers, text, body }: Received, secrets: string[]) {
  const at = new Date(Number(headers.get("webhook-timestamp")) * 1000);
  const signatures = secrets.map((secret) => new Webhook(secret).sign(body.id, at, text));
  assert.equal(headers.get("webhook-id"), body.id);
  assert.equal(headers.get("webhook-signature"), signatures.join(" "));
  const legacy = createHmac("sha256", secrets[0]!).update(text).digest("hex");
  assert.equal(headers.get("x-kb-signature"), `sha256=${legacy}`);
}

Deno.test("a delivery is JSON, signed twice over the bytes that were sent", async () => {
  await using scene = await startScene();
  assert.match(scene.secret, /^whsec_[A-Za-z0-9+/]{32}$/);
  const event = await scene.api.publish({ data: { card: { id: "c1", title: "สวัสดี 🌏" } } });
  const [request] = await scene.receiver.waitFor(1);
  assert.equal(request!.headers.get("content-type"), "application/json");
  assert.deepEqual(request!.body, { ...event, sequence: 1, payload: "full", test: false });
  assertSignedBy(request!, [scene.secret]);
});

Deno.test("a retry after a rotation has the same id and body, a new time, and both signatures", async () => {
  await using scene = await startScene(() => 500);
  await scene.publish();
  const wait = await scene.waitAfter(1);
  const { secret } = await scene.api.ok("POST", `${scene.path}/rotate-secret`);
  await scene.app.settle();
  assert.equal(scene.receiver.requests.length, 1);
  scene.app.clock.advance(wait);
  const [first, retry] = await scene.receiver.waitFor(2) as [Received, Received];
  assert.equal(retry.text, first.text);
  const time = ({ headers }: Received) => Number(headers.get("webhook-timestamp"));
  assert.equal(time(retry) - time(first), 5);
  assertSignedBy(retry, [secret, scene.secret]);
  for (const each of [secret, scene.secret]) {
    assert.deepEqual(
      new Webhook(each).verify(retry.text, Object.fromEntries(retry.headers)),
      first.body,
    );
  }
});

Deno.test("an old secret signs for 24 hours, or for as long as was asked", async () => {
  await using scene = await startScene();
  const rotate = (body?: object) => scene.api.post(`${scene.path}/rotate-secret`, body);
  const sent = async () => {
    await scene.publish();
    await scene.app.settle();
    return scene.receiver.requests.at(-1)!;
  };
  const second = (await rotate()).body.secret;
  scene.app.clock.advance(24 * HOUR - 1);
  assertSignedBy(await sent(), [second, scene.secret]);
  scene.app.clock.advance(1);
  assertSignedBy(await sent(), [second]);

  await rotate({ overlap_hours: 168 });
  const last = (await rotate({ overlap_hours: 0 })).body.secret;
  for (const hours of [-1, 169]) assertRefused(await rotate({ overlap_hours: hours }), 422);
  assertSignedBy(await sent(), [last]);
});
