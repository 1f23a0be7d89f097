import { type Delivery, membersOf } from "../../history/delivery.ts";
import { MAX_GIVEN_UP } from "../../retry_policy.ts";
import type { Draft } from "./draft.ts";
import { type Backlog, sendInOrder } from "./ordering.ts";
import type { Input, Send } from "./protocol.ts";
import { type OpenDelivery, retryTimeOf } from "./state.ts";
import { goesOneByOne, statusOf, windowOf } from "./record.ts";
import { bringUpToDate, paceOf } from "./pacing.ts";

/** Decides how many requests may start now, and which kinds. `ordering.ts` picks the events. */
export class SendPlanner {
  /** Set when the pace, or a rest after this process's own trouble, holds requests back. */
  pacedUntil: number | null;
  #requestsLeft: number;
  #bytesLeft: number;
  #isProbe = false;

  constructor(private readonly draft: Draft, private readonly input: Input) {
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
  send(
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
      isProbe: this.#isProbe,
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

  /** Reopened deliveries go in any status. The rest goes only while the webhook is active. */
  sendWhatIsDue(): void {
    const { draft, input: { ahead } } = this;
    const { webhook, record, world: { now } } = draft;
    const open = [...draft.open.values()].sort((a, b) => a.sequence - b.sequence);
    const isDue = (delivery: OpenDelivery): boolean => retryTimeOf(delivery, record, now) <= now;
    const reopened = open.filter(({ reopened }) => reopened);
    if (reopened.length > 0) {
      sendInOrder(draft, this, { open: reopened, queue: [], ahead: null }, isDue);
    }
    if (statusOf(webhook, record) !== "active" || record.givenUp >= MAX_GIVEN_UP) return;

    const backlog = { open: open.filter(({ reopened }) => !reopened), queue: draft.queue, ahead };
    if (ahead === null) draft.decideAgain();
    else if (!goesOneByOne(webhook, record)) sendInOrder(draft, this, backlog, isDue);
    else if (draft.inFlight.size === 0) this.#sendOne(backlog);
  }

  /** In strict order or an outage, the webhook's retry time counts and not each delivery's own. */
  #sendOne(backlog: Backlog): void {
    const { record, webhook, world } = this.draft;
    const isRetryDue = (record.retryAt ?? 0) <= world.now;
    this.#requestsLeft = Math.min(this.#requestsLeft, 1);
    this.#isProbe = isRetryDue;
    if (webhook.order === "strict") {
      if (isRetryDue) sendInOrder(this.draft, this, backlog, () => true);
    } else if (isRetryDue) this.#probe(backlog);
    else if (record.spareProbes > 0) this.#spareProbe(backlog);
  }

  /** Tries the event that has failed least, so that a few bad ones cannot pose as an outage. */
  #probe(backlog: Backlog): void {
    const { draft } = this;
    sendInOrder(draft, this, backlog, hasNeverFailed);
    const failureCounts = new Set(backlog.open.map(({ failures }) => failures));
    for (const most of [...failureCounts].sort((a, b) => a - b)) {
      if (draft.sends.length > 0 || draft.unfinished) break;
      const numbered = { open: backlog.open, queue: draft.queue, ahead: null };
      sendInOrder(draft, this, numbered, ({ failures }) => failures <= most);
    }
    if (draft.sends.length > 0) draft.record.spareProbes = 0;
  }

  /** Tries a new event before the next probe is due. Its failure is no step of the retry schedule. */
  #spareProbe(backlog: Backlog): void {
    const { draft } = this;
    sendInOrder(draft, this, backlog, hasNeverFailed);
    if (draft.sends.length > 0) draft.record.spareProbes--;
  }
}

function hasNeverFailed({ failures }: OpenDelivery): boolean {
  return failures === 0;
}
