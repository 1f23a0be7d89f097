export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export type Cancel = () => void;

/** The only source of time, so that tests can cross days without waiting. */
export interface Clock {
  /** Milliseconds since the Unix epoch. */
  now(): number;
  /** Milliseconds from any start. Like `after`, it ignores a change to the time of day. */
  elapsed(): number;
  after(ms: number, callback: () => void): Cancel;
}

/** A number in [0, 1), for jitter only. Secrets and ids come from `node:crypto`. */
export type Random = () => number;

export const systemClock: Clock = {
  now: () => Date.now(),
  elapsed: () => performance.now(),
  after(ms: number, callback: () => void): Cancel {
    // A negative wait would have Node's timers print a warning into the log.
    const timer = setTimeout(callback, Math.max(0, ms));
    return () => clearTimeout(timer);
  },
};

/** A busy server writes the same millisecond many times over. */
let lastFormatted = { ms: NaN, text: "" };

export function isoTime(ms: number): string {
  if (ms !== lastFormatted.ms) lastFormatted = { ms, text: new Date(ms).toISOString() };
  return lastFormatted.text;
}

export function isoTimeOrNull(ms: number | null): string | null {
  return ms === null ? null : isoTime(ms);
}

/** The result of `work`, or that of `late` (which may throw) once `ms` have passed. */
export function within<T>(clock: Clock, ms: number, work: Promise<T>, late: () => T): Promise<T> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(ms, () => resolve(Promise.resolve().then(late)));
    work.finally(cancel).then(resolve, reject);
  });
}

export function pause(clock: Clock, ms: number): Promise<void> {
  return new Promise((resolve) => clock.after(ms, resolve));
}

/** Rounds up to a whole minute, so that a minute's records share one entry in an index by time. */
export function nextMinute(ms: number): number {
  return Math.ceil(ms / MINUTE) * MINUTE;
}
