import type { Cancel, Clock } from "./clock.ts";

/** Gives many things a time limit on one timer, which is far cheaper than one for each. */
export class Deadlines<T> {
  readonly #deadlines = new Map<T, number>();
  #alarm: { at: number; cancel: Cancel } | null = null;

  constructor(
    private readonly clock: Clock,
    private readonly limitMs: number,
    private readonly onLate: (item: T) => void,
  ) {}

  add(item: T, limitMs = this.limitMs): void {
    const now = this.clock.elapsed();
    this.#deadlines.set(item, now + limitMs);
    if (now + limitMs < (this.#alarm?.at ?? Infinity)) this.#setAlarm(now + limitMs, now);
  }

  delete(item: T): void {
    this.#deadlines.delete(item);
  }

  /** Stops the timer, and answers with what it was still watching. */
  clear(): T[] {
    const watched = [...this.#deadlines.keys()];
    this.#deadlines.clear();
    this.#setAlarm(Infinity, 0);
    return watched;
  }

  #setAlarm(at: number, now: number): void {
    this.#alarm?.cancel();
    this.#alarm = at === Infinity
      ? null
      : { at, cancel: this.clock.after(at - now, () => this.#enforce()) };
  }

  #enforce(): void {
    const now = this.clock.elapsed();
    const late: T[] = [];
    let next = Infinity;
    for (const [item, deadline] of this.#deadlines) {
      if (deadline <= now) late.push(item);
      else next = Math.min(next, deadline);
    }
    this.#setAlarm(next, now);
    for (const item of late) {
      this.#deadlines.delete(item);
      this.onLate(item);
    }
  }
}
