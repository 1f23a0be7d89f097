import assert from "node:assert/strict";
import { publishMany } from "../events/helpers.ts";
import { startScene } from "./scene.ts";

Deno.test("a key that may not see what was sent is not shown the answer that quotes it", async () => {
  const headers = { location: "/quoted" };
  await using scene = await startScene(({ text }) => new Response(text, { status: 201, headers }));
  const { api, app, path } = scene;
  await publishMany(api, 1, { access: { collection: "b" } });
  await app.settle();
  await api.ok("PATCH", path, { access: { collections: ["a"] } });
  await publishMany(api, 1, { access: { collection: "a" } });
  await app.settle();
  const limited = await api.newKey({
    role: "admin",
    scopes: ["webhooks:manage"],
    collections: ["a"],
  });
  const [own, other] = await scene.deliveries();
  assert.match(other!.attempts[0]!.response!, /"data"/);
  const hidden = [{ ...other!.attempts[0], response: "[hidden]", location: "[hidden]" }];
  const { data } = await limited.ok("GET", `${path}/deliveries`);
  assert.deepEqual(data, [own, { ...other, attempts: hidden }]);
  assert.deepEqual((await limited.ok("GET", `${path}/deliveries/${other!.id}`)).attempts, hidden);
});
