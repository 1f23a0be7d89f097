import { DAY } from "../../platform/clock.ts";
import type { Html } from "../../platform/http/html.ts";
import { count } from "../ui/blocks.tsx";

export interface Series {
  title: string;
  href: string;
  /** One count a day, ending with today. */
  counts: number[];
  /** Stacked on top, in the colour of failure. */
  failures?: number[];
}

const BAR = 10;
const HEIGHT = 80;
const dayName = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });

export function total(counts: number[] = []): number {
  return counts.reduce((sum, each) => sum + each, 0);
}

export function DailyChart(
  { series: { title, href, counts, failures }, now }: { series: Series; now: number },
): Html {
  const dayOf = (index: number): string => dayName.format(now - (counts.length - 1 - index) * DAY);
  const peak = Math.max(1, ...counts.map((amount, index) => amount + (failures?.[index] ?? 0)));
  const heightOf = (amount: number): number =>
    amount === 0 ? 0 : Math.max(2, amount / peak * (HEIGHT - 4));
  const failed = total(failures);
  return (
    <section class="card chart">
      <h2>
        <a href={href}>{title}</a>
      </h2>
      <p class="figure">
        {total(counts).toLocaleString("en")}
        <small>
          {counts.at(-1)!.toLocaleString("en")}{" "}
          today{failed > 0 && ` · ${count(failed, "failed attempt")}`}
        </small>
      </p>
      <svg
        viewBox={`0 0 ${counts.length * BAR} ${HEIGHT}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${title} by day: ${counts.join(", ")}`}
      >
        {counts.map((amount, index) => {
          const failedThen = failures?.[index] ?? 0;
          const [good, bad] = [heightOf(amount), heightOf(failedThen)];
          const column = { x: index * BAR + 1.5, width: BAR - 3 };
          return (
            <g>
              <title>
                {`${dayOf(index)}: ${amount.toLocaleString("en")}${
                  failedThen ? `, and ${count(failedThen, "failed attempt")}` : ""
                }`}
              </title>
              <rect {...column} class="slot" y={0} height={HEIGHT} />
              <rect {...column} class="good" y={HEIGHT - good} height={good} />
              <rect {...column} class="bad" y={HEIGHT - good - bad} height={bad} />
            </g>
          );
        })}
      </svg>
      <p class="axis">
        <span>{dayOf(0)}</span>
        <span>Today (UTC)</span>
      </p>
    </section>
  );
}
