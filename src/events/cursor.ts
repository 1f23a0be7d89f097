import { Buffer } from "node:buffer";
import { ApiError, invalidField } from "../platform/errors.ts";
import type { EventLog } from "./log/event_log.ts";
import type { Place } from "./log/keys.ts";

export function toCursor({ position, ulid }: Place): string {
  return Buffer.from(position.toString(16).padStart(12, "0") + ulid, "hex").toString("base64url");
}

export function cursorExpired(): ApiError {
  return new ApiError(
    410,
    "events.cursor_expired",
    "Events after this cursor have expired, or the store was restored to before it. " +
      "Catch up from the publisher's own records, then read again without `after`.",
  );
}

export function parseCursor(cursor: string): Place {
  if (!/^[\w-]{30}$/.test(cursor)) {
    throw invalidField("after", "invalid_cursor", "Use a `next_cursor` from the feed.");
  }
  const hex = Buffer.from(cursor, "base64url").toString("hex");
  return { position: parseInt(hex.slice(0, 12), 16), ulid: hex.slice(12) };
}

/** The id in a cursor shows when a restored log has reached the same position by other events. */
export async function assertInLog(log: EventLog, orgId: number, place: Place): Promise<void> {
  if ((await log.place(orgId, place.position))?.ulid !== place.ulid) throw cursorExpired();
}
