import { setImmediate } from "node:timers";
import type { Cancel, Clock } from "../clock.ts";
import { STORE_DEADLINE, StoreUnavailable } from "./deadline.ts";

/** One caller's part of a group. */
export class Waiting<Input, Result> {
  settled = false;
  readonly #outcome = Promise.withResolvers<Result>();

  constructor(readonly input: Input, public deadline: number) {}

  get promise(): Promise<Result> {
    return this.#outcome.promise;
  }

  resolve(result: Result): void {
    this.settled = true;
    this.#outcome.resolve(result);
  }

  reject(error: unknown): void {
    this.settled = true;
    this.#outcome.reject(error);
  }
}

/**
 * Gathers callers while a commit runs, so that many share the next fsync. Those whom `flush`
 * leaves unsettled go first in the following group.
 */
export class GroupQueue<Input, Result> {
  #waiting: Waiting<Input, Result>[] = [];
  #draining = false;
  #cancelAlarm: Cancel = () => {};

  constructor(
    private readonly clock: Clock,
    private readonly flush: (group: Waiting<Input, Result>[]) => Promise<void>,
  ) {}

  submit(input: Input): Promise<Result> {
    const waiting = new Waiting<Input, Result>(input, this.clock.now() + STORE_DEADLINE);
    this.#waiting.push(waiting);
    if (!this.#draining) this.#drain();
    return waiting.promise;
  }

  async #drain(): Promise<void> {
    this.#draining = true;
    this.#enforceDeadlines();
    while (this.#waiting.length > 0) {
      // One turn of the event loop lets requests that have already arrived join this group.
      await new Promise((resolve) => setImmediate(resolve));
      const group = this.#waiting.filter((waiting) => !waiting.settled);
      try {
        if (group.length > 0) await this.flush(group);
      } catch (error) {
        for (const waiting of group) waiting.reject(error);
      }
      this.#waiting = this.#waiting.filter((waiting) => !waiting.settled);
    }
    this.#cancelAlarm();
    this.#draining = false;
  }

  /** One timer serves all: it is set for the nearest deadline, and later callers have later ones. */
  #enforceDeadlines(): void {
    const now = this.clock.now();
    let next = now + STORE_DEADLINE;
    for (const waiting of this.#waiting.filter(({ settled }) => !settled)) {
      // A clock that was set back costs one more wait, not the whole difference.
      waiting.deadline = Math.min(waiting.deadline, now + STORE_DEADLINE);
      if (waiting.deadline <= now) waiting.reject(new StoreUnavailable());
      else next = Math.min(next, waiting.deadline);
    }
    this.#cancelAlarm = this.clock.after(next - now, () => this.#enforceDeadlines());
  }
}
