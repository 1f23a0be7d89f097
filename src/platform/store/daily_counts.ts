import { DAY } from "../clock.ts";
import type { Store } from "./store.ts";
import type { Key, Transaction } from "./transaction.ts";

function dayKey(series: Key, time: number): Key {
  return ["daily", ...series, Math.floor(time / DAY)];
}

/** Counts by UTC day in the commit that does the work, so that charts never read records. */
export function countDaily(transaction: Transaction, series: Key, now: number, amount = 1): void {
  transaction.add(dayKey(series, now), amount);
}

/** One count a day, oldest first, ending with today. */
export function readDaily(store: Store, series: Key, now: number, days: number): Promise<number[]> {
  const keys = Array.from(
    { length: days },
    (_, day) => dayKey(series, now - (days - 1 - day) * DAY),
  );
  return store.counters(keys);
}
