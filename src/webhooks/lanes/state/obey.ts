// A resume, skip, replay or redelivery is a command in the webhook's record. This applies such
// commands to the lane's record, each once.
import type { Command, Webhook } from "../../webhook.ts";
import { retryNow, startAfresh } from "./backoff.ts";
import { addReplay, cancelReplay, passOver } from "./cursor.ts";
import { resume } from "./halts.ts";
import { everyFailedIn, type LaneRecord } from "./lane_record.ts";
import { restoreWindow } from "./pacing.ts";

/**
 * The lane's record once it has taken over its owner's commands. The API shows this too, so a
 * command is visible before the lane has run.
 */
export function obey({ revision, requests }: Webhook, before: LaneRecord): LaneRecord {
  const seen = before.commands.revision;
  if (seen === revision) return before;
  let record = { ...before, commands: { ...before.commands, revision } };
  for (const command of requests) {
    if (command.revision > seen) record = { ...record, ...effectOf(command, record) };
  }
  return record;
}

function effectOf(
  command: Command & { revision: number },
  { cursor, backoff, halts, pacing, commands, backlog, wake }: LaneRecord,
): Partial<LaneRecord> {
  const { revision } = command;
  const atOnce = { ...wake, nextAttemptAt: null };
  switch (command.kind) {
    case "replay":
      return { cursor: addReplay(cursor, command.span) };
    case "cancel_replay":
      return { cursor: cancelReplay(cursor) };
    case "pass_over":
      return { cursor: passOver(cursor, command.span) };
    case "retry_now":
      return { backoff: retryNow(backoff, revision), wake: atOnce };
    case "resume":
      return { backoff: startAfresh(backoff, revision), halts: resume(halts), wake: atOnce };
    case "url_changed":
      return {
        backoff: startAfresh(backoff, revision),
        pacing: restoreWindow(pacing),
        wake: atOnce,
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
      const all = everyFailedIn(command.period, { backlog });
      return {
        commands: { ...commands, failedRedeliveries: [...commands.failedRedeliveries, all] },
      };
    }
  }
}
