import { FIRST_ORG, readOrg } from "../../../access/orgs.ts";
import type { Publisher } from "../../../events/publish.ts";
import { HOUR, isoTime, MINUTE } from "../../../platform/clock.ts";
import type { JsonObject } from "../../../platform/http/json.ts";
import type { OrgId, WebhookId } from "../../../platform/ids.ts";
import type { Platform } from "../../../platform/platform.ts";
import type { Entry } from "../../../platform/store/store.ts";
import {
  type Key,
  TEMPORARY,
  type TemporaryKey,
  Transaction,
} from "../../../platform/store/transaction.ts";
import { Worker } from "../../../platform/worker.ts";
import { DELIVERY_FAILED, type Notice, NOTICES_PREFIX } from "./notices.ts";

/** For each organisation. Failed deliveries have a count of their own, and never delay a halt. */
const MAX_PER_HOUR = 60;
/** After a webhook's `operator.delivery_failed`, its next failures gather for this long. */
const GATHERING_TIME = 10 * MINUTE;

/** Followed by an organisation. The row holds the one event that is on its way into the log. */
const OUTBOX_PREFIX: Key = ["operator_outbox"];

interface Outgoing {
  /** An idempotency key, so that a second try after a crash or on another node stores nothing. */
  occasion: string;
  type: string;
  webhookId: WebhookId;
  data: JsonObject;
}

const recentKey = (orgId: OrgId): TemporaryKey => [TEMPORARY, "operator_recent", orgId];

/** An event of the last hour. It names its webhook if it told of failed deliveries. */
type Recent = [at: number, failing: WebhookId | null];

/** Turns the lanes' notices into `operator.*` events in the first organisation's log. */
export class OperatorEvents {
  readonly worker: Worker;
  readonly #withNews = new Set<OrgId>();
  #mustSweep = false;

  constructor(private readonly parts: Platform & { publisher: Publisher }) {
    this.worker = new Worker(parts, "operator events", () => this.#run());
  }

  wake(orgId: OrgId): void {
    this.#withNews.add(orgId);
    this.worker.wake();
  }

  /** Finds the notices that had to wait, and those that a crash left behind. */
  sweep(): Promise<void> {
    this.#mustSweep = true;
    return this.worker.wake();
  }

  async #run(): Promise<null> {
    if (this.#mustSweep) {
      this.#mustSweep = false;
      for (const prefix of [NOTICES_PREFIX, OUTBOX_PREFIX]) {
        for await (const { key } of this.parts.store.scan(prefix)) {
          this.#withNews.add(key[1] as number);
        }
      }
    }
    for (const orgId of this.#withNews) {
      if (this.worker.isStopped) break;
      this.#withNews.delete(orgId);
      await this.#tellOf(orgId).catch((error) => {
        this.#withNews.add(orgId);
        throw error;
      });
    }
    return null;
  }

  async #tellOf(orgId: OrgId): Promise<void> {
    // A crash may have left an event in the outbox.
    await this.#emptyOutbox(orgId);
    while (!this.worker.isStopped && await this.#fillOutbox(orgId)) await this.#emptyOutbox(orgId);
  }

  async #emptyOutbox(orgId: OrgId): Promise<void> {
    const { store, publisher } = this.parts;
    const outbox = await store.get<Outgoing>([...OUTBOX_PREFIX, orgId]);
    if (outbox.value === null) return;
    const { occasion, type, webhookId, data } = outbox.value;
    const event = { type, objectType: "webhook", objectId: webhookId, data };
    await publisher.announce(FIRST_ORG, occasion, event);
    await store.commit(new Transaction().check(outbox).delete(outbox.key));
  }

  /** Moves the oldest notice that the rate allows into the outbox. False when there is none. */
  #fillOutbox(orgId: OrgId): Promise<boolean> {
    const { store, clock, newId } = this.parts;
    return store.transact(async (transaction) => {
      const now = clock.now();
      const [waiting, told] = await Promise.all([
        Array.fromAsync(store.scan<Notice>([...NOTICES_PREFIX, orgId])),
        transaction.read<Recent[]>(recentKey(orgId)),
      ]);
      const recent = (told ?? []).filter(([at]) => Math.abs(now - at) < HOUR);
      const next = waiting.sort(oldestFirst).find(({ value }) => mayTell(value, recent, now));
      if (next === undefined) return false;
      const outboxKey = [...OUTBOX_PREFIX, orgId];
      if (await transaction.read(outboxKey)) return true;
      transaction.check(next).delete(next.key);
      const org = await readOrg(transaction, orgId);
      if (org === null) return true;
      const { type, webhookId, at, count } = next.value;
      const data = { org_id: orgId, org_uid: org.uid, ...next.value.data, count, at: isoTime(at) };
      recent.push([now, type === DELIVERY_FAILED ? webhookId : null]);
      const outgoing: Outgoing = { occasion: newId("evt"), type, webhookId, data };
      transaction.set(outboxKey, outgoing).setTemporary(recentKey(orgId), recent, HOUR);
      return true;
    });
  }
}

function oldestFirst(a: Entry<Notice>, b: Entry<Notice>): number {
  return a.value.at - b.value.at || a.versionstamp!.localeCompare(b.versionstamp!, "en");
}

function mayTell({ type, webhookId }: Notice, recent: Recent[], now: number): boolean {
  const isFailure = type === DELIVERY_FAILED;
  const alike = recent.filter(([, failing]) => (failing !== null) === isFailure);
  return alike.length < MAX_PER_HOUR &&
    !alike.some(([at, failing]) => failing === webhookId && Math.abs(now - at) < GATHERING_TIME);
}
