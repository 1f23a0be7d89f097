// The service as it is, started 31 days from now, so that everything in its store has expired.
import { DAY } from "../../src/platform/clock.ts";
import { CLOCK_KEY, clockRecordAt } from "../../src/platform/clock_watch.ts";
import { DataFolder } from "../../src/platform/data_folder.ts";

const realNow = Date.now;
Date.now = (): number => realNow() + 31 * DAY;
{
  // The service would take the gap for a wrong clock, and purge nothing for an hour.
  using kv = await Deno.openKv(new DataFolder(Deno.env.get("POSTERN_DATA")!).database);
  await kv.set(CLOCK_KEY, clockRecordAt(Date.now()));
}
await import("../../main.ts");
