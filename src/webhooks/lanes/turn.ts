import type { EventTypes } from "../../events/catalog/event_type.ts";
import { eventId, expiresAt, type StoredEvent } from "../../events/event.ts";
import type { EventLog } from "../../events/log/event_log.ts";
import { MINUTE, nextMinute } from "../../platform/clock.ts";
import { nextUlid, ulidOf } from "../../platform/ids.ts";
import { isSuccess } from "../../platform/outbound/client.ts";
import type { Platform } from "../../platform/platform.ts";
import { countDaily } from "../../platform/store/daily_counts.ts";
import { Transaction } from "../../platform/store/transaction.ts";
import {
  asExpired,
  deliveredSeries,
  type Delivery,
  deliveryKey,
  failedSeries,
  saveDelivery,
  withAttempt,
} from "../delivery.ts";
import { selects } from "../selection.ts";
import type { Message, Sent } from "../send.ts";
import { AT_ONCE, laneAgenda, type Webhook, type WebhookRef } from "../webhook.ts";
import type { LogReader } from "./log_reader.ts";
import { afterFailure, type LaneState, LINE_CLEARED, obey, statusOf } from "./state.ts";

/** Bounds how long an outcome waits to be recorded behind events that the webhook does not want. */
const MAX_PASSED_OVER = 1000;

/** One request to make. A redelivery carries its ticket. */
export interface Job extends Message {
  delivery: Delivery;
  ticket?: number;
}

export type TurnParts = Pick<Platform, "store" | "clock" | "random" | "newId"> & {
  eventLog: EventLog;
};

/** What a lane decides between two sends: the last one's outcome, and what to send next. */
export class Turn {
  readonly transaction = new Transaction();
  /** Whether there is more of the log to look through before the lane can rest. */
  unfinished = false;
  readonly #ref: WebhookRef;
  /** Written in this turn, so not in the store yet. */
  readonly #saved = new Map<string, Delivery>();

  constructor(
    private readonly parts: TurnParts,
    private readonly webhook: Webhook,
    public lane: LaneState,
  ) {
    this.#ref = [webhook.orgId, webhook.id];
  }

  record({ delivery: before, ticket }: Job, { answer, attempt }: Sent): void {
    const { clock, random } = this.parts;
    const { orgId, requests } = this.webhook;
    const succeeded = isSuccess(answer);
    const isCurrent = before.id === this.lane.current?.id;
    const delivery = withAttempt(before, ticket ? { ...attempt, redelivery: true } : attempt);
    if (succeeded) delivery.status = "delivered";
    countDaily(this.transaction, (succeeded ? deliveredSeries : failedSeries)(orgId), clock.now());
    if (ticket) this.#useTicket(ticket);
    if (!isCurrent) return this.#save(delivery, true);
    if (succeeded) return this.#clearLine(delivery);

    this.lane = { ...this.lane, current: { ...delivery, status: "retrying" } };
    const { resumes, moves } = this.lane.obeyed;
    // A failure at the old URL, or from before a resume, says nothing of the webhook as it is now.
    if (ticket || resumes !== requests.resumes || moves !== requests.moves) return;
    this.lane = afterFailure(this.lane, answer, random(), clock.now());
  }

