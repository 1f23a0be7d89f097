import { type Delivery, membersOf } from "../../../history/delivery.ts";
import { isOnOwnSchedule } from "../../state/delivery_retry.ts";
import type { OpenDelivery } from "../../state/open_delivery.ts";
import { noteSent, paceOf, windowOf } from "../../state/pacing.ts";
import type { Draft } from "../draft.ts";
import { mayHaveExpired } from "../expiry.ts";
import type { Quota, Send } from "../protocol.ts";

/** The requests that a decision starts: as many as the window, the pace and the quota allow. */
export class SendPlan {
  /** The lane starts these once the decision is committed. */
  readonly sends: Send[] = [];
  #requestsLeft: number;
  #bytesLeft: number;
  /**
   * Retries get half of the window, so that bad events that fail slowly cannot crowd out good ones.
   */
  #retrySlotsLeft: number;

  constructor(private readonly draft: Draft, quota: Quota) {
    const { webhook, pacing, inFlight, world } = draft;
    const window = windowOf(webhook, pacing);
    this.#requestsLeft = Math.min(
      window - inFlight.size,
      paceOf(pacing, webhook, world.now).allowed,
      // A lane's first request needs no quota, so that other lanes can never stop it.
      quota.requests + Number(inFlight.size === 0),
    );
    this.#bytesLeft = quota.bytes;
    this.#retrySlotsLeft = Math.ceil(window / 2);
    for (const { usesRetrySlot } of inFlight.values()) {
      this.#retrySlotsLeft -= Number(usesRetrySlot);
    }
  }

  /** Whether one more request may start. */
  hasRoom(): boolean {
    return this.#requestsLeft > 0 && (this.#bytesLeft > 0 || this.draft.inFlight.size === 0);
  }

  hasRoomFor(delivery: OpenDelivery): boolean {
    return this.hasRoom() && (!isOnOwnSchedule(delivery) || this.#retrySlotsLeft > 0);
  }

  limitToOne(): void {
    this.#requestsLeft = Math.min(this.#requestsLeft, 1);
  }

  /** When the pace lets the next request start, if the pace is what holds it back. */
  get pacedUntil(): number | null {
    const { pacing, webhook, world } = this.draft;
    return this.#requestsLeft > 0 ? null : paceOf(pacing, webhook, world.now).until;
  }

  /** False for a delivery that is in flight, is about to be skipped, or must first be rechecked. */
  isSendable(delivery: OpenDelivery): boolean {
    const { webhook, world, inFlight, commands } = this.draft;
    return delivery.checked === webhook.revision && !mayHaveExpired(delivery, world) &&
      !inFlight.has(delivery.id) && !commands.skips.includes(delivery.id);
  }

  add(
    kind: Send["kind"],
    delivery: Delivery & Pick<OpenDelivery, "objects" | "bytes"> & Partial<OpenDelivery>,
    details?: Partial<Pick<Send, "commandRevision" | "members" | "isRepeat">>,
  ): void {
    const { draft } = this;
    const send: Send = {
      kind,
      delivery,
      members: membersOf(delivery),
      objects: delivery.objects,
      bytes: delivery.bytes,
      revision: draft.webhook.revision,
      window: windowOf(draft.webhook, draft.pacing),
      usesRetrySlot: isOnOwnSchedule(delivery),
      isRepeat: Boolean(delivery.reopened || delivery.replayed),
      ...details,
    };
    this.sends.push(send);
    draft.inFlight.set(delivery.id, send);
    draft.pacing = noteSent(draft.pacing, draft.world.now);
    this.#requestsLeft--;
    this.#retrySlotsLeft -= Number(send.usesRetrySlot);
    this.#bytesLeft -= send.bytes;
  }
}
