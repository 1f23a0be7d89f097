import "./src/platform/node_timers.ts";
import { run } from "./src/cli/run.ts";
import { Ticks } from "./src/cli/ticks.ts";

// Deno Deploy finds cron jobs only at the top level of the main module, before `Deno.serve`.
const ticks = new Ticks();
Deno.cron("delivery tick", "* * * * *", () => ticks.run("deliveryTick"));
Deno.cron("purge tick", "* * * * *", () => ticks.run("purgeTick"));
Deno.cron("alert tick", "* * * * *", () => ticks.run("alertTick"));

// Not awaited: the platform counts an instance as started once this module has finished.
run(Deno.args, ticks).then(Deno.exit);
