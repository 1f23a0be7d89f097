import assert from "node:assert/strict";
import { CONTACT, FORM_SECRET, startWithForm, submit } from "../support/forms.ts";
import { Receiver } from "../support/receiver.ts";

const read = (path: string) => Deno.readTextFile(new URL(`../../${path}`, import.meta.url));
const source = /```ts\n(.*?)```/s.exec(await read("docs/form-webhooks.md"))![1]!;

Deno.test("the verifier in the docs takes a real delivery, and no other spelling or signature", async () => {
  const { verify } = await import(`data:application/typescript,${encodeURIComponent(source)}`);
  await using receiver = new Receiver();
  await using app = await startWithForm({
    destinations: [{ channel: "webhook", url: receiver.url, secret: FORM_SECRET }],
  });
  await submit(app, { ...CONTACT, message: "สวัสดี\né" });
  const { text, headers } = (await receiver.waitFor(1))[0]!;
  const body = new TextEncoder().encode(text);
  const header = headers.get("x-deewan-signature")!;
  const hex = header.slice("sha256=".length);

  assert.equal(await verify(FORM_SECRET, body, header), true);
  assert.equal(await verify(`${FORM_SECRET}x`, body, header), false);
  assert.equal(await verify(FORM_SECRET, new TextEncoder().encode(`${text} `), header), false);
  const refused = {
    "wrong": header.slice(0, -1) + (header.endsWith("0") ? "1" : "0"),
    "upper-case digits": `sha256=${hex.toUpperCase()}`,
    "upper-case prefix": `SHA256=${hex}`,
    "a digit short": header.slice(0, -1),
    "a byte short": header.slice(0, -2),
    "padded with a digit": `${header}0`,
    "padded with a byte": `${header}00`,
    "padded with =": `${header}=`,
    "space in front": ` ${header}`,
    "line break behind": `${header}\n`,
    "no prefix": hex,
    "no digits": "sha256=",
    "absent": null,
  };
  for (const [name, signature] of Object.entries(refused)) {
    assert.equal(await verify(FORM_SECRET, body, signature), false, name);
  }
});

Deno.test("the verifier in the docs is the one that the demo uses", async () => {
  assert.equal(source, await read("examples/verify_form.ts"));
});
