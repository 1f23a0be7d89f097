// A batch's record is due to go with its first event. It stays for as long as it has a later one.
import { expiresAt, RETENTION } from "../../events/event.ts";
import type { EventLog } from "../../events/log/event_log.ts";
import type { OrgId } from "../../platform/ids.ts";
import type { DeliveryRecord } from "./delivery.ts";
import { hasAnswer, withoutAnswer } from "./stored_answers.ts";

/** When the next and the last of a batch's events expire. Null if all have, or it is no batch. */
export async function expiriesAfter(
  log: EventLog,
  orgId: OrgId,
  { members = [], createdAt }: DeliveryRecord,
  now: number,
): Promise<{ next: number; last: number } | null> {
  // Its events were all stored before it was made.
  if (createdAt + RETENTION <= now) return null;
  const expiryAt = async (position: number): Promise<number> => {
    const entry = await log.entry(orgId, position);
    return entry ? expiresAt(entry) : 0;
  };
  const positions = members.map(([position]) => position).sort((a, b) => a - b);
  const last = positions.length > 1 ? await expiryAt(positions.at(-1)!) : 0;
  if (last <= now) return null;
  const gone = await log.lastPlace(orgId, (place) => expiresAt(place) <= now);
  const next = await expiryAt(positions.find((each) => each > gone.position) ?? positions.at(-1)!);
  return { next: next > now ? next : last, last };
}

/** What tells of a batch's later events, without what may quote the expired ones. */
export function outliving(record: DeliveryRecord, expiresAt: number): DeliveryRecord {
  const attempts = record.attempts.map((each) => hasAnswer(each) ? withoutAnswer(each) : each);
  return { ...record, eventId: null, eventType: null, attempts, expiresAt };
}

/** A record as the purge would leave it now, or null if it would delete it. */
export async function asKept(
  log: EventLog,
  orgId: OrgId,
  record: DeliveryRecord,
  now: number,
): Promise<DeliveryRecord | null> {
  if (record.expiresAt > now) return record;
  const left = await expiriesAfter(log, orgId, record, now);
  return left && outliving(record, left.next);
}
