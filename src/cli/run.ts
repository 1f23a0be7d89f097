import { readConfig } from "../config.ts";
import { OperatorError } from "../platform/errors.ts";
import { serve } from "./serve.ts";
import type { Ticks } from "./ticks.ts";

const USAGE = "Usage: postern [serve] [--dev]";

/** Runs the command that `args` name, and answers with the exit code. */
export async function run(args: string[], ticks: Ticks): Promise<number> {
  if (args.some((arg) => arg !== "serve" && arg !== "--dev")) {
    console.error(USAGE);
    return 2;
  }
  try {
    await serve(readConfig(Deno.env.toObject(), { dev: args.includes("--dev") }), ticks);
    return 0;
  } catch (error) {
    if (!(error instanceof OperatorError)) throw error;
    console.error("%s", error.message);
    return 1;
  }
}
