// While the system clock is wrongly ahead, the times that get stored lie in the future. Once the
// clock is right again, this moves them back, so that retries, leases and expiry are not delayed.
import { RETENTION } from "../../events/event.ts";
import { HOUR } from "../../platform/clock.ts";
import type { SetBack } from "../../platform/clock_watch.ts";
import type { Platform } from "../../platform/platform.ts";
import { Transaction } from "../../platform/store/transaction.ts";
import type { DeliveryRecord } from "../history/delivery.ts";
import { deliveriesPrefix, saveRecord } from "../history/delivery_store.ts";
import { LONGEST_LEASE } from "../lanes/decision/lease.ts";
import type { NumberedEvent } from "../lanes/state/event.ts";
import type { LaneRecord } from "../lanes/state/lane_record.ts";
import type { OpenDelivery } from "../lanes/state/open_delivery.ts";
import { queuePrefix, readRows } from "../lanes/store/rows.ts";
import { toStored } from "../lanes/store/stored_record.ts";
import { type Registry, revise, withLane } from "../managing/registry.ts";
import { MAX_OVERLAP_HOURS } from "../sending/signing.ts";
import { openEndpoint, refOf, type Webhook, type WebhookRef } from "../webhook.ts";

type Parts = Pick<Platform, "store" | "clock" | "sealer"> & { registry: Registry };

/** An open delivery's row also holds its next retry. */
type Row = DeliveryRecord & Partial<Pick<OpenDelivery, "retry">>;

export async function pullBackWebhooks(parts: Parts, setBack: SetBack): Promise<void> {
  const { store, clock, registry } = parts;
  const { by } = setBack;
  for await (const each of registry.everywhere()) {
    const ref = refOf(each.webhook);
    await pullBackRows(parts, ref, setBack);
    // The lane's record is corrected last, because that makes the lane read its rows again.
    await store.transact(async (transaction) => {
      const rows = await readRows(store, ref);
      if (rows === null) return;
      const { webhook, record } = rows;
      transaction.check(webhook).check(record);
      transaction.set(record.key, toStored(correctedLane(record.value, clock.now(), setBack)));
      revise(
        transaction,
        withLane(webhook.value, record.value),
        correctedWebhook(parts, webhook.value, by),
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
    const corrected = correctedDelivery(value, clock.now(), setBack);
    if (corrected === value) continue;
    const transaction = new Transaction().check(row);
    saveRecord(transaction, ref, value, corrected);
    await store.commit(transaction);
  }
  const expiresAt = clock.now() + RETENTION;
  for await (const { value, ...row } of store.scan<NumberedEvent>(queuePrefix(ref))) {
    if (value.expiresAt <= expiresAt) continue;
    await store.commit(new Transaction().check(row).set(row.key, { ...value, expiresAt }));
  }
}

function correctedWebhook(
  { clock, sealer }: Parts,
  webhook: Webhook,
  by: number,
): Partial<Webhook> {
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

function correctedLane(record: LaneRecord, now: number, { at, by }: SetBack): LaneRecord {
  const { backlog, backoff, pacing, wake } = record;
  // Retry times move only if the last request was sent while the clock was ahead.
  const shift = pacing.lastSentAt > Math.max(at, now) ? by : 0;
  const { retryAt, failingSince } = backoff;
  const { nextAttemptAt, lease } = wake;
  return {
    ...record,
    backlog: {
      ...backlog,
      unfiled: backlog.unfiled
        .map(([id, createdAt, ...rest]) => [id, Math.min(createdAt, now), ...rest]),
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

/** Returns the same object if nothing needs correcting. */
function correctedDelivery(delivery: Row, now: number, setBack: SetBack): Row {
  const { createdAt, attempts, retry } = delivery;
  const isWrong = (time: number): boolean => time > Math.max(setBack.at, now);
  const corrected = (time: number): number =>
    isWrong(time) ? Math.min(time - setBack.by, now) : time;
  // The log moves every event that lies in the future to now, so none expires later than this.
  const expiresAt = Math.min(delivery.expiresAt, now + RETENTION);
  const hasWrongTime = isWrong(createdAt) || attempts.some(({ at }) => isWrong(at));
  if (!hasWrongTime) {
    const isAhead = createdAt > now && expiresAt < delivery.expiresAt;
    return isAhead ? { ...delivery, expiresAt } : delivery;
  }
  return {
    ...delivery,
    createdAt: corrected(createdAt),
    attempts: attempts.map((attempt) => ({ ...attempt, at: corrected(attempt.at) })),
    expiresAt,
    ...retry && { retry: { ...retry, at: retry.at - setBack.by } },
  };
}
