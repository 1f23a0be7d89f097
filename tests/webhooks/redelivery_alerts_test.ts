import assert from "node:assert/strict";
import { HOUR } from "../../src/platform/clock.ts";
import { smtpServer } from "../support/smtp_server.ts";
import { startScene } from "./scene.ts";

/** A webhook that has given up on `count` events, of which no mail has told yet. */
async function startRefusing(count: number) {
  const cleanup = new AsyncDisposableStack();
  const smtp = cleanup.use(await smtpServer());
  const webhook = { events: ["card.*"], order: "none", skip_after: 1 };
  const scene = cleanup.use(await startScene(() => 400, { webhook, env: smtp.env }));
  const { api, app, path } = scene;
  await api.ok("PUT", "/v1/alerts", { alert_email: "ops@example.com" });
  await scene.publish(count);
  await app.settle();
  return {
    ...scene,
    async ask(action: string) {
      await api.ok("POST", `${path}/${action}`);
      await app.settle();
    },
    async mailsAfter(ms: number) {
      await app.advance(ms);
      await app.service.alertTick();
      return smtp.mails.splice(0).map(({ text }) => text).join("\n");
    },
    [Symbol.asyncDispose]: () => cleanup.disposeAsync(),
  };
}

Deno.test("a mail counts an event once, however often it was given up since the last", async () => {
  await using scene = await startRefusing(3);
  await scene.ask("redeliver-failed");
  await scene.ask("redeliver-failed");
  assert.deepEqual(await scene.outcomes(), ["3 failed", "2 failed", "1 failed"]);
  assert.match(await scene.mailsAfter(0), /Events given up: 3\..*sent again: 6\./s);
});

Deno.test("a redelivery by hand that ends a resumed webhook's failures is told as a recovery", async () => {
  await using scene = await startRefusing(10);
  assert.match(await scene.mailsAfter(0), /paused/);
  await scene.ask("resume");
  scene.receiver.respond = () => 200;
  await scene.ask(`deliveries/${(await scene.deliveries())[0]!.id}/redeliver`);
  assert.equal((await scene.view()).failing_since, null);
  assert.match(await scene.mailsAfter(HOUR), /has recovered/);
  const { data } = await scene.api.ok("GET", "/v1/webhook-events?limit=100");
  const types = data.map(({ type }: { type: string }) => type);
  assert.ok(types.includes("operator.endpoint_disabled"));
  assert.ok(types.includes("operator.endpoint_recovered"));
});

Deno.test("a deleted webhook leaves no count of refusals", async () => {
  await using scene = await startRefusing(1);
  await scene.ask("redeliver-failed");
  assert.equal((await scene.app.keys("delivery_given_up")).length, 2);
  await scene.api.ok("DELETE", scene.path);
  await scene.app.advance(HOUR);
  await scene.app.service.purgeTick();
  assert.deepEqual(await scene.app.keys("delivery_given_up"), []);
});
