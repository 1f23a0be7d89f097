// A lane takes a lease in the commit before its requests, which keeps other nodes from sending too.
import { SECOND } from "../../../platform/clock.ts";
import type { Lease } from "../../../platform/store/lease.ts";
import { MAX_TIMEOUT_SECONDS } from "../../webhook.ts";
import type { Draft } from "./draft.ts";

/**
 * A lease outlasts the webhook's timeout by this much, and is renewed when half of that is left.
 */
const LEASE_MARGIN = 20 * SECOND;

export const LONGEST_LEASE = MAX_TIMEOUT_SECONDS * SECOND + LEASE_MARGIN;

/**
 * The lease to store with this decision. Renewing one costs two writes to `laneAgenda`, so the lane
 * keeps its lease for as long as it covers the requests.
 */
export function nextLease(
  { webhook, inFlight, world: { now, holder, alone } }: Draft,
  before: Lease | null,
  { startsRequests, stopping }: { startsRequests: boolean; stopping: boolean },
): Lease | null {
  const left = before?.holder === holder ? before.until - now : 0;
  const held = left > 0 && left <= LONGEST_LEASE ? before : null;
  const timeout = webhook.timeoutSeconds * SECOND;
  const renewed = { holder, until: now + timeout + LEASE_MARGIN };
  if (startsRequests && left <= timeout + LEASE_MARGIN / 2) return renewed;
  if (inFlight.size > 0) return held ?? renewed;
  // A server that is alone keeps an idle lane's lease, which saves two writes for each event.
  return alone && !stopping ? held : null;
}
