import type { Cancel, Clock } from "./clock.ts";

/** Gives many things the same time limit on one timer, which is far cheaper than one for each. */
export class Deadlines<T> {
  readonly #deadlines = new Map<T, number>();
  #cancelAlarm: Cancel | null = null;

  constructor(
    private readonly clock: Clock,
    private readonly limitMs: number,
    private readonly onLate: (item: T) => void,
  ) {}

  add(item: T): void {
    this.#deadlines.set(item, this.clock.elapsed() + this.limitMs);
    this.#cancelAlarm ??= this.clock.after(this.limitMs, () => this.#enforce());
  }

  delete(item: T): void {
    this.#deadlines.delete(item);
  }

  /** Stops the timer, and answers with what it was still watching. */
  clear(): T[] {
    const watched = [...this.#deadlines.keys()];
    this.#deadlines.clear();
    this.#cancelAlarm?.();
    this.#cancelAlarm = null;
    return watched;
  }

  #enforce(): void {
    const now = this.clock.elapsed();
    const late: T[] = [];
    let next = Infinity;
    for (const [item, deadline] of this.#deadlines) {
      if (deadline <= now) late.push(item);
      else next = Math.min(next, deadline);
    }
    this.#cancelAlarm = next === Infinity
      ? null
      : this.clock.after(next - now, () => this.#enforce());
    for (const item of late) {
      this.#deadlines.delete(item);
      this.onLate(item);
    }
  }
}
