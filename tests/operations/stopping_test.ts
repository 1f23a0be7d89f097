import assert from "node:assert/strict";
import { openPost, part } from "../forms/attachments/helpers.ts";
import { hook, post } from "../forms/delivery/support.ts";
import { eventually } from "../support/eventually.ts";
import { SITE, SUBMISSIONS } from "../support/forms.ts";
import { hang, Receiver } from "../support/receiver.ts";
import { scratchFolder, ServiceProcess } from "../support/service_process.ts";
import { gate } from "../webhooks/scene.ts";

/** Has an event and a submission on their way to `receiver`. */
async function startSending(server: ServiceProcess, receiver: Receiver) {
  const app = await server.ready();
  const { id } = await app.api.ok("POST", "/v1/webhooks", { url: receiver.url, events: ["*"] });
  const settings = { accepting: true, destinations: [hook(receiver)] };
  await app.api.ok("PUT", `${SITE}/form-settings`, settings);
  await app.api.publish();
  const receipt = await post(app);
  await receiver.waitFor(2);
  const assertDelivered = async (next: ServiceProcess) => {
    const api = (await next.ready()).api.as(app.key);
    await eventually(async () => {
      const [event] = (await api.ok("GET", `/v1/webhooks/${id}/deliveries`)).data;
      const [form] = (await api.ok("GET", `${SUBMISSIONS}/${receipt}`)).deliveries;
      assert.deepEqual([event.status, form.status], ["delivered", "delivered"]);
      assert.equal(event.attempt_count, 1);
      return true;
    }, 20_000);
    assert.equal((await api.ok("GET", SUBMISSIONS)).data.length, 1);
  };
  return { ...app, assertDelivered };
}

Deno.test("SIGINT closes the port and lets sends finish, so that none is repeated", async () => {
  using folder = scratchFolder();
  const { respond, open } = gate();
  await using receiver = new Receiver(respond);
  await using server = new ServiceProcess(folder.path, {}, ["--dev"]);
  const { api, assertDelivered } = await startSending(server, receiver);
  const exited = server.stop("SIGINT");
  await eventually(() => api.get("/healthz").then(() => false, () => true));
  open(200);
  assert.equal(await exited, 0);
  await using next = new ServiceProcess(folder.path, {}, ["--dev"]);
  await assertDelivered(next);
  assert.equal(receiver.requests.length, 2);

  const records = server.output.split("\n").filter((line) => line.startsWith("{"))
    .map((line) => JSON.parse(line));
  assert.partialDeepStrictEqual(records, [
    { level: "info", message: "request", method: "POST", path: "/v1/events" },
    { message: "stopping", signal: "SIGINT" },
  ]);
});

Deno.test("SIGTERM waits for neither a hanging receiver nor an upload, and the next start sends", async () => {
  using folder = scratchFolder();
  await using receiver = new Receiver(hang);
  await using server = new ServiceProcess(folder.path, {}, ["--dev"]);
  const app = await startSending(server, receiver);
  using upload = await openPost(app, "Content-Length: 100000");
  await upload.send(part('name="name"', "Unfinished"));
  await app.api.ok("GET", "/readyz");
  assert.equal(await server.stop("SIGTERM"), 0);
  assert.doesNotMatch(server.output, /attempt failed/);

  // Sooner than a lease, a claim or a retry's delay would allow.
  receiver.respond = () => 200;
  await using next = new ServiceProcess(folder.path, {}, ["--dev"]);
  await app.assertDelivered(next);
  assert.equal(receiver.requests.length, 4);
});
