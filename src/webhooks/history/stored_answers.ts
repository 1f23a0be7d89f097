// A receiver's answer may quote what it was sent, so it goes when an event's data is erased.
import type { EventLog } from "../../events/log/event_log.ts";
import type { OrgId } from "../../platform/ids.ts";
import { type Attempt, type DeliveryRecord, type Member, membersOf } from "./delivery.ts";

export function hasAnswer({ answer, location }: Attempt): boolean {
  return answer !== undefined || location !== undefined;
}

export function withoutAnswer(attempt: Attempt): Attempt {
  const { answer: _body, location: _location, span: _span, ...kept } = attempt;
  return attempt.failure ? attempt : { ...kept, erased: true };
}

/** The record without the answers to requests that held any of these events. Null if it has none. */
export function withoutAnswersTo(
  positions: number[],
  record: DeliveryRecord,
): DeliveryRecord | null {
  const isMember = membersOf(record).some(([each]) => positions.includes(each));
  const mayQuote = (attempt: Attempt): boolean => {
    const [first, last] = attempt.span ?? [Infinity, 0];
    return hasAnswer(attempt) &&
      (isMember || positions.some((each) => first <= each && each <= last));
  };
  if (!record.attempts.some(mayQuote)) return null;
  const attempts = record.attempts.map((each) => mayQuote(each) ? withoutAnswer(each) : each);
  return { ...record, attempts };
}

export async function isAnyErased(
  log: EventLog,
  orgId: OrgId,
  members: Member[],
): Promise<boolean> {
  for (const [position] of members) {
    const entry = await log.entry(orgId, position);
    if (entry && !entry.damaged && entry.erased) return true;
  }
  return false;
}
