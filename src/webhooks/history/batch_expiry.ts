// A batch's record is due for the purge when its first event expires. If it has later events, the
// purge keeps it until the last of them expires, but clears what it says about the expired ones.
import { expiresAt, RETENTION } from "../../events/event.ts";
import type { EventLog } from "../../events/log/event_log.ts";
import type { OrgId } from "../../platform/ids.ts";
import type { DeliveryRecord } from "./delivery.ts";
import { hasAnswer, withoutAnswer } from "./stored_answers.ts";

/**
 * When the next and the last of a batch's unexpired events will expire. Null if none is left, or if
 * the delivery has only one event.
 */
export async function remainingExpiries(
  log: EventLog,
  orgId: OrgId,
  { members = [], createdAt }: DeliveryRecord,
  now: number,
): Promise<{ next: number; last: number } | null> {
  // A delivery is created after its events, so by this time all of them have expired.
  if (createdAt + RETENTION <= now) return null;
  const expiryAt = async (position: number): Promise<number> => {
    const entry = await log.entry(orgId, position);
    return entry ? expiresAt(entry) : 0;
  };
  const positions = members.map(([position]) => position).sort((a, b) => a - b);
  const last = positions.length > 1 ? await expiryAt(positions.at(-1)!) : 0;
  if (last <= now) return null;
  const lastExpired = await log.lastPlace(orgId, (place) => expiresAt(place) <= now);
  const next = await expiryAt(
    positions.find((each) => each > lastExpired.position) ?? positions.at(-1)!,
  );
  return { next: next > now ? next : last, last };
}

/**
 * Extends a batch's record to `expiresAt`, after one of its events has expired. This clears the
 * first event's id and type, and all answers, because those may quote the expired event.
 */
export function extendBatch(record: DeliveryRecord, expiresAt: number): DeliveryRecord {
  const attempts = record.attempts.map((each) => hasAnswer(each) ? withoutAnswer(each) : each);
  return { ...record, eventId: null, eventType: null, attempts, expiresAt };
}

/** The record as the purge would leave it now, or null if the purge would delete it. */
export async function afterPurge(
  log: EventLog,
  orgId: OrgId,
  record: DeliveryRecord,
  now: number,
): Promise<DeliveryRecord | null> {
  if (record.expiresAt > now) return record;
  const remaining = await remainingExpiries(log, orgId, record, now);
  return remaining && extendBatch(record, remaining.next);
}
