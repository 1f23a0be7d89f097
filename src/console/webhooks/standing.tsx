// What the console says of a webhook's state, and of what an action did. Each is worded only here.
import type { Html } from "../../platform/http/html.ts";
import { NOTHING_TO_REPLAY } from "../../webhooks/interventions/replays.ts";
import type { Count } from "../../webhooks/managing/counting.ts";
import type { WebhookOutline, WebhookView } from "../../webhooks/managing/schemas.ts";
import type { DeliveryView } from "../../webhooks/tracing/schemas.ts";
import { amountWaiting, effectOfFailing } from "../../webhooks/managing/status_text.ts";
import type { Flash } from "../exchange.ts";
import type { ScreenContext } from "../screen.tsx";
import { Badge, count, type Tone } from "../ui/blocks.tsx";
import { type AttemptView, explain, outcomeOf } from "./wording.ts";

export interface Standing {
  tone: Tone;
  label: string;
  note?: string;
}

export function StandingBadge({ tone, label }: Standing): Html {
  return <Badge tone={tone}>{label}</Badge>;
}

export function nameOf({ description, url }: WebhookOutline): string {
  return description || new URL(url).host;
}

const STOPS = {
  gone: "The receiver answered 410 Gone, which asks for no more.",
  too_many_failures: "Ten attempts, or ten events, failed with no success between.",
};

export function standingOf(webhook: WebhookOutline): Standing {
  const { status, status_reason: reason, failing_since } = webhook;
  const label = status === "paused" ? "Paused" : "Disabled";
  if (reason === "manual") return { tone: "warn", label, note: `It was ${status} by hand.` };
  if (reason !== null) return { tone: "bad", label, note: STOPS[reason] };
  if (failing_since === null) return { tone: "good", label: "Active" };
  return { tone: "warn", label: "Failing", note: effectOfFailing(webhook) };
}

/** `3 events waiting`, of those that it will really get. Null when there is none. */
export function backlogOf(webhook: WebhookView): string | null {
  const amount = amountWaiting(webhook);
  if (amount === "0") return null;
  return capitalised(`${amount} ${amount === "1" ? "event" : "events"} waiting`);
}

export function givenUpOf({ count: amount, isExact }: Count): string {
  return `${isExact ? "" : "At least "}${count(amount, "event")} given up`;
}

export function missedOf({ missed_events }: WebhookOutline): string {
  return `Up to ${count(missed_events, "event")} expired undelivered`;
}

export const MISSED_NOTE = "They were 30 days old, or damaged, before they could be delivered, " +
  "so only their publisher still has them. The count is since the webhook was made, " +
  "and can include types that it has not chosen.";

function capitalised(text: string): string {
  return text[0]!.toUpperCase() + text.slice(1);
}

const ENDED: Record<Exclude<DeliveryView["status"], "pending" | "retrying">, Standing> = {
  delivered: { tone: "good", label: "Delivered" },
  failed: { tone: "bad", label: "Failed", note: "It is not retried unless you send it again." },
  skipped: {
    tone: "plain",
    label: "Skipped",
    note: "Someone skipped it or cancelled its replay, so its sequence number is a gap.",
  },
  withheld: {
    tone: "plain",
    label: "Withheld",
    note:
      "The webhook stopped including this event, or its data was erased. Its sequence number is a gap.",
  },
  damaged: {
    tone: "bad",
    label: "Damaged",
    note: "The store could not give the event back whole, so its sequence number is a gap.",
  },
  expired: {
    tone: "bad",
    label: "Expired",
    note: "The event expired before it could be delivered, so its sequence number is a gap.",
  },
};

/** `waiting` is an event that has no delivery yet. */
export function deliveryStanding(
  webhook: WebhookOutline,
  { status, reopened, test }: {
    status: DeliveryView["status"] | "waiting";
    reopened?: boolean;
    test?: boolean;
  },
): Standing {
  if (test && status === "failed") return { ...ENDED.failed, note: "A test is not retried." };
  if (status !== "waiting" && status !== "pending" && status !== "retrying") return ENDED[status];
  if (webhook.status !== "active" && !reopened) {
    const note = `The webhook is ${webhook.status}, so this waits until you resume it.`;
    return { tone: "warn", label: "On hold", note };
  }
  if (status === "retrying") return { tone: "warn", label: "Will retry" };
  // A pending delivery need not be in flight: part of a batch may wait for its turn.
  return { tone: "plain", label: status === "pending" ? "Pending" : "Waiting" };
}

export function newUrlHint({ status }: WebhookOutline): string {
  return status === "active"
    ? "Any events that are waiting go to a new URL at once."
    : `The webhook is ${status}. Waiting events go to a new URL once you resume it.`;
}

export function resumedMessage(webhook: WebhookView): string {
  const backlog = backlogOf(webhook);
  return backlog ? `Resumed. ${backlog} will be sent.` : "Resumed. No events are waiting.";
}

export function replayMessage({ status }: WebhookOutline, events: number): Flash | string {
  if (events === 0) return { tone: "bad", text: NOTHING_TO_REPLAY };
  const replay = `The replay of ${count(events, "event")}`;
  return status === "active"
    ? `${replay} is queued.`
    : `${replay} begins when you resume the webhook.`;
}

/** Progress is measured over the log, with events that the webhook has not chosen, so it is no count. */
export function replayProgress(webhook: WebhookOutline): string {
  const { done, total } = webhook.replay!;
  const share = `${Math.floor(100 * done / total)}% done`;
  if (webhook.status !== "active") return `Replay on hold until you resume: ${share}`;
  return `${webhook.failing_since ? "Replay slowed by failures" : "Replaying"}: ${share}`;
}

/** `what` is the subject of the sentence, such as "The test". */
export function attemptMessage(ctx: ScreenContext, what: string, attempt: AttemptView): Flash {
  return attempt.delivered
    ? { tone: "good", text: `${what} was delivered: ${outcomeOf(attempt)}.` }
    : { tone: "bad", text: `${what} failed: ${explain(ctx, attempt)}` };
}
