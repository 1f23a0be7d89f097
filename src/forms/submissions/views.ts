import { z } from "zod";
import { isoTime, isoTimeOrNull } from "../../platform/clock.ts";
import { timestamp } from "../../platform/http/validation.ts";
import type { Platform } from "../../platform/platform.ts";
import { asItStands } from "../delivery/policy.ts";
import type { Settings } from "../settings/settings.ts";
import { readTargets } from "./content.ts";
import { DELIVERY_STATUSES, HOLD_REASONS, readable, type Receipt } from "./receipt.ts";

export const formDeliveryView = z.object({
  id: z.string(),
  channel: z.enum(["email", "webhook"]),
  acknowledgement: z.boolean().describe("Whether it goes to the visitor rather than an owner."),
  target: z.string().nullable(),
  status: z.enum(DELIVERY_STATUSES),
  detail: z.string().nullable(),
  next_attempt_at: timestamp.nullable(),
}).meta({ id: "FormDelivery" });
export type FormDeliveryView = z.output<typeof formDeliveryView>;

export const receiptView = z.object({
  id: z.string(),
  received_at: timestamp,
  page: z.string(),
  section: z.string(),
  locale: z.string(),
  expires_at: timestamp,
  erased: z.boolean(),
  held: z.enum(HOLD_REASONS).nullable().describe("Why it is held back from its destinations."),
  deliveries: z.array(formDeliveryView),
}).meta({ id: "Receipt" });
export type ReceiptView = z.output<typeof receiptView>;

export const submittedValues = z.record(z.string(), z.union([z.string(), z.boolean()]));
export const submittedLabels = z.record(z.string(), z.string());
export const submittedFiles = z.record(
  z.string(),
  z.array(z.object({ id: z.string(), name: z.string(), type: z.string(), size: z.int() })),
);

export const submissionView = receiptView.extend({
  values: submittedValues.nullable(),
  labels: submittedLabels.nullable(),
  consent: z.boolean().nullable(),
  attachments: submittedFiles.nullable(),
});
export type SubmissionView = z.output<typeof submissionView>;

export function viewReceipt(
  parts: Pick<Platform, "store" | "sealer" | "clock">,
  receipt: Receipt,
  settings: Settings,
): ReceiptView {
  const now = parts.clock.now();
  const kept = readable(receipt, now);
  const targets = kept && readTargets(parts, receipt, kept);
  return {
    id: receipt.id,
    received_at: isoTime(receipt.receivedAt),
    page: receipt.page,
    section: receipt.section,
    locale: receipt.locale,
    expires_at: isoTime(receipt.expiresAt),
    erased: kept === null,
    held: receipt.held,
    deliveries: receipt.deliveries.map((stored) => {
      const { id, channel, acknowledgement, status, detail, dueAt, claim } = asItStands(
        stored,
        receipt,
        settings,
        now,
      );
      return {
        id,
        channel,
        acknowledgement,
        target: targets?.[id] ?? null,
        status,
        detail: kept && detail,
        next_attempt_at: isoTimeOrNull(status === "retrying" && claim === null ? dueAt : null),
      };
    }),
  };
}
