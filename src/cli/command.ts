import type { Ticks } from "./ticks.ts";

export interface Invocation {
  /** The words after the command's name, one for each of its `operands`. */
  operands: string[];
  options: Record<string, string | undefined>;
  flags: Set<string>;
  ticks: Ticks;
}

export interface Command {
  name: string;
  summary: string;
  operands?: string[];
  /** By how they are written, such as `--org ID` or `--dev`. */
  options?: Record<string, string>;
  run(invocation: Invocation): Promise<void>;
}

/** The command line itself is wrong. */
export class UsageError extends Error {}
