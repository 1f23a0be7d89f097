import assert from "node:assert/strict";

Deno.test("the crash checker imports nothing from src/, nor from anywhere outside its folder", async () => {
  const folder = new URL("../../scripts/crash/checker/", import.meta.url).href;
  const { success, stdout } = await new Deno.Command(Deno.execPath(), {
    args: ["info", "--json", `${folder}check.ts`],
  }).output();
  assert.ok(success);
  const { modules }: { modules: { specifier: string }[] } = JSON.parse(
    new TextDecoder().decode(stdout),
  );
  assert.ok(modules.length > 1);
  assert.deepEqual(modules.filter(({ specifier }) => !specifier.startsWith(folder)), []);
});
