import { HOUR, MINUTE } from "../../platform/clock.ts";
import { retryAfterMs } from "../../platform/outbound/retry_after.ts";
import { findSwitch, type Settings } from "../settings/settings.ts";
import { type FormDelivery, readable, type Receipt } from "../submissions/receipt.ts";

export const MAX_ATTEMPTS = 5;

export interface Outcome {
  result: "delivered" | "failed" | "refused" | "interrupted";
  detail: string;
  retryAfter?: string;
}

export function resultOfStatus(status: number): Outcome["result"] {
  if (status >= 200 && status <= 299) return "delivered";
  const passing = status === 408 || status === 429 || (status >= 500 && status <= 599);
  return passing ? "failed" : "refused";
}

/** The wait after failure number `failures`. `jitter`, from 0 to 1, takes off up to half. */
export function retryDelay(
  failures: number,
  retryAfter: string | undefined,
  jitter: number,
  now: number,
): number {
  const scheduled = Math.min(2 ** (failures - 1) * MINUTE, HOUR) * (1 - jitter / 2);
  return Math.ceil(Math.min(Math.max(scheduled, retryAfterMs(retryAfter, now)), HOUR));
}

export function isOutstanding({ status }: FormDelivery): boolean {
  return status === "pending" || status === "retrying";
}

export function isClaimed({ claim }: FormDelivery, now: number): boolean {
  return claim !== null && claim.until > now;
}

export function ended(delivery: FormDelivery, detail: string | null): FormDelivery {
  return { ...delivery, status: "undelivered", detail, claim: null, dueAt: null };
}

/** Why a delivery may no longer go out, if there is a reason. */
export function obstacleTo(
  delivery: FormDelivery,
  receipt: Receipt,
  settings: Settings,
  now: number,
): string | null {
  if (readable(receipt, now) === null) return "values erased";
  const current = findSwitch(settings, delivery.switchId);
  if (current?.enabled && current.onSince === delivery.onSince) return null;
  if (delivery.acknowledgement) return "acknowledgement off";
  return current ? "destination paused" : "destination removed";
}

/** A waiting delivery that its next claim will end is shown as ended already. */
export function asItStands(
  delivery: FormDelivery,
  receipt: Receipt,
  settings: Settings,
  now: number,
): FormDelivery {
  const waiting = isOutstanding(delivery) && !isClaimed(delivery, now);
  const obstacle = waiting ? obstacleTo(delivery, receipt, settings, now) : null;
  return obstacle === null ? delivery : ended(delivery, obstacle);
}

export function afterAttempt(
  claimed: FormDelivery,
  outcome: Outcome,
  jitter: number,
  now: number,
): FormDelivery {
  const { result, detail, retryAfter } = outcome;
  const delivery = { ...claimed, claim: null };
  if (result === "delivered") return { ...delivery, status: "delivered", detail, dueAt: null };
  if (!isOutstanding(delivery)) return delivery;
  if (result === "interrupted") return { ...delivery, dueAt: now };
  const failures = delivery.failures + 1;
  if (result === "refused" || failures >= MAX_ATTEMPTS) {
    return ended({ ...delivery, failures }, detail);
  }
  const dueAt = now + retryDelay(failures, retryAfter, jitter, now);
  return { ...delivery, status: "retrying", detail, failures, dueAt };
}
