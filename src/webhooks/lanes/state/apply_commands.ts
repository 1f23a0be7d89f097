// The API writes only the webhook's record, and the lane only its own. So a resume, skip, replay or
// redelivery is a command in the webhook's record, and this applies each one once to the lane's.
import type { Command, Webhook } from "../../webhook.ts";
import { reset, retryNow } from "./backoff.ts";
import { addReplay, cancelReplay, passOver } from "./cursor.ts";
import { resume } from "./halts.ts";
import { bulkRedeliveryOf, type LaneRecord } from "./lane_record.ts";
import { restoreWindow } from "./pacing.ts";

/**
 * The lane's record with the commands that are new to it. The API calls this too, so that a command
 * shows before the lane has run.
 */
export function applyCommands(
  { revision, requests: commands }: Webhook,
  before: LaneRecord,
): LaneRecord {
  const seen = before.commands.revision;
  if (seen === revision) return before;
  let record = { ...before, commands: { ...before.commands, revision } };
  for (const command of commands) {
    if (command.revision > seen) record = { ...record, ...effectOf(command, record) };
  }
  return record;
}

function effectOf(
  command: Command & { revision: number },
  { cursor, backoff, halts, pacing, commands, backlog, wake }: LaneRecord,
): Partial<LaneRecord> {
  const { revision } = command;
  const notWaiting = { ...wake, nextAttemptAt: null };
  switch (command.kind) {
    case "replay":
      return { cursor: addReplay(cursor, command.span) };
    case "cancel_replay":
      return { cursor: cancelReplay(cursor) };
    case "pass_over":
      return { cursor: passOver(cursor, command.span) };
    case "retry_now":
      return { backoff: retryNow(backoff, revision), wake: notWaiting };
    case "resume":
      return { backoff: reset(backoff, revision), halts: resume(halts), wake: notWaiting };
    case "url_changed":
      return {
        backoff: reset(backoff, revision),
        pacing: restoreWindow(pacing),
        wake: notWaiting,
      };
    case "skip":
      return {
        commands: { ...commands, skips: [...commands.skips, command.deliveryId] },
        backlog: backlog.blocker === command.deliveryId ? { ...backlog, blocker: null } : backlog,
      };
    case "redeliver": {
      const one = { revision, deliveryId: command.deliveryId };
      return { commands: { ...commands, redeliveries: [...commands.redeliveries, one] } };
    }
    case "redeliver_failed": {
      const all = bulkRedeliveryOf(command.period, { backlog });
      return {
        commands: { ...commands, bulkRedeliveries: [...commands.bulkRedeliveries, all] },
      };
    }
  }
}
