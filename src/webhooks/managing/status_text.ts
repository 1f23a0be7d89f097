// How a webhook is doing, in words. The console and alert mails both use these.
import type { WebhookOutline, WebhookView } from "./schemas.ts";

type Waiting = Pick<WebhookView, "events_waiting" | "events_waiting_exact">;

/** The number of waiting events as text, such as `3` or `at least 10,000`. */
export function amountWaiting({ events_waiting, events_waiting_exact }: Waiting): string {
  if (events_waiting_exact) return events_waiting.toLocaleString("en");
  return events_waiting > 0 ? `at least ${events_waiting.toLocaleString("en")}` : "perhaps some";
}

/** What the failures of an active webhook mean for its events. */
export function effectOfFailing(webhook: WebhookOutline): string {
  const { order, probing, blocking_delivery_id, consecutive_failures } = webhook;
  if (probing) {
    return "The receiver counts as down, so it is tried with one event at a time. " +
      "The first success brings back full speed.";
  }
  if (order === "strict" && blocking_delivery_id === null && consecutive_failures > 0) {
    return "The events that failed were given up or have expired, " +
      "and later ones wait for the next attempt.";
  }
  if (webhook.events_behind === 0) return "The events that failed were given up or have expired.";
  return {
    strict: "Later events wait behind the one that failed.",
    object: "Each failed event is retried, and holds back only later events of its own object.",
    none: "Each failed event is retried, and holds back no others.",
  }[order];
}
