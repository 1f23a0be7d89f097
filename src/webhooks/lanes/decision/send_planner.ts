import { type Delivery, membersOf } from "../../history/delivery.ts";
import type { Draft } from "./draft.ts";
import type { Input, Send } from "./protocol.ts";
import type { OpenDelivery } from "./state.ts";
import { windowOf } from "./lane_record.ts";
import { bringUpToDate, paceOf } from "./pacing.ts";

/** Takes a decision's requests, as many as the window, the pace and the lane's allowance let start. */
export class SendPlanner {
  /** Set when the pace, or a rest after this process's own trouble, holds requests back. */
  pacedUntil: number | null;
  #requestsLeft: number;
  #bytesLeft: number;
  #advancesSchedule = false;

  constructor(private readonly draft: Draft, input: Input) {
    const { webhook, record, inFlight, world: { now } } = draft;
    bringUpToDate(record, now);
    const pace = paceOf(record, webhook, now);
    this.pacedUntil = pace.until;
    // A lane's first request needs no allowance, so that others can never hold it up.
    const allowed = input.allowance.requests + Number(inFlight.size === 0);
    this.#requestsLeft = Math.min(
      windowOf(webhook, record) - inFlight.size,
      allowed,
      pace.allowed,
    );
    this.#bytesLeft = input.allowance.bytes;
  }

  /** Whether one more request may start. */
  hasRoom(): boolean {
    return this.#requestsLeft > 0 && (this.#bytesLeft > 0 || this.draft.inFlight.size === 0);
  }

  /** Whether it could go out as it is. One that looks expired waits until the clock is believed. */
  isSendable({ id, checked, expiresAt }: OpenDelivery): boolean {
    const { webhook, world, inFlight, record } = this.draft;
    return checked === webhook.revision && expiresAt > world.now && !inFlight.has(id) &&
      !record.skips.includes(id);
  }

  /** Adds a request to the decision. The lane starts it once the decision is committed. */
  plan(
    delivery: Delivery & Pick<OpenDelivery, "objects" | "bytes"> & Partial<OpenDelivery>,
    details?: Partial<Pick<Send, "redelivery" | "members" | "isRepeat">>,
  ): void {
    const { webhook, record, world, inFlight, sends } = this.draft;
    const send: Send = {
      delivery,
      members: membersOf(delivery),
      objects: delivery.objects,
      bytes: delivery.bytes,
      revision: webhook.revision,
      window: windowOf(webhook, record),
      advancesSchedule: this.#advancesSchedule,
      isRepeat: Boolean(delivery.reopened || delivery.replayed),
      redelivery: null,
      ...details,
    };
    sends.push(send);
    inFlight.set(delivery.id, send);
    record.lastSentAt = world.now;
    this.#requestsLeft--;
    this.#bytesLeft -= send.bytes;
    if (this.#requestsLeft === 0) this.pacedUntil = paceOf(record, webhook, world.now).until;
  }

  /** From here on it takes one request, and only if none is in flight. */
  goOneAtATime({ advancesSchedule }: Pick<Send, "advancesSchedule">): void {
    this.#requestsLeft = this.draft.inFlight.size > 0 ? 0 : Math.min(this.#requestsLeft, 1);
    this.#advancesSchedule = advancesSchedule;
  }
}
