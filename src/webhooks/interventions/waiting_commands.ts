import { ApiError } from "../../platform/errors.ts";

/** The limit keeps the lane's record small, since replays and redeliveries wait there. */
const MAX_WAITING_COMMANDS = 100;

export function assertRoomForCommand(
  waiting: readonly unknown[],
  what: "replays" | "redeliveries",
): void {
  if (waiting.length < MAX_WAITING_COMMANDS) return;
  const message = `${waiting.length} ${what} are waiting. Let some go out first.`;
  throw new ApiError(429, `webhooks.too_many_${what}`, message, { retryAfterSeconds: 5 });
}
