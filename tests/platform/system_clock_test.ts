import assert from "node:assert/strict";

Deno.test("a wait that is already over ends at once, and puts no warning in the log", async () => {
  const clock = import.meta.resolve("../../src/platform/clock.ts");
  const script = `import { systemClock } from "${clock}";
    systemClock.after(-7, () => console.log("ended"));`;
  const output = await new Deno.Command(Deno.execPath(), { args: ["eval", script] }).output();
  const printed = [output.stdout, output.stderr].map((bytes) => new TextDecoder().decode(bytes));
  assert.deepEqual(printed, ["ended\n", ""]);
});
