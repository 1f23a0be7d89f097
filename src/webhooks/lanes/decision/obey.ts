// A resume, skip, replay or redelivery is a command in the webhook's record. This applies such
// commands to the lane's record, each once.
import type { Command, Span, Webhook } from "../../webhook.ts";
import type { LaneRecord } from "./lane_record.ts";

/**
 * The lane's record once it has taken over its owner's commands. The API shows this too, so a
 * command is visible before the lane has run.
 */
export function obey(webhook: Webhook, before: LaneRecord): LaneRecord {
  if (before.revision === webhook.revision) return before;
  let record = { ...before, revision: webhook.revision };
  for (const command of webhook.requests) {
    if (command.revision > before.revision) record = { ...record, ...effectOf(command, record) };
  }
  return record;
}

function effectOf(
  command: Command & { revision: number },
  record: LaneRecord,
): Partial<LaneRecord> {
  const { revision } = command;
  const retryNow = { retryAt: null, nextAttemptAt: null, retriedNow: revision };
  const freshStart = { ...retryNow, freshSince: revision, failing: [], failures: 0, givenUp: 0 };
  switch (command.kind) {
    case "retry_now":
      return retryNow;
    case "url_changed":
      return { ...freshStart, window: null };
    case "resume":
      return { ...freshStart, halt: null };
    case "skip":
      return {
        skips: [...record.skips, command.deliveryId],
        blocker: record.blocker === command.deliveryId ? null : record.blocker,
      };
    case "redeliver":
      return {
        redeliveries: [...record.redeliveries, { revision, deliveryId: command.deliveryId }],
      };
    case "redeliver_failed": {
      const all = { period: command.period, after: "", through: record.lastDeliveryId };
      return { failedRedeliveries: [...record.failedRedeliveries, all] };
    }
    case "replay":
      return { replay: replayWith(record, command.span) };
    case "pass_over": {
      const { after, through } = command.span;
      const position = Math.max(record.position, through);
      // The cursor cannot leave a hole, so what it still owed before the span goes as a replay.
      const owed = { after: record.position, through: after };
      return { position, replay: replayWith({ ...record, position }, owed) };
    }
    case "cancel_replay":
      return { replay: null, cancelledThrough: record.sequence };
  }
}

/** How many positions of the log the spans cover. */
export function lengthOf(spans: Span[]): number {
  return spans.reduce((length, { after, through }) => length + through - after, 0);
}

/** What the lane has yet to reach needs no replay, and spans that overlap become one. */
function replayWith({ replay, position }: LaneRecord, added: Span): LaneRecord["replay"] {
  const through = Math.min(added.through, position);
  if (through <= added.after) return replay;
  const before = replay?.spans ?? [];
  const spans: Span[] = [];
  for (const span of [...before, { ...added, through }].sort((a, b) => a.after - b.after)) {
    const last = spans.at(-1);
    if (last && span.after <= last.through) last.through = Math.max(last.through, span.through);
    else spans.push({ ...span });
  }
  return { spans, total: (replay?.total ?? 0) + lengthOf(spans) - lengthOf(before) };
}
