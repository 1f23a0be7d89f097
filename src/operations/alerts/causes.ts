import { RETENTION } from "../../events/event.ts";
import { MINUTE } from "../../platform/clock.ts";
import { CLOSE_TO_MISSING } from "../../webhooks/webhook.ts";
import type { WebhookOutline, WebhookView } from "../../webhooks/managing/schemas.ts";
import { amountWaiting, effectOfFailing } from "../../webhooks/managing/status_text.ts";

const LONG_FAILURE = 30 * MINUTE;

export const CAUSES = {
  failing: {
    subject: "A webhook has been failing for 30 minutes",
    advice: "Mend the receiver or its URL, or skip an event that it refuses.",
  },
  stopped: {
    subject: "A webhook is paused or disabled",
    advice:
      "It keeps its place, and once it is resumed gets each waiting event that has not expired.",
  },
  missing: {
    subject: "A webhook is within 3 days of missing events",
    advice:
      "Events are kept for 30 days. Those that expire before the webhook reaches them are lost to it.",
  },
  missed: {
    subject: "A webhook has missed events",
    advice: "They expired before it got them, and cannot be sent again.",
  },
  given_up: {
    subject: "A webhook has given up on events",
    advice:
      "Its receiver refused them. Those that are still failed can be sent again until they expire, 30 days after they were stored.",
  },
  recovered: {
    subject: "A webhook has recovered",
    advice: "Its page in the console shows any events that it gave up or missed meanwhile.",
  },
  undelivered: {
    subject: "Form submissions could not be delivered",
    advice:
      "Their values are kept until they expire. Read them in the console, or send them again.",
  },
} as const;

export type Cause = keyof typeof CAUSES;

/**
 * What is wrong with a webhook now. `waitsFromBefore` is asked only of one that is far behind, where
 * the oldest events may all be ones that it has not chosen.
 */
export async function causesOf(
  { status, failing_since, oldest_waiting_at }: WebhookOutline,
  now: number,
  waitsFromBefore: (time: number) => Promise<boolean>,
): Promise<Cause[]> {
  const olderThan = (time: string | null, age: number): boolean =>
    time !== null && now - Date.parse(time) >= age;
  const causes: Cause[] = [];
  if (status !== "active") causes.push("stopped");
  else if (olderThan(failing_since, LONG_FAILURE)) causes.push("failing");
  const age = RETENTION - CLOSE_TO_MISSING;
  if (olderThan(oldest_waiting_at, age) && await waitsFromBefore(now - age + 1)) {
    causes.push("missing");
  }
  return causes;
}

/** A webhook whose only trouble was that events were about to expire has not recovered if they did. */
export function endOfTrouble(
  troubles: Cause[],
  { last_missed_at }: WebhookOutline,
  now: number,
): "missed" | "recovered" {
  const hasMissed = last_missed_at !== null && now - Date.parse(last_missed_at) <= CLOSE_TO_MISSING;
  return hasMissed && troubles.every((cause) => cause === "missing") ? "missed" : "recovered";
}

const REASONS = {
  manual: "by hand",
  too_many_failures: "after too many failures",
  gone: "because its receiver answered 410",
};

/** Of the URL it names only the host, since the rest can be a secret. */
export function describe(webhook: WebhookView): string {
  const { id, url, status, status_reason, failing_since } = webhook;
  const standing = status_reason
    ? `is ${status} ${REASONS[status_reason]}`
    : failing_since
    ? `has been failing since ${failing_since}`
    : "is active";
  return [
    `Webhook ${id} to ${new URL(url).host} ${standing}.`,
    ...status === "active" && failing_since ? [effectOfFailing(webhook)] : [],
    `Events waiting: ${amountWaiting(webhook)}.`,
  ].join(" ");
}