  obeyOwner(): void {
    if (this.lane.revision === this.webhook.revision) return;
    const { lane, skipped } = obey(this.webhook, this.lane);
    this.lane = lane;
    if (skipped) this.#clearLine(skipped);
    laneAgenda.remove(this.transaction, AT_ONCE, this.#ref);
  }

  /** Holds in any status, so that a stopped webhook keeps nothing of an event past its time. */
  dropExpired(): void {
    const { current } = this.lane;
    if (current && current.expiresAt <= this.parts.clock.now()) this.#giveUpAsExpired(current);
  }

  get isActive(): boolean {
    return statusOf(this.webhook, this.lane) === "active";
  }

  /** A redelivery was asked for by hand, so like a test it goes out in any status. */
  async nextJob(reader: LogReader, types: EventTypes): Promise<Job | null> {
    const wanted = (event: StoredEvent): boolean => selects(this.webhook, event, types);
    return await this.#nextRedelivery(reader, wanted) ??
      (this.isActive ? await this.#nextInLine(reader, wanted) : null);
  }

  async #nextRedelivery(reader: LogReader, wanted: Wanted): Promise<Job | null> {
    for (const { ticket, deliveryId } of this.webhook.redeliveries) {
      if (ticket <= this.lane.obeyed.redeliveries) continue;
      const delivery = await this.#find(deliveryId);
      const event = delivery && await reader.at(delivery.position);
      const job = event && wanted(event) && await this.#job(delivery, event);
      if (job) return { ...job, ticket };
      this.#useTicket(ticket);
    }
    return null;
  }

  async #nextInLine(reader: LogReader, wanted: Wanted): Promise<Job | null> {
    const { current, retryAt } = this.lane;
    if (current) {
      const event = await reader.at(current.position);
      if (event === null) this.#giveUpAsExpired(current);
      else if (!wanted(event)) this.#clearLine({ ...current, status: "withheld" });
      else if (retryAt !== null && retryAt > this.parts.clock.now()) return null;
      else return await this.#job(current, event);
    }
    for (let passed = 0; passed < MAX_PASSED_OVER; passed++) {
      const { position, missed } = this.lane;
      const next = await reader.next(position);
      if (next === null) return null;
      if ("expiredThrough" in next) {
        const lost = Math.max(0, next.expiredThrough - position);
        this.lane = { ...this.lane, position: position + lost, missed: missed + lost };
      } else if (wanted(next)) return await this.#job(this.#assign(next), next);
      else this.lane = { ...this.lane, position: next.position };
    }
    this.unfinished = true;
    return null;
  }

  async #job(delivery: Delivery, event: StoredEvent): Promise<Job> {
    const data = await this.parts.eventLog.data(event);
    // If it was purged just now, the next run sees that. If not, the worker's back-off applies.
    if (data === null) throw new Error(`The data of ${delivery.eventId} is missing from the store`);
    return { delivery, event, data, sequence: delivery.sequence };
  }

  #assign(event: StoredEvent): Delivery {
    const { lastDeliveryId } = this.lane;
    const fresh = this.parts.newId("dlv");
    // The purge needs a lane's ids in order, also after a node with a faster clock held it.
    const id = fresh > lastDeliveryId ? fresh : `dlv_${nextUlid(ulidOf(lastDeliveryId), 0)}`;
    const sequence = this.lane.sequence + 1;
    const { position } = event;
    const current: Delivery = {
      id,
      eventId: eventId(event),
      eventType: event.type,
      position,
      sequence,
      status: "pending",
      attempts: [],
      attemptCount: 0,
      expiresAt: expiresAt(event),
    };
    this.lane = { ...this.lane, position, sequence, current, lastDeliveryId: id };
    return current;
  }

  /** The failures stand, or a dead endpoint whose backlog keeps expiring would never be paused. */
  #giveUpAsExpired(delivery: Delivery): void {
    this.#save(asExpired(delivery), true);
    this.lane = { ...this.lane, current: null, retryAt: null, missed: this.lane.missed + 1 };
  }

  #clearLine(delivery: Delivery): void {
    const runExpiresAt = nextMinute(delivery.expiresAt);
    // A run that is about to be purged may be gone before this record is written.
    const closing = runExpiresAt <= this.parts.clock.now() + MINUTE;
    this.#save(delivery, closing || runExpiresAt !== this.lane.runExpiresAt);
    this.lane = { ...this.lane, ...LINE_CLEARED, runExpiresAt };
  }

  #save(delivery: Delivery, startsRun: boolean): void {
    saveDelivery(this.transaction, this.#ref, delivery, startsRun);
    this.#saved.set(delivery.id, delivery);
  }

  async #find(id: string): Promise<Delivery | null> {
    if (this.lane.current?.id === id) return this.lane.current;
    return this.#saved.get(id) ??
      await this.parts.store.value<Delivery>(deliveryKey(this.#ref, id));
  }

  #useTicket(ticket: number): void {
    this.lane = { ...this.lane, obeyed: { ...this.lane.obeyed, redeliveries: ticket } };
  }
}

type Wanted = (event: StoredEvent) => boolean;
