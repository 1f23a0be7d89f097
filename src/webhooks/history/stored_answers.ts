// Erases receivers' answers from attempts. An answer may quote the event that was sent, so it must
// be erased along with that event's data.
import type { EventLog } from "../../events/log/event_log.ts";
import type { OrgId } from "../../platform/ids.ts";
import { type Attempt, type DeliveryRecord, type Member, positionsOf } from "./delivery.ts";

export function hasAnswer({ answer, location }: Attempt): boolean {
  return answer !== undefined || location !== undefined;
}

export function withoutAnswer(attempt: Attempt): Attempt {
  const { answer: _body, location: _location, span: _span, ...kept } = attempt;
  return attempt.failure ? attempt : { ...kept, erased: true };
}

/**
 * Erases the answers to requests that may have held an event at one of these positions. Returns
 * null if the record has no such answer.
 */
export function withoutAnswersTo(
  positions: number[],
  record: DeliveryRecord,
): DeliveryRecord | null {
  const isMember = positionsOf(record).some((each) => positions.includes(each));
  const wasInSpan = ({ span }: Attempt): boolean =>
    span !== undefined && positions.some((each) => span[0] <= each && each <= span[1]);
  const mayQuote = (attempt: Attempt): boolean =>
    hasAnswer(attempt) && (isMember || wasInSpan(attempt));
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

/** A failed batch may be split later, so its attempt notes which events the answer may quote. */
export function withSpanOf(members: Member[], attempt: Attempt): Attempt {
  if (members.length === 1 || !hasAnswer(attempt)) return attempt;
  const positions = members.map(([position]) => position);
  return { ...attempt, span: [Math.min(...positions), Math.max(...positions)] };
}
