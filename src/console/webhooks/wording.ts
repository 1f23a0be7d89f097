import { adviceFor } from "../../platform/outbound/advice.ts";
import { type Failure, FAILURES } from "../../platform/outbound/failures.ts";
import type { WebhookView } from "../../webhooks/managing/schemas.ts";
import type { DeliveryView } from "../../webhooks/tracing/schemas.ts";

export type AttemptView = DeliveryView["attempts"][number];

export const ORDER_LABELS: Record<WebhookView["order"], string> = {
  strict: "Strict: one at a time",
  object: "In order for each object",
  none: "No order",
};

function failureIn({ cause, error }: AttemptView): Failure {
  return (cause ?? error) as Failure;
}

export function outcomeOf(attempt: AttemptView): string {
  if (attempt.error === "timeout") {
    return `no answer in ${Math.round(attempt.duration_ms / 1000)} s`;
  }
  return attempt.status === null ? FAILURES[failureIn(attempt)] : `HTTP ${attempt.status}`;
}

export function explain(ctx: { inPortal: boolean }, attempt: AttemptView): string {
  return `${outcomeOf(attempt)}. ${adviceFor(attempt.status ?? failureIn(attempt), ctx.inPortal)}`;
}

/** A vendor that has left the knowledge base out never told its customers of `X-KB-Signature`. */
export function knowsKbSignature(
  ctx: { inPortal: boolean; org: { builtInTypes: boolean } },
): boolean {
  return !ctx.inPortal || ctx.org.builtInTypes;
}

/** `Event #4`, `Batch #4–9` or `A test`. */
export function subjectOf(delivery: DeliveryView): string {
  return delivery.test ? "A test" : `${delivery.batch ? "Batch" : "Event"} ${numbersOf(delivery)}`;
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
