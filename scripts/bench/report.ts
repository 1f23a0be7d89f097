import { cpus } from "node:os";

export function shown(value: number): string {
  return value.toLocaleString("en", { maximumSignificantDigits: 3 });
}

export function verdict(target: string, met: boolean): string {
  return `${target}: ${met ? "met" : "missed"}`;
}

/** As Markdown, with what it was measured on. */
export function printTable(head: string[], rows: string[][]): void {
  const cores = cpus();
  console.log(
    `\n${cores.length} × ${cores[0]?.model}, ${Deno.build.target}, Deno ${Deno.version.deno}\n`,
  );
  for (const row of [head, head.map(() => "---"), ...rows]) console.log(`| ${row.join(" | ")} |`);
}
