import type { WebhookId } from "../../../platform/ids.ts";
import type { Platform } from "../../../platform/platform.ts";
import type { Lease } from "../../../platform/store/lease.ts";

/**
 * Whether this node is the one to run a lane. Nodes share the webhooks out between them, and the
 * lease keeps two apart when they disagree. A server that is alone owns every lane.
 */
export class Ownership {
  #isOurShare = true;

  constructor(
    private readonly parts: Pick<Platform, "leases" | "peers">,
    private readonly id: WebhookId,
  ) {}

  /** While this is false, the lane only finishes the requests that it has begun. */
  get isOurShare(): boolean {
    return this.#isOurShare;
  }

  /** Nodes that cannot hear each other all take every lane, so each must read the store afresh. */
  get hearsOfChanges(): boolean {
    return this.parts.leases.alone || this.parts.peers.areHeard;
  }

  /** Nodes have come or gone. True if the lane has thereby become another's share. */
  reassign(): boolean {
    const wasOurs = this.#isOurShare;
    this.#isOurShare = this.parts.peers.isMine(this.id);
    return wasOurs && !this.#isOurShare;
  }

  /** Whether the lane is another node's share, and has no request or lease left on this one. */
  isHandedOver(lease: Lease | null, inFlight: number): boolean {
    return !this.#isOurShare && inFlight === 0 && !this.parts.leases.isMine(lease);
  }

  isHeldElsewhere(lease: Lease | null): boolean {
    return this.parts.leases.isLive(lease) && !this.parts.leases.isMine(lease);
  }
}
