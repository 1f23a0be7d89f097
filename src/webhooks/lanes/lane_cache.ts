import { isDeepStrictEqual } from "node:util";
import type { Orgs } from "../../access/orgs.ts";
import type { EventLog } from "../../events/log/event_log.ts";
import type { Platform } from "../../platform/platform.ts";
import { hasAnswer, isAnyErased, withoutAnswer } from "../history/stored_answers.ts";
import type { Webhook, WebhookRef } from "../webhook.ts";
import { addNotice, noticesOf } from "./operator_notices.ts";
import type { Decision, LaneState, Send, Writes } from "./decision/protocol.ts";
import { readRows, readState, type Rows, toTransaction } from "./storage.ts";
import type { Lease } from "../../platform/store/lease.ts";

/**
 * A lane and its webhook, as last read or written. They may since have changed in the store, and
 * the next commit then fails its checks.
 */
export class LaneCache {
  known: { rows: Rows; state: LaneState } | null = null;
  #isStale = true;

  constructor(
    private readonly parts: Platform & { eventLog: EventLog; orgs: Orgs },
    private readonly ref: WebhookRef,
    private readonly listener: { changed(): void; leftNotice(): void },
  ) {}

  get isStale(): boolean {
    return this.#isStale;
  }

  get lease(): Lease | null {
    return this.known?.state.record.wake.lease ?? null;
  }

  markStale(): void {
    this.#isStale = true;
  }

  forget(): void {
    this.known = null;
    this.markStale();
  }

  /** False once the webhook or its organisation is deleted. */
  async read(): Promise<boolean> {
    const { store, eventLog, orgs } = this.parts;
    this.#isStale = false;
    const rows = await readRows(store, this.ref);
    if (rows === null || await orgs.find(this.ref[0]) === null) return false;
    const { known } = this;
    const isSameLane = known?.rows.record.versionstamp === rows.record.versionstamp;
    const isSameWebhook = known?.rows.webhook.versionstamp === rows.webhook.versionstamp;
    if (!isSameLane || !isSameWebhook) this.listener.changed();
    // The webhook's secrets are opened once for each copy of it, so the known copy is kept.
    if (isSameWebhook) rows.webhook = known.rows.webhook;
    this.known = { rows, state: isSameLane ? known.state : await readState(store, eventLog, rows) };
    return true;
  }

  /** False if the webhook or the lane has changed. A decision that changes nothing is not written. */
  async commit(decision: Decision): Promise<boolean> {
    const { rows } = this.known!;
    const { state, writes: { deliveries, queued, dequeued }, sends } = decision;
    const hasWork = sends.length + deliveries.size + queued.length + dequeued.length > 0;
    const { key, value: before } = rows.record;
    const versionstamp = hasWork || !isDeepStrictEqual(state.record, before)
      ? await this.#write(rows, decision)
      : rows.record.versionstamp;
    if (versionstamp === null) return false;
    const record = { key, value: state.record, versionstamp };
    this.known = { rows: { webhook: rows.webhook, record }, state };
    return true;
  }

  async #write(rows: Rows, decision: Decision): Promise<string | null> {
    const { store, clock } = this.parts;
    const webhook = rows.webhook.value;
    for (const send of decision.settled) {
      if (send.revision !== webhook.revision) await this.#dropAnswerIfErased(send, decision.writes);
    }
    const now = clock.now();
    const transaction = await toTransaction(store, rows, decision, now);
    const notices = noticesOf(webhook.id, rows.record.value, decision, now);
    for (const notice of notices) await addNotice(store, transaction, this.ref, notice);
    const versionstamp = await store.commit(transaction);
    if (versionstamp === null) return null;
    if (notices.length > 0) this.listener.leftNotice();
    logDamage(this.parts, webhook, decision.writes);
    return versionstamp;
  }

  /** An event may be erased while its request is in flight. */
  async #dropAnswerIfErased({ delivery, members }: Send, { deliveries }: Writes): Promise<void> {
    const change = deliveries.get(delivery.id);
    if (!change?.attempt || !hasAnswer(change.attempt)) return;
    if (!await isAnyErased(this.parts.eventLog, this.ref[0], members)) return;
    deliveries.set(delivery.id, { ...change, attempt: withoutAnswer(change.attempt) });
  }
}

function logDamage({ log }: Platform, webhook: Webhook, writes: Writes): void {
  for (const { delivery: { status, position } } of writes.deliveries.values()) {
    if (status !== "damaged") continue;
    log.error("an event is damaged", { org_id: webhook.orgId, webhook_id: webhook.id, position });
  }
}
