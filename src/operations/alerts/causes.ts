import { RETENTION } from "../../events/event.ts";
import { MINUTE } from "../../platform/clock.ts";
import { CLOSE_TO_MISSING } from "../../webhooks/lanes/state.ts";
import type { WebhookView } from "../../webhooks/schemas.ts";

const LONG_FAILURE = 30 * MINUTE;

export const CAUSES = {
  failing: {
    subject: "A webhook has been failing for 30 minutes",
    advice:
      "Later events wait behind the one that fails. Mend the receiver or its URL, or skip that event.",
  },
  stopped: {
    subject: "A webhook is paused or disabled",
    advice: "It keeps its place, and gets everything in order once it is resumed.",
  },
  missing: {
    subject: "A webhook is within 3 days of missing events",
    advice:
      "Events are kept for 30 days. Those that expire before the webhook reaches them are lost to it.",
  },
  recovered: { subject: "A webhook has recovered", advice: "Nothing more needs doing." },
  undelivered: {
    subject: "Form submissions could not be delivered",
    advice:
      "Their values are kept until they expire. Read them in the console, or send them again.",
  },
} as const;

export type Cause = keyof typeof CAUSES;

/** What is wrong with a webhook now. */
export function causesOf(
  { status, failing_since, oldest_waiting_at }: WebhookView,
  now: number,
): Cause[] {
  const olderThan = (time: string | null, age: number): boolean =>
    time !== null && now - Date.parse(time) >= age;
  const causes: Cause[] = [];
  if (status !== "active") causes.push("stopped");
  else if (olderThan(failing_since, LONG_FAILURE)) causes.push("failing");
  if (olderThan(oldest_waiting_at, RETENTION - CLOSE_TO_MISSING)) causes.push("missing");
  return causes;
}

const REASONS = {
  manual: "by hand",
  too_many_failures: "after too many failures",
  gone: "because its receiver answered 410",
};

/** Of the URL it names only the host, since the rest can be a secret. */
export function describe(webhook: WebhookView): string {
  const { id, url, status, status_reason, failing_since, events_behind } = webhook;
  const standing = status_reason
    ? `is ${status} ${REASONS[status_reason]}`
    : failing_since
    ? `has been failing since ${failing_since}`
    : "is active";
  return `Webhook ${id} to ${new URL(url).host} ${standing}. Events waiting: ${events_behind}.`;
}
