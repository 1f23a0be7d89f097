import assert from "node:assert/strict";
import { startScene } from "../webhooks/scene.ts";

Deno.test("a write refuses options in its address, and does not go ahead without them", async () => {
  await using scene = await startScene();
  const { api, app, path, receiver } = scene;
  await scene.publish(1);
  await app.settle();
  const since = "2020-01-01T00:00:00Z";
  for (const query of ["dry_run=true", "dry_run", `until=${since}`]) {
    const { status, body } = await api.post(`${path}/replay?${query}`, { since });
    assert.equal(status, 422, query);
    assert.match(body.error.message, /^(dry_run|until): .*in the JSON body/);
  }
  assert.equal((await api.post(`${path}/redeliver-failed?since=${since}`)).status, 422);
  assert.equal((await api.delete(`${path}?dry_run=true`)).status, 422);
  await app.settle();
  assert.equal(receiver.requests.length, 1);
  assert.equal((await scene.view()).status, "active");
});
