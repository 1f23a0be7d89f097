import type { EventTypes } from "../../events/catalog/event_type.ts";
import { SECOND } from "../../platform/clock.ts";
import { isSuccess } from "../../platform/outbound/client.ts";
import type { Platform } from "../../platform/platform.ts";
import { countDaily } from "../../platform/store/daily_counts.ts";
import { deliveredSeries, failedSeries, membersOf, withAttempt } from "../delivery.ts";
import { selects } from "../selection.ts";
import type { Sent } from "../send.ts";
import { isPlainSuccess } from "../streak.ts";
import { AT_ONCE, laneAgenda, type Webhook } from "../webhook.ts";
import { Ledger } from "./ledger.ts";
import { Line, type Parcel } from "./line.ts";
import type { LogReader } from "./log_reader.ts";
import { afterFailure, type LaneState, obey, statusOf } from "./state.ts";
import { RECENT_LENGTH } from "./stored.ts";

/** One request to make. A redelivery carries its ticket. */
export interface Job extends Parcel {
  ticket?: number;
}

type Parts = Pick<Platform, "store" | "clock" | "random" | "newId">;

/** What a lane decides between two sends: the last one's outcome, and what to send next. */
export class Turn {
  readonly ledger: Ledger;
  readonly line: Line;
  /** Set when `max_per_second` allows no request yet. */
  pacedUntil: number | null = null;

  constructor(
    private readonly parts: Parts,
    private readonly webhook: Webhook,
    lane: LaneState,
    reader: LogReader,
    types: EventTypes,
  ) {
    this.ledger = new Ledger(parts, [webhook.orgId, webhook.id], lane);
    this.line = new Line(webhook, this.ledger, reader, (event) => selects(webhook, event, types));
  }

  get isActive(): boolean {
    return statusOf(this.webhook, this.ledger.lane) === "active";
  }

  record({ delivery: before, packet, ticket }: Job, { answer, attempt }: Sent): void {
    const { ledger, webhook: { orgId, requests }, parts: { clock, random } } = this;
    const succeeded = isSuccess(answer);
    const delivery = withAttempt(before, ticket ? { ...attempt, redelivery: true } : attempt);
    // A redelivery of part of a batch leaves the rest as the gap that it was.
    if (succeeded && packet.members.length === membersOf(before).length) {
      delivery.status = "delivered";
    }
    ledger.update({ lastSentAt: attempt.at });
    if (ticket) this.#useTicket(ticket);
    const wasCurrent = before.id === ledger.lane.current?.id;
    if (wasCurrent && isPlainSuccess(delivery)) return ledger.finishPlainly(delivery);
    const series = (succeeded ? deliveredSeries : failedSeries)(orgId);
    countDaily(ledger.transaction, series, clock.now(), succeeded ? packet.members.length : 1);
    if (!wasCurrent) return ledger.save(delivery);
    if (succeeded) return ledger.finish(delivery);

    ledger.update({ current: { ...delivery, status: "retrying" } });
    const { resumes, moves } = ledger.lane.obeyed;
    // A failure at the old URL, or from before a resume, says nothing of the webhook as it is now.
    if (ticket || resumes !== requests.resumes || moves !== requests.moves) return;
    ledger.lane = afterFailure(ledger.lane, answer, random(), clock.now());
  }

  obeyOwner(): void {
    const { ledger, webhook } = this;
    if (ledger.lane.revision === webhook.revision) return;
    const { lane, skipped } = obey(webhook, ledger.lane);
    ledger.lane = lane;
    if (skipped) ledger.finish(skipped);
    laneAgenda.remove(ledger.transaction, AT_ONCE, ledger.ref);
  }

  /** A redelivery was asked for by hand, so like a test it goes out in any status. */
  async nextJob(): Promise<Job | null> {
    this.pacedUntil = this.#pace();
    if (this.pacedUntil !== null) return null;
    const job = await this.#nextRedelivery();
    if (job || !this.isActive) return job;
    const parcel = await this.line.front();
    return (this.ledger.lane.retryAt ?? 0) > this.parts.clock.now() ? null : parcel;
  }

  /** Recent deliveries stay in the lane's record only while it goes straight on to a first attempt. */
  close(job: Job | null): void {
    const { ledger } = this;
    if (job?.delivery.attemptCount !== 0 || ledger.lane.recent.length > RECENT_LENGTH) {
      ledger.fileRecent();
    }
  }

  #pace(): number | null {
    const { ledger, webhook: { maxPerSecond } } = this;
    if (maxPerSecond === null) return null;
    const now = this.parts.clock.now();
    // A clock that was set back costs one interval, not the whole difference.
    if (ledger.lane.lastSentAt > now) ledger.update({ lastSentAt: now });
    const allowedAt = ledger.lane.lastSentAt + Math.ceil(SECOND / maxPerSecond);
    return allowedAt > now ? allowedAt : null;
  }

  async #nextRedelivery(): Promise<Job | null> {
    const { ledger } = this;
    for (const { ticket, deliveryId } of this.webhook.redeliveries) {
      if (ticket <= ledger.lane.obeyed.redeliveries) continue;
      const delivery = await ledger.find(deliveryId);
      if (delivery) {
        const { packet, whole } = await this.line.repack(delivery);
        const blocksLine = delivery === ledger.lane.current;
        if (whole || (packet.first && !blocksLine)) return { delivery, packet, ticket };
        // Part of it must not pass for all of it, so the line makes it up anew.
        const remade = packet.first && await this.line.front();
        if (remade) return { ...remade, ticket };
      }
      this.#useTicket(ticket);
    }
    return null;
  }

  #useTicket(ticket: number): void {
    this.ledger.update({ obeyed: { ...this.ledger.lane.obeyed, redeliveries: ticket } });
  }
}
