// Ending an expired event cannot be undone, and the clock may have jumped ahead by mistake. So an
// event is ended only by the steady time, which lags behind such a jump for an hour. Until then,
// an event that has expired by the time of day is only held back.
import type { World } from "./protocol.ts";

interface Expiring {
  expiresAt: number;
}

/** An event or delivery for which this holds is ended as `expired`. */
export function hasExpired({ expiresAt }: Expiring, world: Pick<World, "steadyNow">): boolean {
  return expiresAt <= world.steadyNow;
}

/** An event or delivery for which this holds is not sent. */
export function mayHaveExpired({ expiresAt }: Expiring, world: Pick<World, "now">): boolean {
  return expiresAt <= world.now;
}
