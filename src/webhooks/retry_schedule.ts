import { HOUR, MINUTE, SECOND } from "../platform/clock.ts";
import type { Answer } from "../platform/outbound/client.ts";
import { retryAfterMs } from "../platform/outbound/retry_after.ts";

const LONGEST_WAIT = 26 * HOUR;

const WAITS = [
  5 * SECOND,
  MINUTE,
  5 * MINUTE,
  30 * MINUTE,
  2 * HOUR,
  6 * HOUR,
  14 * HOUR,
  22 * HOUR,
  LONGEST_WAIT,
];

/** This many failures in a row pause a webhook. */
export const MAX_FAILURES = WAITS.length + 1;

/** The wait after failure number `failures`. `jitter`, from 0 to 1, takes off up to a tenth. */
export function retryDelay(failures: number, answer: Answer, jitter: number, now: number): number {
  const scheduled = (WAITS[failures - 1] ?? LONGEST_WAIT) * (1 - jitter / 10);
  const busy = answer.status === 429 || answer.status === 503;
  const asked = busy ? retryAfterMs(answer.retryAfter, now) : 0;
  return Math.ceil(Math.max(scheduled, Math.min(asked, LONGEST_WAIT)));
}
