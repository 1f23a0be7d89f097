// How many requests may start. The window limits how many are in flight at once, and the pace is
// the webhook's `max_per_second`.
import { SECOND } from "../../../platform/clock.ts";
import type { Webhook } from "../../webhook.ts";

/** Long enough for other requests to end and give their sockets back. */
const COOLDOWN = SECOND;
/** Timers are no finer than this many milliseconds, so a faster pace sends in small bursts. */
const PACE_GRAIN = 10;

export interface Pacing {
  /** After a 429, a window that is smaller than the webhook's `concurrency`. Otherwise null. */
  readonly window: number | null;
  readonly lastSentAt: number;
  /** No request starts before this time, because the process itself failed to make one. */
  readonly cooldownUntil: number;
}

export const UNPACED: Pacing = { window: null, lastSentAt: 0, cooldownUntil: 0 };

/** How many requests may be in flight. */
export function windowOf({ order, concurrency }: Webhook, { window }: Pacing): number {
  return order === "strict" ? 1 : Math.min(concurrency, Math.floor(window ?? Infinity));
}

/** A 429 halves the window that its request began with, so several at once halve it only once. */
export function narrowWindow(pacing: Pacing, webhook: Webhook, windowThen: number): Pacing {
  if (webhook.order === "strict") return pacing;
  return { ...pacing, window: Math.min(windowOf(webhook, pacing), Math.max(1, windowThen / 2)) };
}

/** A narrowed window grows by one for each window's worth of successes. */
export function widenWindow(pacing: Pacing, { concurrency }: Webhook): Pacing {
  if (pacing.window === null) return pacing;
  const wider = pacing.window + 1 / pacing.window;
  return { ...pacing, window: wider < concurrency ? wider : null };
}

export function restoreWindow(pacing: Pacing): Pacing {
  return { ...pacing, window: null };
}

/** How many requests the pace allows now. If it allows none, `until` is when the next may go. */
export function paceOf(
  { lastSentAt, cooldownUntil }: Pacing,
  { maxPerSecond }: Webhook,
  now: number,
): { allowed: number; until: number | null } {
  const interval = maxPerSecond === null ? 0 : SECOND / maxPerSecond;
  const until = Math.max(lastSentAt + Math.ceil(interval), cooldownUntil);
  if (until > now) return { allowed: 0, until };
  const burst = interval === 0 ? Infinity : Math.min(now - lastSentAt, PACE_GRAIN) / interval;
  return { allowed: Math.max(1, Math.floor(burst)), until: null };
}

export function noteSent(pacing: Pacing, at: number): Pacing {
  return at > pacing.lastSentAt ? { ...pacing, lastSentAt: at } : pacing;
}

export function startCooldown(pacing: Pacing, now: number): Pacing {
  return { ...pacing, cooldownUntil: now + COOLDOWN };
}

/** Drops a cooldown that is over, and times that lie ahead because the clock was set back. */
export function clampPacing({ window, lastSentAt, cooldownUntil }: Pacing, now: number): Pacing {
  const isCooling = cooldownUntil > now && cooldownUntil <= now + COOLDOWN;
  return {
    window,
    lastSentAt: Math.min(lastSentAt, now),
    cooldownUntil: isCooling ? cooldownUntil : 0,
  };
}
