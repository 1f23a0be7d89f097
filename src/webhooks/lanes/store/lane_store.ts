import { isDeepStrictEqual } from "node:util";
import type { Orgs } from "../../../access/orgs.ts";
import type { EventLog } from "../../../events/log/event_log.ts";
import type { Platform } from "../../../platform/platform.ts";
import type { Lease } from "../../../platform/store/lease.ts";
import { hasAnswer, isAnyErased, withoutAnswer } from "../../history/stored_answers.ts";
import type { Webhook, WebhookRef } from "../../webhook.ts";
import type { Decision, Send, Writes } from "../decision/protocol.ts";
import { addNotice, noticesOf } from "../notices/notices.ts";
import type { LaneState } from "../state/lane_state.ts";
import { readRows, readState, type Rows, toTransaction } from "./rows.ts";

/**
 * Loads one lane from the store, and commits its decisions. It keeps what it last read or wrote, so
 * a busy lane reads nothing. If the store has changed meanwhile, the next commit fails its checks.
 */
export class LaneStore {
  rows: Rows | null = null;
  state: LaneState | null = null;
  #isStale = true;

  constructor(
    private readonly parts: Platform & { eventLog: EventLog; orgs: Orgs },
    private readonly ref: WebhookRef,
    private readonly listener: { changed(): void; leftNotice(): void },
  ) {}

  /** Whether `load` must be called before the next decision. */
  get isStale(): boolean {
    return this.#isStale;
  }

  get lease(): Lease | null {
    return this.rows?.record.value.wake.lease ?? null;
  }

  markStale(): void {
    this.#isStale = true;
  }

  /** Frees the memory of the open deliveries and the queue. */
  unloadState(): void {
    this.state = null;
    this.markStale();
  }

  unloadAll(): void {
    this.rows = null;
    this.unloadState();
  }

  /** False once the webhook or its organisation is deleted. */
  async load(): Promise<boolean> {
    const { store, eventLog, orgs } = this.parts;
    this.#isStale = false;
    const rows = await readRows(store, this.ref);
    if (rows === null || await orgs.find(this.ref[0]) === null) return false;
    const known = this.rows;
    const isSameLane = known?.record.versionstamp === rows.record.versionstamp;
    const isSameWebhook = known?.webhook.versionstamp === rows.webhook.versionstamp;
    if (!isSameLane || !isSameWebhook) this.listener.changed();
    // Secrets are decrypted once for each copy of a webhook, so the known copy is kept.
    if (isSameWebhook) rows.webhook = known.webhook;
    if (!isSameLane || this.state === null) {
      this.state = await readState(store, eventLog, rows.webhook.value, rows.record.value);
    }
    this.rows = rows;
    return true;
  }

  /**
   * False if the webhook or the lane has changed. A decision that changes nothing is not written.
   */
  async commit(decision: Decision): Promise<boolean> {
    const rows = this.rows!;
    const { state, writes: { deliveries, queued, dequeued }, sends } = decision;
    const hasWork = sends.length + deliveries.size + queued.length + dequeued.length > 0;
    const { key, value: before } = rows.record;
    const versionstamp = hasWork || !isDeepStrictEqual(state.record, before)
      ? await this.#write(rows, decision)
      : rows.record.versionstamp;
    if (versionstamp === null) return false;
    this.rows = { webhook: rows.webhook, record: { key, value: state.record, versionstamp } };
    this.state = state;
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

  /**
   * An event may be erased while its request is in flight, which raises the webhook's revision. The
   * receiver's answer may quote the event, so it is then not stored.
   */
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
