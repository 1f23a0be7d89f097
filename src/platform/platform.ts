import type { Clock, Random } from "./clock.ts";
import type { NewId } from "./ids.ts";
import type { Logger } from "./log.ts";
import type { Meters } from "./meters.ts";
import type { Outbound } from "./outbound/client.ts";
import type { Sealer } from "./sealing.ts";
import type { Leases } from "./store/lease.ts";
import type { Store } from "./store/store.ts";

/** What every feature stands on. Each takes the parts it needs with `Pick`. */
export interface Platform {
  clock: Clock;
  random: Random;
  newId: NewId;
  log: Logger;
  meters: Meters;
  store: Store;
  sealer: Sealer;
  leases: Leases;
  outbound: Outbound;
}
