// What a lane has to tell the operator. A notice is written in the commit that makes it true, so a
// crash cannot lose it, and `operator_events.ts` turns it into an event.
import { OPERATOR_TYPES } from "../../../events/catalog/built_in.ts";
import type { JsonObject } from "../../../platform/http/json.ts";
import type { WebhookId } from "../../../platform/ids.ts";
import type { Store } from "../../../platform/store/store.ts";
import type { Key, Transaction } from "../../../platform/store/transaction.ts";
import type { WebhookRef } from "../../webhook.ts";
import type { Decision } from "../decision/protocol.ts";
import type { LaneRecord } from "../state/lane_record.ts";

/** Followed by an organisation, a webhook and a type, so a notice replaces one that still waits. */
export const NOTICES_PREFIX: Key = ["operator_notice"];

export const DELIVERY_FAILED = "operator.delivery_failed";

export interface Notice {
  type: "operator.endpoint_disabled" | "operator.endpoint_recovered" | typeof DELIVERY_FAILED;
  webhookId: WebhookId;
  at: number;
  data: JsonObject;
  /** How many deliveries it stands for. */
  count?: number;
}

export function noticesOf(
  webhookId: WebhookId,
  before: LaneRecord,
  { state: { record }, writes, settled }: Decision,
  at: number,
): Notice[] {
  const notices: Notice[] = [];
  let failed: Notice | undefined;
  for (const { delivery, attempt } of writes.deliveries.values()) {
    if (delivery.status !== "failed" || !attempt) continue;
    if (
      settled.some((send) => send.kind === "single_redelivery" && send.delivery.id === delivery.id)
    ) {
      continue;
    }
    // A notice about a failed operator event could fail in turn, and so on for ever.
    if (OPERATOR_TYPES.has(delivery.eventType ?? "")) continue;
    const { id, eventId: event_id, eventType: event_type } = delivery;
    const data = {
      webhook: { id: webhookId },
      delivery: { id, event_id, event_type, response_status: attempt.status ?? null },
    };
    failed = { type: DELIVERY_FAILED, webhookId, at, data, count: (failed?.count ?? 0) + 1 };
  }
  if (failed) notices.push(failed);
  const { halt, awaitsRecovery } = record.halts;
  if (halt && halt.key !== before.halts.halt?.key) {
    const data = { webhook: { id: webhookId, status: halt.status }, reason: halt.reason };
    notices.push({ type: "operator.endpoint_disabled", webhookId, at, data });
  } else if (before.halts.awaitsRecovery && !awaitsRecovery) {
    const data = { webhook: { id: webhookId, status: "active" } };
    notices.push({ type: "operator.endpoint_recovered", webhookId, at, data });
  }
  return notices;
}

export async function addNotice(
  store: Store,
  transaction: Transaction,
  ref: WebhookRef,
  notice: Notice,
): Promise<void> {
  const key = [...NOTICES_PREFIX, ...ref, notice.type];
  if (notice.count === undefined) return void transaction.set(key, notice);
  const waiting = await store.get<Notice>(key);
  const count = notice.count + (waiting.value?.count ?? 0);
  transaction.check(waiting).set(key, { ...notice, count });
}
