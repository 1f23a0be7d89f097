import { ApiError } from "../../platform/errors.ts";

/** Replays and redeliveries wait in the lane's record, which must stay small. */
const MAX_WAITING_COMMANDS = 100;

export function assertRoom(waiting: readonly unknown[], what: "replays" | "redeliveries"): void {
  if (waiting.length < MAX_WAITING_COMMANDS) return;
  const message = `${waiting.length} ${what} are waiting. Let some go out first.`;
  throw new ApiError(429, `webhooks.too_many_${what}`, message, { retryAfterSeconds: 5 });
}
