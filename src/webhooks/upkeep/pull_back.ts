import { RETENTION } from "../../events/event.ts";
import { HOUR } from "../../platform/clock.ts";
import type { SetBack } from "../../platform/clock_watch.ts";
import type { Platform } from "../../platform/platform.ts";
import { Transaction } from "../../platform/store/transaction.ts";
import type { DeliveryRecord } from "../history/delivery.ts";
import { deliveriesPrefix, saveRecord } from "../history/delivery_store.ts";
import { LONGEST_LEASE } from "../lanes/decision/next_wake.ts";
import type { OpenDelivery, QueuedEvent } from "../lanes/state/open_delivery.ts";
import type { LaneRecord } from "../lanes/state/lane_record.ts";
import { queuePrefix, readRows, toStored } from "../lanes/storage.ts";
import { found, type Registry, revise } from "../managing/registry.ts";
import { MAX_OVERLAP_HOURS } from "../sending/signing.ts";
import { openEndpoint, refOf, type Webhook, type WebhookRef } from "../webhook.ts";

type Parts = Pick<Platform, "store" | "clock" | "sealer"> & { registry: Registry };

type Row = DeliveryRecord & Partial<Pick<OpenDelivery, "retry">>;

/** Corrects the retries, leases and records that a clock which has come back set in the future. */
export async function pullBackWebhooks(parts: Parts, { by }: SetBack): Promise<void> {
  const { store, clock, registry } = parts;
  for await (const each of registry.everywhere()) {
    const ref = refOf(each.webhook);
    await pullBackRows(parts, ref, by);
    // The record comes last, because a change to it is what makes the lane read its rows again.
    await store.transact(async (transaction) => {
      const rows = await readRows(store, ref);
      if (rows === null) return;
      const { webhook, record } = rows;
      transaction.check(webhook).check(record);
      transaction.set(record.key, toStored(pulledRecord(record.value, clock.now(), by)));
      revise(
        transaction,
        found(webhook.value, record.value),
        pulledWebhook(parts, webhook.value, by),
      );
    });
    registry.changed.emit(ref);
  }
}

async function pullBackRows({ store, clock }: Parts, ref: WebhookRef, by: number): Promise<void> {
  for await (const { value, ...row } of store.scan<Row>(deliveriesPrefix(ref))) {
    const pulled = pulledDelivery(value, clock.now(), by);
    if (pulled === value) continue;
    const transaction = new Transaction().check(row);
    saveRecord(transaction, ref, value, pulled);
    await store.commit(transaction);
  }
  const expiresAt = clock.now() + RETENTION;
  for await (const { value, ...row } of store.scan<QueuedEvent>(queuePrefix(ref))) {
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

function pulledRecord(record: LaneRecord, now: number, by: number): LaneRecord {
  const { backlog, backoff, pacing, wake } = record;
  const shift = pacing.lastSentAt > now ? by : 0;
  const { retryAt, failingSince } = backoff;
  const { nextAttemptAt, lease } = wake;
  return {
    ...record,
    backlog: {
      ...backlog,
      unfiled: backlog.unfiled.map(([id, at, ...rest]) => [id, Math.min(at, now), ...rest]),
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

function pulledDelivery(delivery: Row, now: number, by: number): Row {
  const { createdAt, attempts, expiresAt, retry } = delivery;
  if (createdAt <= now && attempts.every(({ at }) => at <= now)) return delivery;
  const pulled = (time: number): number => time > now ? Math.min(time - by, now) : time;
  return {
    ...delivery,
    createdAt: pulled(createdAt),
    attempts: attempts.map((attempt) => ({ ...attempt, at: pulled(attempt.at) })),
    expiresAt: Math.min(expiresAt, now + RETENTION),
    ...retry && { retry: { ...retry, at: retry.at - by } },
  };
}
