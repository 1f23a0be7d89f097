import assert from "node:assert/strict";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Webhook } from "standardwebhooks";
import { HOUR, SECOND } from "../../src/platform/clock.ts";
import { TestApp } from "../support/app.ts";
import { eventually } from "../support/eventually.ts";
import { installed, run } from "./tools.ts";

const EXAMPLES = fileURLToPath(new URL("../../examples/receivers", import.meta.url));
const WRONG_SECRET = `whsec_${btoa("not the secret of this webhook")}`;

/** Each readies its example in an empty folder, and gives the command that starts it there. */
const LANGUAGES: Record<string, (folder: string) => Promise<string[]> | string[]> = {
  async "Node.js"(folder) {
    await Deno.symlink(installed("receivers", "node_modules"), join(folder, "node_modules"));
    await Deno.copyFile(join(EXAMPLES, "node/receiver.mjs"), join(folder, "receiver.mjs"));
    return ["node", "receiver.mjs"];
  },
  Python: () => [installed("receivers", "venv/bin/python"), join(EXAMPLES, "python/receiver.py")],
  async Go(folder) {
    const program = join(folder, "receiver");
    await run("go", ["build", "-buildvcs=false", "-o", program], { cwd: join(EXAMPLES, "go") });
    return [program];
  },
};

async function startExample([program, ...args]: string[], cwd: string, secret: string) {
  const env = { WEBHOOK_SECRET: secret, PORT: "0" };
  const child = new Deno.Command(program!, { args, cwd, env, stdout: "piped", stderr: "piped" })
    .spawn();
  let output = "";
  const reads = [child.stdout, child.stderr].map(async (stream) => {
    for await (const text of stream.pipeThrough(new TextDecoderStream())) output += text;
  });
  const printed = (line: string) => eventually(() => (assert.ok(output.includes(line), output), 1));
  await printed("\n");
  return {
    url: /listening on (\S+)/.exec(output)?.[1] ?? assert.fail(output),
    printed,
    handled: (id: string) => output.split(`handled ${id}`).length - 1,
    async kill() {
      child.kill("SIGKILL");
      await Promise.all([child.status, ...reads]);
    },
  };
}

for (const [language, prepare] of Object.entries(LANGUAGES)) {
  Deno.test(`the ${language} receiver works against the service`, async (t) => {
    await using app = await TestApp.start();
    await using cleanup = new AsyncDisposableStack();
    const folder = await Deno.makeTempDir({ prefix: "postern-test-" });
    cleanup.defer(() => Deno.remove(folder, { recursive: true }));
    const command = await prepare(folder);
    let example = await startExample(command, folder, WRONG_SECRET);
    cleanup.defer(() => example.kill());

    const { api } = app;
    const { id, secret } = await api.ok("POST", "/v1/webhooks", {
      url: example.url,
      events: ["*"],
    });
    const webhook = `/v1/webhooks/${id}`;
    const latest = async () => {
      await app.settle();
      return (await api.ok("GET", `${webhook}/deliveries`)).data[0];
    };
    const restart = async (secret: string) => {
      await example.kill();
      example = await startExample(command, folder, secret);
      await api.ok("PATCH", webhook, { url: example.url });
    };
    const assertHandled = async (event: { id: string }) => {
      const { event_id, status } = await latest();
      assert.deepEqual([event_id, status], [event.id, "delivered"]);
      await example.printed(`handled ${event.id}: card c1`);
    };
    const first = await api.publish({ data: { card: { id: "c1", title: "สวัสดี 🙂" } } });

    await t.step("a signature made with another secret is refused", async () => {
      const { status, attempts } = await latest();
      assert.deepEqual([status, attempts[0].status], ["retrying", 401]);
      assert.equal(example.handled(first.id), 0);
    });

    await t.step("with the right secret, that event is handled", async () => {
      await restart(secret);
      await assertHandled(first);
    });

    await t.step("a repeat is acknowledged and not handled, even after a kill", async () => {
      for (const handledByThisProcess of [1, 0]) {
        await api.ok("POST", `${webhook}/deliveries/${(await latest()).id}/redeliver`);
        assert.equal((await latest()).attempts.at(-1).status, 204);
        await example.printed(`repeat ${first.id}`);
        assert.equal(example.handled(first.id), handledByThisProcess);
        await restart(secret);
      }
    });

    await t.step("an unknown type and a test are acknowledged and ignored", async () => {
      await api.ok("PUT", "/v1/webhooks/catalog/order.paid", { description: "Paid." });
      const event = await api.publish({ type: "order.paid", object: { type: "order", id: 7 } });
      assert.equal((await latest()).status, "delivered");
      await example.printed(`ignored ${event.id}: order.paid`);
      const test = await api.ok("POST", `${webhook}/test`, { type: "card.created" });
      assert.equal(test.status, "delivered");
      await example.printed(`ignored ${test.event_id}: card.created`);
    });

    await t.step("an unknown field in the data is passed over", async () => {
      await assertHandled(await api.publish({ data: { card: { id: "c1", shade: [1] }, more: 2 } }));
    });

    await t.step("so is one in the envelope, unless it is altered, stale or unsigned", async () => {
      const body = JSON.stringify({ ...first, id: "evt_later", test: false, region: "north" });
      const signed = (at: number) => ({
        "webhook-id": "evt_later",
        "webhook-timestamp": String(Math.floor(at / SECOND)),
        "webhook-signature": new Webhook(secret).sign("evt_later", new Date(at), body),
      });
      const post = async (headers: Record<string, string>, body: string) => {
        const response = await fetch(example.url, { method: "POST", headers, body });
        await response.body?.cancel();
        return response.status;
      };
      assert.equal(await post(signed(Date.now()), body.replace("north", "south")), 401);
      assert.equal(await post(signed(Date.now() - HOUR), body), 401);
      assert.equal(await post({ ...signed(Date.now()), "webhook-signature": "?" }, body), 401);
      assert.equal(await post({}, body), 401);
      assert.equal(await post(signed(Date.now()), body), 204);
      await example.printed("handled evt_later");
    });

    await t.step("after a rotation the old secret works, and so does the new", async () => {
      const rotated = await api.ok("POST", `${webhook}/rotate-secret`);
      await assertHandled(await api.publish());
      await restart(rotated.secret);
      await assertHandled(await api.publish());
    });
  });
}
