// deno task bench [--rounds N] [--only CONTENDER] [workload… | growth | backlog]
import { parseArgs } from "node:util";
import { compare, WORKLOAD_NAMES } from "./compare.ts";
import { CONTENDERS } from "./contenders.ts";
import { backlog, growth } from "./growth.ts";

const { values: { rounds, only }, positionals } = parseArgs({
  args: Deno.args,
  allowPositionals: true,
  options: { rounds: { type: "string", default: "3" }, only: { type: "string" } },
});

const known = [...WORKLOAD_NAMES, "growth", "backlog"];
if (
  !positionals.every((name) => known.includes(name)) || !(Number(rounds) >= 1) ||
  !Object.hasOwn(CONTENDERS, only ?? "postern")
) {
  console.error(`Usage: deno task bench [--rounds N] [--only CONTENDER] [${known.join(" | ")}]…`);
  Deno.exit(2);
}
const workloads = positionals.length === 0
  ? WORKLOAD_NAMES
  : positionals.filter((name) => WORKLOAD_NAMES.includes(name));
if (workloads.length > 0) await compare(workloads, Number(rounds), only);
if (positionals.includes("growth")) await growth();
if (positionals.includes("backlog")) await backlog();
