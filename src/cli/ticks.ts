import type { Service } from "../app.ts";
import { SECOND, systemClock, within } from "../platform/clock.ts";

/** Cron skips a run while the last is going, so a long backlog must not hold on to it. */
const LONGEST_TICK = 55 * SECOND;

/** Joins the cron jobs, which are registered before anything else, to the service once it runs. */
export class Ticks {
  service: Service | null = null;

  /** Deno Deploy may stop an instance once its handler returns, so the work is awaited. */
  async run(tick: "deliveryTick" | "purgeTick" | "alertTick"): Promise<void> {
    if (this.service) await within(systemClock, LONGEST_TICK, this.service[tick](), () => {});
  }
}
