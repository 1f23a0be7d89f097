import { type Failure, FAILURES } from "../../platform/outbound/failures.ts";
import type { DeliveryView, WebhookView } from "../../webhooks/schemas.ts";
import type { Tone } from "../ui/blocks.tsx";

export type AttemptView = DeliveryView["attempts"][number];

export function standingOf(
  { status, status_reason, consecutive_failures }: WebhookView,
): { tone: Tone; label: string; why: string } {
  const label = status === "paused" ? "Paused" : "Disabled";
  if (status_reason === "manual") return { tone: "warn", label, why: `It was ${status} by hand.` };
  if (status_reason === "gone") {
    return { tone: "bad", label, why: "The receiver answered 410 Gone, which asks for no more." };
  }
  if (status_reason === "too_many_failures") {
    return { tone: "bad", label, why: "Ten attempts in a row failed." };
  }
  if (consecutive_failures === 0) return { tone: "good", label: "Active", why: "" };
  return {
    tone: "warn",
    label: "Failing",
    why: consecutive_failures === 1
      ? "The last attempt failed."
      : `${consecutive_failures} attempts in a row failed.`,
  };
}

export const DELIVERY_STANDINGS: Record<
  DeliveryView["status"],
  { tone: Tone; label: string; note?: string }
> = {
  pending: { tone: "plain", label: "Sending" },
  retrying: { tone: "warn", label: "Will retry" },
  delivered: { tone: "good", label: "Delivered" },
  failed: { tone: "bad", label: "Failed", note: "A test is not retried." },
  skipped: {
    tone: "plain",
    label: "Skipped",
    note: "Someone gave up on this event, so its sequence number is a gap.",
  },
  withheld: {
    tone: "plain",
    label: "Withheld",
    note: "The webhook stopped including this event, so its sequence number is a gap.",
  },
  expired: {
    tone: "bad",
    label: "Expired",
    note: "The event expired before it could be delivered, so its sequence number is a gap.",
  },
};

export function succeeded({ status }: AttemptView): boolean {
  return status !== null && status >= 200 && status <= 299;
}

export function outcomeOf({ status, error }: AttemptView): string {
  return status === null ? FAILURES[error as Failure] : `HTTP ${status}`;
}

const ADVICE: Record<Failure, string> = {
  timeout: "Have the receiver answer first and do slow work afterwards.",
  name_not_found: "Check the host name in the URL.",
  address_not_allowed:
    "The host is not a public address. The operator can open it with POSTERN_ALLOW_NETWORKS.",
  connection_refused:
    "Nothing is listening there. Check the URL's port, and that the receiver is running.",
  connection_closed: "The receiver hung up without answering. Check its logs for a crash.",
  connection_failed: "The host could not be reached. Check the URL and any firewall.",
  tls_failed: "Check that the certificate is current, complete and made out to this host.",
  invalid_response: "Check that the URL's scheme and port belong to a web server.",
  interrupted: "Postern was stopping. Send it again.",
};

/** The next step after a failure, for event webhooks and form webhooks alike. */
export function adviceFor(outcome: number | Failure): string {
  if (typeof outcome === "string") return ADVICE[outcome];
  if (outcome < 400) return "Redirects are not followed. Use the final address as the URL.";
  if (outcome === 401 || outcome === 403) {
    return "Check that the receiver has the current signing secret, and needs no sign-in.";
  }
  if (outcome === 404 || outcome === 405 || outcome === 410) {
    return "Check the URL's path, and that it takes POST.";
  }
  if (outcome === 429) return "The receiver asks for fewer requests.";
  return outcome < 500
    ? "The receiver refused the request. Its logs should say why."
    : "The receiver failed. Its logs should say why.";
}

export function explain(attempt: AttemptView): string {
  return `${outcomeOf(attempt)}. ${adviceFor(attempt.status ?? attempt.error as Failure)}`;
}

/** `#4`; for a batch `#4–9`, or `#4–6, 9` once it has lost some. */
export function numbersOf({ sequence, batch }: DeliveryView): string {
  const runs: [first: number, last: number][] = [];
  for (const number of batch?.sequences ?? [sequence]) {
    const run = runs.at(-1);
    if (run?.[1] === number - 1) run[1] = number;
    else runs.push([number, number]);
  }
  return `#${runs.map(([first, last]) => first === last ? first : `${first}–${last}`).join(", ")}`;
}
