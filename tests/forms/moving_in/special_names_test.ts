import assert from "node:assert/strict";
import {
  CONTACT,
  publishForm,
  SITE,
  startWithForm,
  submission,
  submit,
} from "../../support/forms.ts";
import { post } from "../delivery/support.ts";

const origin = "https://www.example.com";

Deno.test("_next is followed only to one of the site's origins", async () => {
  await using app = await startWithForm();
  const landing = async (_next: string) => {
    const reply = await submit(app, new URLSearchParams({ ...CONTACT, _next }), {
      headers: { accept: "text/html", origin },
    });
    assert.equal(reply.status, 303);
    return reply.headers.get("location")!;
  };
  const confirmation = /^main\?locale=en&received=sub_/;
  for (const next of [`${origin}/thanks`, "/thanks"]) {
    assert.match(await landing(next), confirmation);
  }
  await app.api.ok("PATCH", SITE, { origins: [origin] });
  for (const next of [`${origin}/thanks`, "/thanks", "//www.example.com/thanks", "/tha\r\nnks"]) {
    assert.equal(await landing(next), `${origin}/thanks`);
  }
  for (
    const next of [
      "https://other.example/",
      "//other.example",
      "/\\other.example",
      "javascript:alert(1)",
      `blob:${origin}/a`,
      `${origin}@other.example`,
      `${origin}.other.example`,
      `${origin}:8443/`,
      "http://www.example.com/",
      "https://",
    ]
  ) {
    assert.match(await landing(next), confirmation, next);
  }
});

Deno.test("a refused form comes back with its _next, if that is allowed", async () => {
  await using app = await startWithForm();
  await app.api.ok("PATCH", SITE, { origins: [origin] });
  const page = async (next: string) =>
    (await submit(app, `email=no&_next=${next}`, { headers: { accept: "text/html", origin } }))
      .text;
  assert.match(await page("/thanks"), /name="_next" value="https:\/\/www.example.com\/thanks"/);
  assert.doesNotMatch(await page("//other.example"), /other\.example/);
});

Deno.test("_replyto fills the visitor's own email field and never another", async () => {
  await using app = await startWithForm();
  await publishForm(app, ["yours", "friend"].map((name) => ({ name, label: name, type: "email" })));
  const stored = async (body: object) => (await submission(app, await post(app, body))).values;
  const expected = { yours: "a@example.com", friend: "" };
  assert.deepEqual(await stored({ _replyto: "a@example.com" }), expected);
  assert.deepEqual(await stored({ yours: "a@example.com", _replyto: "a@example.com" }), expected);
});
