import type { Org } from "../../access/orgs.ts";
import { storedAt } from "../../events/event.ts";
import { SECOND } from "../../platform/clock.ts";
import { errorFields } from "../../platform/log.ts";
import type { Platform } from "../../platform/platform.ts";
import { judge } from "../retry_policy.ts";
import { messageOf } from "../sending/message.ts";
import { sendMessage } from "../sending/send.ts";
import type { Outcome, Send } from "./decision/protocol.ts";
import type { SelectionContext } from "./reading/event_facts.ts";
import type { LogReader } from "./reading/log_reader.ts";
import type { Rows } from "./store/rows.ts";

interface Context {
  org: Org;
  /** The webhook and the lane's record, as committed with the decision to send. */
  rows: Rows;
  selection: SelectionContext;
  reader: LogReader;
}

/** Makes the request that a decision asked for. It never throws. */
export function perform(platform: Platform, context: Context, send: Send): Promise<Outcome> {
  return attempt(platform, context, send).catch((error) => {
    platform.log.error(
      `webhook ${context.selection.webhook.id} could not send`,
      errorFields(error),
    );
    return { kind: "own_trouble" };
  });
}

async function attempt(
  platform: Platform,
  { org, rows, selection, reader }: Context,
  { delivery, members, isRepeat }: Send,
): Promise<Outcome> {
  const { leases, store, log, clock, meters } = platform;
  const { webhook } = selection;
  const items = await reader.itemsToSend(selection, members);
  if (items === null) return { kind: "aborted" };
  // The process may have been suspended since the commit, and another node may soon take over.
  if (!leases.coversSend(rows.record.value.wake.lease, webhook.timeoutSeconds * SECOND)) {
    return { kind: "aborted" };
  }
  // A request that meets a closed keep-alive connection is sent again, unless the webhook has
  // changed.
  const mayResend = async (): Promise<boolean> =>
    (await store.get(rows.webhook.key)).versionstamp === rows.webhook.versionstamp;
  const message = messageOf(webhook, delivery.id, items);
  const { answer, attempt } = await sendMessage(platform, { org, webhook, mayResend }, message);
  const { status, failure } = answer;
  if (failure === "interrupted") return { kind: "aborted" };
  if (failure === "own_trouble") throw new Error("The process has run out of sockets or memory");

  const isDelivered = judge(webhook, answer) === "delivered";
  meters.attempted("event", isDelivered, attempt.durationMs);
  if (!isDelivered) {
    const ids = { webhook_id: webhook.id, delivery_id: delivery.id, event_id: delivery.eventId };
    log.warn("webhook attempt failed", { ...ids, status, failure });
  } else if (!isRepeat) {
    meters.arrived("event", clock.now() - storedAt(items[0]!.event));
  }
  return { kind: "attempted", answer, attempt };
}
