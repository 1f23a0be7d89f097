import { parseArgs } from "node:util";
import { compare, CONTENDER_NAMES, ENGINE_WORKLOADS, WORKLOAD_NAMES } from "./compare.ts";
import { backlog, growth } from "./growth.ts";
import { held } from "./held.ts";
import { postgres } from "./postgres.ts";
import { search } from "./search.ts";
import { soak } from "./soak.ts";
import { stalls } from "./stalls/stalls.ts";
import { uploads, uploadsOnPostgres } from "./uploads.ts";

const { values: { rounds, only, against, input, minutes }, positionals } = parseArgs({
  args: Deno.args,
  allowPositionals: true,
  options: {
    rounds: { type: "string", default: "3" },
    only: { type: "string" },
    against: { type: "string" },
    input: { type: "string" },
    minutes: { type: "string", default: "60" },
  },
});

/** These compare Postern with nobody, and run only when they are named. */
const MEASUREMENTS: Record<string, () => Promise<void>> = {
  growth,
  search,
  held,
  backlog: () => backlog(),
  backlog256: () => backlog(256),
  stalls: () => stalls(input),
  uploads,
  uploadsOnPostgres,
  postgres: () => postgres(Number(rounds)),
  soak: () => soak(Number(minutes)),
};

const known = [...WORKLOAD_NAMES, "engine", ...Object.keys(MEASUREMENTS)];
const contenders = only?.split(",") ?? [...CONTENDER_NAMES];
if (
  !positionals.every((name) => known.includes(name)) || !(Number(rounds) >= 1) ||
  !(Number(minutes) >= 1) ||
  !contenders.every((name) => CONTENDER_NAMES.some((each) => each === name))
) {
  console.error(`Usage: deno task bench [OPTION]… [NAME]…

  --rounds N        How often each workload is measured (3)
  --against COMMIT  Adds that commit of Postern, as the contender "earlier"
  --only A,B        Some of ${CONTENDER_NAMES.join(", ")}
  --input PATTERN   For stalls, only the inputs whose names match
  --minutes N       How long soak runs (60)

Names: ${known.join(", ")}`);
  Deno.exit(2);
}
const named = positionals.flatMap((name) => name === "engine" ? ENGINE_WORKLOADS : name);
const workloads = WORKLOAD_NAMES.filter((name) => named.length === 0 || named.includes(name));
if (workloads.length > 0) await compare({ workloads, rounds: Number(rounds), contenders, against });
for (const name of named) await MEASUREMENTS[name]?.();
