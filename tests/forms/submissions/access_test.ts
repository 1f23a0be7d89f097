import assert from "node:assert/strict";
import { assertRefused } from "../../support/api.ts";
import { CONTACT, startWithForm, submission, SUBMISSIONS } from "../../support/forms.ts";
import { post } from "../delivery/support.ts";
import { addSite } from "./support.ts";

Deno.test("export, search, sending all again and forgetting need the scope and the site", async () => {
  await using app = await startWithForm();
  const receipt = await post(app);
  await addSite(app.api, "shop", [{ name: "email", label: "Email", type: "email" }]);
  const callers = [
    [await app.api.newKey({ role: "admin", scopes: ["forms:edit"] }), 403],
    [await app.api.newKey({ role: "admin", scopes: ["site:infra"], sites: ["shop"] }), 404],
    [await app.api.newOrg(), 404],
  ] as const;
  for (const [api, status] of callers) {
    assertRefused(await api.get(`${SUBMISSIONS}/export`), status);
    assertRefused(await api.get(`${SUBMISSIONS}?q=hello`), status);
    assertRefused(await api.post(`${SUBMISSIONS}/retry-undelivered`), status);
    const forgotten = await api.post("/v1/submissions/forget", { email: CONTACT.email });
    if (status === 403) assertRefused(forgotten, 403);
    else assert.deepEqual(forgotten.body.receipts, []);
  }
  assert.equal((await submission(app, receipt)).erased, false);
});
