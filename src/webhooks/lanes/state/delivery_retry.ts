// When a failed delivery goes again. Outside strict order other events pass it, so it follows the
// retry schedule by itself.
import { isBeyondSchedule, retryDelay } from "../../retry_policy.ts";
import type { Webhook } from "../../webhook.ts";
import { type Backoff, goesOneByOne } from "./backoff.ts";
import type { FailedAttempt } from "./failures.ts";
import type { OpenDelivery } from "./open_delivery.ts";

/**
 * The webhook's retry time while requests go one by one, and otherwise the delivery's. 0 is now.
 */
export function retryTimeOf(
  delivery: Pick<OpenDelivery, "retry" | "reopened">,
  webhook: Webhook,
  backoff: Backoff,
  now: number,
): number {
  if (goesOneByOne(webhook, backoff) && !delivery.reopened) return backoff.retryAt ?? 0;
  return ownRetryTimeOf(delivery, backoff, now);
}

export function ownRetryTimeOf(
  { retry }: Pick<OpenDelivery, "retry">,
  backoff: Backoff,
  now: number,
): number {
  if (retry === null || retry.revision < backoff.retryNowRevision) return 0;
  return isBeyondSchedule(retry.at, now) ? 0 : retry.at;
}

/** Moves a delivery one step along its own schedule. */
export function withOwnRetry(
  delivery: OpenDelivery,
  { webhook, answer, now, random }: Pick<FailedAttempt, "webhook" | "answer" | "now" | "random">,
): OpenDelivery {
  // Half of a batch starts with no failures, but inherits the batch's refusals. It goes on from
  // that step, or it would reach the limit of refusals sooner than a single event does.
  const failures = Math.max(delivery.failures + 1, delivery.refusals);
  const at = now + retryDelay(failures, answer, random(), now);
  return { ...delivery, failures, retry: { at, revision: webhook.revision } };
}

/** False for a delivery that is new, or is a half of a batch that has not been tried yet. */
export function isOnOwnSchedule({ failures = 0 }: { failures?: number }): boolean {
  return failures > 0;
}
