// Spaces requests out, for `max_per_second` and after this process could not make one.
import { SECOND } from "../../../platform/clock.ts";
import type { Webhook } from "../../webhook.ts";
import type { Pacing } from "./lane_record.ts";

/** Long enough for other requests to end and give their sockets back. */
export const REST_AFTER_OWN_TROUBLE = SECOND;
/** Timers are no finer than this many milliseconds, so a faster pace sends in small bursts. */
const PACE_GRAIN = 10;

/** How many requests may start now. If none may, `until` is when the next can. */
export function paceOf(
  { lastSentAt, restUntil }: Pacing,
  { maxPerSecond }: Webhook,
  now: number,
): { allowed: number; until: number | null } {
  const interval = maxPerSecond === null ? 0 : SECOND / maxPerSecond;
  const until = Math.max(lastSentAt + Math.ceil(interval), restUntil);
  if (until > now) return { allowed: 0, until };
  const burst = interval === 0 ? Infinity : Math.min(now - lastSentAt, PACE_GRAIN) / interval;
  return { allowed: Math.max(1, Math.floor(burst)), until: null };
}

/** Ends a rest that is over. A clock that was set back costs one interval, not the whole difference. */
export function bringUpToDate(record: Pacing, now: number): void {
  record.lastSentAt = Math.min(record.lastSentAt, now);
  if (record.restUntil <= now || record.restUntil > now + REST_AFTER_OWN_TROUBLE) {
    record.restUntil = 0;
  }
}
