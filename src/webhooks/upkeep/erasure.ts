import { type Actor, requireScope } from "../../access/actor.ts";
import { audit } from "../../access/audit/record.ts";
import { eventId } from "../../events/event.ts";
import { findEvent } from "../../events/feed.ts";
import { dataExpiry } from "../../events/log/keys.ts";
import { outlastCaches } from "../../platform/cache.ts";
import { MINUTE } from "../../platform/clock.ts";
import { notFound } from "../../platform/errors.ts";
import type { DeliveryId, EventId, OrgId, WebhookId } from "../../platform/ids.ts";
import type { ReadingTransaction } from "../../platform/store/store.ts";
import { type Key, Transaction } from "../../platform/store/transaction.ts";
import type { DeliveryRecord } from "../history/delivery.ts";
import { deliveryKey } from "../history/delivery_store.ts";
import { readBlock, runBlockOf } from "../history/runs.ts";
import { withoutAnswer, withoutAnswersTo } from "../history/stored_answers.ts";
import { readRows } from "../lanes/store/rows.ts";
import type { WebhookParts } from "../managing/parts.ts";
import { revise, withLane } from "../managing/registry.ts";
import { refOf, type WebhookRef } from "../webhook.ts";

/**
 * Marks an erased event whose answers may still be stored, so that a crash cannot leave them
 * behind. A key is this prefix, an organisation and a position.
 */
const UNFINISHED: Key = ["event_erasure"];

/** Data is erased this early, because the purge runs only once a minute and takes a while. */
const ERASE_EARLY_BY = 5 * MINUTE;
const DUE_PER_READ = 256;
/** A commit checks each record and the webhook, and some stores allow only ten checks. */
const RECORDS_PER_COMMIT = 8;

/**
 * Erases an event's data, and the answers stored for it. Each change to a delivery's record comes
 * with a new revision of its webhook, which fails any commit that the lane based on the old record.
 */
export class Erasure {
  constructor(private readonly parts: WebhookParts) {}

  /** `id` may be the event's uid. Erasing an event twice is harmless. */
  async eraseEvent(actor: Actor, id: EventId): Promise<void> {
    requireScope(actor, "webhooks:manage");
    const event = await findEvent(this.parts, actor, id);
    const { orgId, position } = event;
    const mark = new Transaction().set([...UNFINISHED, orgId, position], true);
    if (!event.erased) {
      audit(this.parts, mark, actor, { action: "event.erased", target: eventId(event) });
    }
    await this.parts.eventLog.erase(orgId, [position], mark);
    await this.#finish(orgId, position);
  }

  /** `attempt` counts from 1, up to the delivery's `attempt_count`. */
  async eraseAnswer(
    actor: Actor,
    id: WebhookId,
    deliveryId: DeliveryId,
    attempt: number,
  ): Promise<void> {
    requireScope(actor, "webhooks:manage");
    await this.parts.registry.change(actor, id, async (current, transaction) => {
      const key = deliveryKey(refOf(current.webhook), deliveryId);
      const record = await transaction.read<DeliveryRecord>(key);
      if (record === null) throw notFound("delivery");
      const index = attempt - 1 - (record.attemptCount - record.attempts.length);
      const before = record.attempts[index];
      if (before === undefined) throw notFound("attempt");
      transaction.set(key, {
        ...record,
        attempts: record.attempts.with(index, withoutAnswer(before)),
      });
      audit(this.parts, transaction, actor, {
        action: "delivery.answer_erased",
        target: record.id,
        details: { webhook: current.webhook.id, attempt },
      });
      revise(transaction.markAsPurge(), current, {});
    });
  }

  /** Finishes the erasures that a crash or an error interrupted. */
  async resume(stopping: AbortSignal): Promise<void> {
    for await (const { key: [, orgId, position] } of this.parts.store.scan(UNFINISHED)) {
      if (stopping.aborted) return;
      await this.#finish(orgId as number, position as number);
    }
  }

  /** Erases the events whose publishers asked for a shorter retention than the log's. */
  async eraseDue(stopping: AbortSignal): Promise<void> {
    const { store, eventLog, clockWatch } = this.parts;
    while (!stopping.aborted) {
      const due = await dataExpiry.first(
        store,
        DUE_PER_READ,
        clockWatch.steady.now() + ERASE_EARLY_BY,
      );
      if (due.length === 0) return;
      const byOrg = Map.groupBy(due, ({ subject: [orgId] }) => orgId);
      await Promise.all([...byOrg].map(async ([orgId, entries]) => {
        const positions = entries.map(({ subject: [, position] }) => position);
        await eventLog.erase(orgId, positions);
        await this.#eraseAnswers(orgId, positions);
        const done = new Transaction();
        for (const { key } of entries) done.delete(key);
        await store.commit(done);
      }));
    }
  }

  async #finish(orgId: OrgId, position: number): Promise<void> {
    await this.#eraseAnswers(orgId, [position]);
    await this.parts.store.commit(new Transaction().delete([...UNFINISHED, orgId, position]));
  }

  async #eraseAnswers(orgId: OrgId, positions: number[]): Promise<void> {
    const { store, registry } = this.parts;
    // Wait for other nodes' caches to expire, or a lane there could still read the data.
    await outlastCaches(store);
    const webhooks = await registry.all(orgId);
    await Promise.all(
      webhooks.map(({ webhook }) => this.#eraseAnswersOfWebhook(refOf(webhook), positions)),
    );
  }

  async #eraseAnswersOfWebhook(ref: WebhookRef, positions: number[]): Promise<void> {
    const { store } = this.parts;
    // From this revision on, the lane holds no copy of the data and records no answer to it.
    await this.#commitWithNewRevision(ref, () => Promise.resolve());
    for (const block of new Set(positions.map(runBlockOf))) {
      const keys = (await readBlock(store, ref, block))
        .filter((record) => withoutAnswersTo(positions, record) !== null)
        .map(({ id }) => deliveryKey(ref, id));
      for (let start = 0; start < keys.length; start += RECORDS_PER_COMMIT) {
        await this.#commitWithNewRevision(ref, async (transaction) => {
          for (const key of keys.slice(start, start + RECORDS_PER_COMMIT)) {
            const record = await transaction.read<DeliveryRecord>(key);
            const cleared = record && withoutAnswersTo(positions, record);
            if (cleared) transaction.set(key, cleared);
          }
        });
      }
    }
  }

  async #commitWithNewRevision(
    ref: WebhookRef,
    edit: (transaction: ReadingTransaction) => Promise<void>,
  ): Promise<void> {
    const { store, registry } = this.parts;
    await store.transact(async (transaction) => {
      const rows = await readRows(store, ref);
      if (rows === null) return;
      await edit(transaction.check(rows.webhook).markAsPurge());
      revise(transaction, withLane(rows.webhook.value, rows.record.value), {});
    });
    registry.changed.emit(ref);
  }
}
