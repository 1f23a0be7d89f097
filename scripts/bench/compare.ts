import { CONTENDERS, installBaseline, type Start } from "./contenders.ts";
import { percentile } from "./load.ts";
import { printTable, shown, verdict } from "./report.ts";
import { deliveryRate, formRates, latencyP99, publishRate } from "./workloads.ts";

const WORKLOADS = {
  twenty: [
    "20 webhooks, deliveries/s",
    (start) => deliveryRate(start, { webhooks: 20, count: 1200 }),
  ],
  one: ["1 webhook, deliveries/s", (start) => deliveryRate(start, { count: 6000 })],
  publish: ["Publish only, events/s", (start) => publishRate(start, 1)],
  batches: ["Publish only in batches of 100, events/s", (start) => publishRate(start, 100)],
  latency: ["Publish to arrival at 150/s, p99 in ms", latencyP99],
  distant: [
    "1 webhook 50 ms away, batch_size 500, deliveries/s",
    // One at a time, the others would need 17 minutes for as many.
    (start) =>
      deliveryRate(start, {
        delayMs: 50,
        batchSize: 500,
        count: start === CONTENDERS.postern ? 20_000 : 45,
      }),
  ],
} satisfies Record<string, [title: string, measure: (start: Start) => Promise<number>]>;

export const WORKLOAD_NAMES = [...Object.keys(WORKLOADS), "forms"];

/** Measures the contenders in turn, so that a slow minute of the machine falls on all alike. */
export async function compare(names: string[], rounds: number, only?: string): Promise<void> {
  installBaseline();
  const samples = new Map<string, number[]>();
  const note = (name: string, value: number): void => {
    samples.set(name, [...samples.get(name) ?? [], value]);
    console.error(`  ${name}: ${shown(value)}`);
  };
  for (let round = 1; round <= rounds; round++) {
    console.error(`Round ${round} of ${rounds}`);
    for (
      const [name, [, measure]] of Object.entries(WORKLOADS).filter(([name]) =>
        names.includes(name)
      )
    ) {
      for (const [contender, start] of Object.entries(CONTENDERS)) {
        if ((only ?? contender) === contender) note(`${name} ${contender}`, await measure(start));
      }
    }
    if (!names.includes("forms")) continue;
    for (const [name, rate] of Object.entries(await formRates())) note(`${name} postern`, rate);
  }

  const median = (name: string): number => percentile(samples.get(name) ?? [NaN], 0.5);
  const spread = (name: string): string => {
    const values = samples.get(name);
    return values
      ? `${shown(median(name))} (${shown(Math.min(...values))}–${shown(Math.max(...values))})`
      : "";
  };
  const row = (
    name: string,
    title: string,
    against: string,
    words: string,
    target: number,
  ): string[] => {
    const ratio = median(`${name} postern`) / median(against);
    const figures = Object.keys(CONTENDERS).map((contender) => spread(`${name} ${contender}`));
    if (Number.isNaN(ratio)) return [title, ...figures, "", ""];
    const lowerWins = name === "latency";
    const met = lowerWins ? ratio < target : ratio >= target;
    return [
      title,
      ...figures,
      `${shown(ratio)} × ${words}`,
      verdict(`${lowerWins ? "below " : ""}${target} ×`, met),
    ];
  };
  const versus = (name: keyof typeof WORKLOADS, target: number): string[] =>
    row(name, WORKLOADS[name][0], `${name} baseline`, "baseline", target);
  printTable(
    ["Workload: median (range)", "Postern", "Baseline", "Ceiling", "Ratio", "Target"],
    [
      versus("twenty", 1.5),
      versus("one", 1.1),
      versus("publish", 0.9),
      row("batches", WORKLOADS.batches[0], "publish baseline", "baseline's single publishes", 3),
      versus("latency", 1),
      versus("distant", 100),
      row("accepted", "Form posts accepted/s", "publish postern", "own publishes", 0.15),
      row("delivered", "Form posts delivered/s", "one postern", "own 1 webhook", 0.25),
    ].filter((cells) => cells.slice(1).some((cell) => cell !== "")),
  );
}
