import { RETENTION } from "../../events/event.ts";
import { HOUR } from "../../platform/clock.ts";
import type { SetBack } from "../../platform/clock_watch.ts";
import type { Platform } from "../../platform/platform.ts";
import { Transaction } from "../../platform/store/transaction.ts";
import type { DeliveryRecord } from "../history/delivery.ts";
import { deliveriesPrefix, saveRecord } from "../history/delivery_store.ts";
import { LONGEST_LEASE } from "../lanes/decision/lease.ts";
import type { OpenDelivery } from "../lanes/state/open_delivery.ts";
import type { NumberedEvent } from "../lanes/state/event.ts";
import type { LaneRecord } from "../lanes/state/lane_record.ts";
import { queuePrefix, readRows } from "../lanes/store/rows.ts";
import { toStored } from "../lanes/store/stored_record.ts";
import { found, type Registry, revise } from "../managing/registry.ts";
import { MAX_OVERLAP_HOURS } from "../sending/signing.ts";
import { openEndpoint, refOf, type Webhook, type WebhookRef } from "../webhook.ts";

type Parts = Pick<Platform, "store" | "clock" | "sealer"> & { registry: Registry };

type Row = DeliveryRecord & Partial<Pick<OpenDelivery, "retry">>;

/** Corrects the retries, leases and records that a clock which has come back set in the future. */
export async function pullBackWebhooks(parts: Parts, setBack: SetBack): Promise<void> {
  const { store, clock, registry } = parts;
  const { by } = setBack;
  for await (const each of registry.everywhere()) {
    const ref = refOf(each.webhook);
    await pullBackRows(parts, ref, setBack);
    // The record comes last, because a change to it is what makes the lane read its rows again.
    await store.transact(async (transaction) => {
      const rows = await readRows(store, ref);
      if (rows === null) return;
      const { webhook, record } = rows;
      transaction.check(webhook).check(record);
      transaction.set(record.key, toStored(pulledRecord(record.value, clock.now(), setBack)));
      revise(
        transaction,
        found(webhook.value, record.value),
        pulledWebhook(parts, webhook.value, by),
      );
    });
    registry.changed.emit(ref);
  }
}

async function pullBackRows(
  { store, clock }: Parts,
  ref: WebhookRef,
  setBack: SetBack,
): Promise<void> {
  for await (const { value, ...row } of store.scan<Row>(deliveriesPrefix(ref))) {
    const pulled = pulledDelivery(value, clock.now(), setBack);
    if (pulled === value) continue;
    const transaction = new Transaction().check(row);
    saveRecord(transaction, ref, value, pulled);
    await store.commit(transaction);
  }
  const expiresAt = clock.now() + RETENTION;
  for await (const { value, ...row } of store.scan<NumberedEvent>(queuePrefix(ref))) {
    if (value.expiresAt <= expiresAt) continue;
    await store.commit(new Transaction().check(row).set(row.key, { ...value, expiresAt }));
  }
}

function pulledWebhook({ clock, sealer }: Parts, webhook: Webhook, by: number): Partial<Webhook> {
  const now = clock.now();
  const endpoint = openEndpoint(sealer, webhook);
  const secrets = endpoint.secrets.map(({ text, until }) => ({
    text,
    until: until !== null && until > now + MAX_OVERLAP_HOURS * HOUR ? until - by : until,
  }));
  return {
    createdAt: Math.min(webhook.createdAt, now),
    updatedAt: Math.min(webhook.updatedAt, now),
    endpoint: sealer.sealJson({ ...endpoint, secrets }, webhook.id),
  };
}

function pulledRecord(record: LaneRecord, now: number, { at, by }: SetBack): LaneRecord {
  const { backlog, backoff, pacing, wake } = record;
  const shift = pacing.lastSentAt > Math.max(at, now) ? by : 0;
  const { retryAt, failingSince } = backoff;
  const { nextAttemptAt, lease } = wake;
  return {
    ...record,
    backlog: {
      ...backlog,
      unfiled: backlog.unfiled.map((
        [id, created, ...rest],
      ) => [id, Math.min(created, now), ...rest]),
    },
    pacing: { ...pacing, lastSentAt: Math.min(pacing.lastSentAt, now) },
    backoff: {
      ...backoff,
      retryAt: retryAt && retryAt - shift,
      failingSince: failingSince && Math.min(failingSince, now),
    },
    wake: {
      ...wake,
      nextAttemptAt: nextAttemptAt && nextAttemptAt - shift,
      lease: lease && { ...lease, until: Math.min(lease.until, now + LONGEST_LEASE) },
    },
  };
}

function pulledDelivery(delivery: Row, now: number, setBack: SetBack): Row {
  const { createdAt, attempts, retry } = delivery;
  const isWrong = (time: number): boolean => time > Math.max(setBack.at, now);
  const pulled = (time: number): number => isWrong(time) ? Math.min(time - setBack.by, now) : time;
  // The log gives the present time to every event that lies ahead, however little.
  const expiresAt = Math.min(delivery.expiresAt, now + RETENTION);
  if (![createdAt, ...attempts.map(({ at }) => at)].some(isWrong)) {
    const isAhead = createdAt > now && expiresAt < delivery.expiresAt;
    return isAhead ? { ...delivery, expiresAt } : delivery;
  }
  return {
    ...delivery,
    createdAt: pulled(createdAt),
    attempts: attempts.map((attempt) => ({ ...attempt, at: pulled(attempt.at) })),
    expiresAt,
    ...retry && { retry: { ...retry, at: retry.at - setBack.by } },
  };
}
