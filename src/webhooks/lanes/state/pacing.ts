// How many requests may start: within the window, and no faster than `max_per_second`.
import { SECOND } from "../../../platform/clock.ts";
import type { Webhook } from "../../webhook.ts";

/** Long enough for other requests to end and give their sockets back. */
const REST_AFTER_OWN_TROUBLE = SECOND;
/** Timers are no finer than this many milliseconds, so a faster pace sends in small bursts. */
const PACE_GRAIN = 10;

export interface Pacing {
  /** Fewer requests at once than the webhook allows, after a 429. */
  readonly window: number | null;
  readonly lastSentAt: number;
  /** No request starts before this time, because the process itself could not send one. */
  readonly restUntil: number;
}

export const UNPACED: Pacing = { window: null, lastSentAt: 0, restUntil: 0 };

/** How many requests may be in flight. */
export function windowOf({ order, concurrency }: Webhook, { window }: Pacing): number {
  return order === "strict" ? 1 : Math.min(concurrency, Math.floor(window ?? Infinity));
}

/** To half of what it was when the request began, so that several 429s at once halve it once. */
export function narrowWindow(pacing: Pacing, webhook: Webhook, windowThen: number): Pacing {
  if (webhook.order === "strict") return pacing;
  return { ...pacing, window: Math.min(windowOf(webhook, pacing), Math.max(1, windowThen / 2)) };
}

/** It grows by one for each window's worth of successes. */
export function widenWindow(pacing: Pacing, { concurrency }: Webhook): Pacing {
  if (pacing.window === null) return pacing;
  const wider = pacing.window + 1 / pacing.window;
  return { ...pacing, window: wider < concurrency ? wider : null };
}

export function restoreWindow(pacing: Pacing): Pacing {
  return { ...pacing, window: null };
}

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

export function noteSent(pacing: Pacing, at: number): Pacing {
  return at > pacing.lastSentAt ? { ...pacing, lastSentAt: at } : pacing;
}

export function restAfterOwnTrouble(pacing: Pacing, now: number): Pacing {
  return { ...pacing, restUntil: now + REST_AFTER_OWN_TROUBLE };
}

/** Ends a rest that is over. A clock that was set back costs one interval, not the whole difference. */
export function bringUpToDate({ window, lastSentAt, restUntil }: Pacing, now: number): Pacing {
  const isResting = restUntil > now && restUntil <= now + REST_AFTER_OWN_TROUBLE;
  return { window, lastSentAt: Math.min(lastSentAt, now), restUntil: isResting ? restUntil : 0 };
}
