import assert from "node:assert/strict";
import { assertRefused } from "../../support/api.ts";
import {
  CONTACT,
  publishForm,
  saveSettings,
  submission,
  SUBMISSIONS,
  submit,
} from "../../support/forms.ts";
import { erase, INBOX, post, withMail, withWebhook } from "../delivery/support.ts";

const TRAPPED = { ...CONTACT, _gotcha: "https://example.com/pills" };

Deno.test("a trapped post gets the answer that an honest one gets", async () => {
  await using setup = await withWebhook();
  for (const accept of ["application/json", "text/html"]) {
    const answers = [];
    for (const [name, values] of Object.entries({ honest: CONTACT, bot: TRAPPED })) {
      const body = new URLSearchParams({ ...values, name: name + accept });
      const { status, headers, text } = await submit(setup.app, body, { headers: { accept } });
      const stable = [...headers].filter(([name]) => !["date", "x-request-id"].includes(name));
      answers.push(JSON.stringify([status, stable, text]).replace(/sub_\w+/g, "sub_"));
    }
    assert.equal(answers[1], answers[0]);
    assert.match(answers[0]!, /^\[(201|303),/);
  }
  await setup.app.settle();
  assert.equal(setup.receiver.requests.length, 2);
});

Deno.test("a held post is mailed and acknowledged only on release, and once under a race", async () => {
  await using setup = await withMail();
  const { app, smtp } = setup;
  await publishForm(app, [{ name: "email", label: "Email", type: "email" }], {
    consent: { label: "Confirm" },
  });
  const acknowledgement = { field: "email", subject: "Thanks", template: "We have it." };
  await saveSettings(app, {
    destinations: [INBOX],
    forms: [{ page: "contact", section: "main", acknowledgement }],
  });
  const receipt = await post(app, { email: CONTACT.email, _consent: true, _gotcha: "x" });
  const listed = async (show: string) =>
    (await app.api.ok("GET", `${SUBMISSIONS}?show=${show}`)).data.map(({ id }: { id: string }) =>
      id
    );
  await app.settle();
  const { held, deliveries } = await submission(app, receipt);
  assert.deepEqual([held, deliveries, smtp.mails.length], ["honeypot", [], 0]);
  assert.deepEqual([await listed("held"), await listed("accepted")], [[receipt], []]);

  await Promise.all(
    Array.from({ length: 5 }, () => app.api.ok("POST", `${SUBMISSIONS}/${receipt}/release`)),
  );
  await app.settle();
  assert.equal(smtp.mails.length, 2);
  assert.deepEqual([await listed("held"), await listed("accepted")], [[], [receipt]]);
  assert.deepEqual((await submission(app, receipt)).values, { email: CONTACT.email });
});

Deno.test("a blank trap holds nothing, and releasing needs the scope and the values", async () => {
  await using setup = await withWebhook();
  const { app } = setup;
  assert.equal((await submission(app, await post(app, { ...CONTACT, _gotcha: " " }))).held, null);
  const receipt = await post(app, TRAPPED);
  const editor = await app.api.newKey({ role: "admin", scopes: ["forms:edit"] });
  assertRefused(await editor.post(`${SUBMISSIONS}/${receipt}/release`), 403);
  await erase(app, receipt);
  assertRefused(await app.api.post(`${SUBMISSIONS}/${receipt}/release`), 409, "values_erased");
});

for (const [when, chunk] of Object.entries({ "before its values": 0, "amid its values": 10 })) {
  Deno.test(`a read that a release overtakes ${when} still gives them whole`, async () => {
    let overtake: (() => Promise<unknown>) | undefined;
    const wrapKv = (kv: Deno.Kv) => {
      const getMany = kv.getMany.bind(kv);
      kv.getMany = (async (keys: Deno.KvKey[]) => {
        if (keys[0]![1] === "submission" && keys[0]!.at(-1) === chunk) {
          const release = overtake;
          overtake = undefined;
          await release?.();
        }
        return await getMany(keys);
      }) as Deno.Kv["getMany"];
      return kv;
    };
    await using setup = await withWebhook(() => 200, { wrapKv });
    const { app } = setup;
    await publishForm(app, [{ name: "message", label: "Message", type: "textarea" }]);
    const message = "x".repeat(100_000);
    const receipt = await post(app, { message, _gotcha: "filled" });
    overtake = () => app.api.ok("POST", `${SUBMISSIONS}/${receipt}/release`);
    assert.equal((await submission(app, receipt)).values.message, message);
    assert.equal(overtake, undefined);
    await app.settle();
    await erase(app, receipt);
    assert.deepEqual(await app.keys("chunk", "submission"), []);
  });
}
