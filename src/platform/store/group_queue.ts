import { setImmediate } from "node:timers";
import type { Cancel, Clock } from "../clock.ts";
import { STORE_DEADLINE, StoreUnavailable } from "./deadline.ts";

/** One caller's part of a group. */
export class Waiting<Input, Result> {
  settled = false;
  readonly #outcome = Promise.withResolvers<Result>();
  readonly #cancelDeadline: Cancel;

  constructor(readonly input: Input, clock: Clock) {
    this.#cancelDeadline = clock.after(STORE_DEADLINE, () => this.reject(new StoreUnavailable()));
  }

  get promise(): Promise<Result> {
    return this.#outcome.promise;
  }

  resolve(result: Result): void {
    this.#settle();
    this.#outcome.resolve(result);
  }

  reject(error: unknown): void {
    this.#settle();
    this.#outcome.reject(error);
  }

  #settle(): void {
    this.settled = true;
    this.#cancelDeadline();
  }
}

/**
 * Gathers callers while a commit runs, so that many share the next fsync. Those whom `flush`
 * leaves unsettled go first in the following group.
 */
export class GroupQueue<Input, Result> {
  #waiting: Waiting<Input, Result>[] = [];
  #draining = false;

  constructor(
    private readonly clock: Clock,
    private readonly flush: (group: Waiting<Input, Result>[]) => Promise<void>,
  ) {}

  submit(input: Input): Promise<Result> {
    const waiting = new Waiting<Input, Result>(input, this.clock);
    this.#waiting.push(waiting);
    if (!this.#draining) this.#drain();
    return waiting.promise;
  }

  async #drain(): Promise<void> {
    this.#draining = true;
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
    this.#draining = false;
  }
}
