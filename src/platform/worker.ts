import { type Cancel, type Clock, DAY, SECOND } from "./clock.ts";
import { errorFields, type Logger } from "./log.ts";

/** Does what is due, and answers with the time at which to look again, if any. */
export type Work = () => Promise<number | null>;

/**
 * Runs one job, never twice at once. The store says what there is to do, so a wake-up is only a
 * hint: an extra one is harmless, and the next tick makes up for a lost one.
 */
export class Worker {
  #running: Promise<void> | null = null;
  #queued: Promise<void> | null = null;
  #cancelAlarm: Cancel | null = null;
  #failures = 0;
  #stopped = false;

  constructor(
    private readonly parts: { clock: Clock; log: Logger },
    private readonly name: string,
    private readonly work: Work,
  ) {}

  /** Settles when a run that began after this call has ended. Never rejects. */
  wake(): Promise<void> {
    if (this.#stopped) return Promise.resolve();
    if (this.#queued) return this.#queued;
    if (!this.#running) return this.#running = this.#run().finally(() => this.#running = null);
    return this.#queued = this.#running.then(() => {
      this.#queued = null;
      return this.wake();
    });
  }

  get isStopped(): boolean {
    return this.#stopped;
  }

  /** The run that is under way or waiting its turn, if any. */
  get busy(): Promise<void> | null {
    return this.#queued ?? this.#running;
  }

  /** Starts no further run, and settles when the current one has ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#cancelAlarm?.();
    await this.#running;
  }

  async #run(): Promise<void> {
    const { clock, log } = this.parts;
    this.#cancelAlarm?.();
    let next: number | null;
    try {
      next = await this.work();
      this.#failures = 0;
    } catch (error) {
      if (this.#failures++ === 0) log.error(`${this.name} failed; retrying`, errorFields(error));
      next = clock.now() + Math.min(this.#failures, 5) * SECOND;
    }
    if (next === null || this.#stopped) return;
    // Timers overflow at 24 days, and waking early costs one read.
    const delay = Math.min(Math.max(0, next - clock.now()), DAY);
    this.#cancelAlarm = clock.after(delay, () => this.wake());
  }
}

/** The earliest of some times, any of which may be absent. */
export function earliest(...times: (number | null)[]): number | null {
  const known = times.filter((time) => time !== null);
  return known.length > 0 ? Math.min(...known) : null;
}

/** Nothing tells a node of another node's writes, so with a remote store a sweep asks this often. */
export const REMOTE_POLL = SECOND;

/** Settles once `busy` lists nothing, since work that ends may have started more. */
export async function untilIdle(busy: () => Promise<void>[]): Promise<void> {
  for (let running = busy(); running.length > 0; running = busy()) await Promise.all(running);
}
