import { type Delivery, membersOf } from "../../history/delivery.ts";
import type { OpenDelivery } from "../state/open_delivery.ts";
import { noteSent, paceOf, windowOf } from "../state/pacing.ts";
import type { Draft } from "./draft.ts";
import type { Allowance, Send } from "./protocol.ts";

/** The requests that a decision starts: as many as the window, the pace and the lane's allowance permit. */
export class Outbox {
  /** The lane starts these once the decision is committed. */
  readonly sends: Send[] = [];
  #requestsLeft: number;
  #bytesLeft: number;
  /** Retries get half of the window, so that bad events that fail slowly cannot crowd out the good. */
  #retriesLeft: number;

  constructor(private readonly draft: Draft, allowance: Allowance) {
    const { webhook, pacing, inFlight, world } = draft;
    this.#requestsLeft = Math.min(
      windowOf(webhook, pacing) - inFlight.size,
      paceOf(pacing, webhook, world.now).allowed,
      // A lane's first request needs no allowance, so that others can never hold it up.
      allowance.requests + Number(inFlight.size === 0),
    );
    this.#bytesLeft = allowance.bytes;
    this.#retriesLeft = Math.ceil(windowOf(webhook, pacing) / 2);
    for (const { isRetry } of inFlight.values()) this.#retriesLeft -= Number(isRetry);
  }

  /** Whether one more request may start. */
  hasRoom(): boolean {
    return this.#requestsLeft > 0 && (this.#bytesLeft > 0 || this.draft.inFlight.size === 0);
  }

  hasRoomFor({ failures }: OpenDelivery): boolean {
    return this.hasRoom() && (failures === 0 || this.#retriesLeft > 0);
  }

  takeOnlyOne(): void {
    this.#requestsLeft = Math.min(this.#requestsLeft, 1);
  }

  /** When the pace lets the next request start, if that is what holds it back. */
  get pacedUntil(): number | null {
    const { pacing, webhook, world } = this.draft;
    return this.#requestsLeft > 0 ? null : paceOf(pacing, webhook, world.now).until;
  }

  /** Whether it could go out as it is. One that looks expired waits until the clock is believed. */
  isSendable({ id, checked, expiresAt }: OpenDelivery): boolean {
    const { webhook, world, inFlight, commands } = this.draft;
    return checked === webhook.revision && expiresAt > world.now && !inFlight.has(id) &&
      !commands.skips.includes(id);
  }

  add(
    kind: Send["kind"],
    delivery: Delivery & Pick<OpenDelivery, "objects" | "bytes"> & Partial<OpenDelivery>,
    details?: Partial<Pick<Send, "askedAt" | "members" | "isRepeat">>,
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
      isRetry: (delivery.failures ?? 0) > 0,
      isRepeat: Boolean(delivery.reopened || delivery.replayed),
      ...details,
    };
    this.sends.push(send);
    draft.inFlight.set(delivery.id, send);
    draft.pacing = noteSent(draft.pacing, draft.world.now);
    this.#requestsLeft--;
    this.#retriesLeft -= Number(send.isRetry);
    this.#bytesLeft -= send.bytes;
  }
}
