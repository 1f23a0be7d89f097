import type { OrgRecords } from "../../access/org_deletion.ts";
import { Transaction } from "../../platform/store/transaction.ts";
import { webhooksPrefix } from "../keys.ts";
import type { Registry } from "../managing/registry.ts";

/** Names the webhook data to remove when an organisation is deleted. */
export function webhookRecords(registry: Registry): OrgRecords {
  return {
    /** This stops the lanes on every node, since a lane checks its webhook before it sends. */
    async close(orgId, { store }): Promise<void> {
      for await (const { key } of store.scan(webhooksPrefix(orgId))) {
        await store.commit(new Transaction().delete(key));
        registry.changed.emit([orgId, key.at(-1) as string]);
      }
    },
    keys: [
      ["lane"],
      ["operator_notice"],
      ["operator_outbox"],
      ["webhook_count"],
      ["webhook_troubled"],
      ["webhook_past"],
      ["lane_queue"],
      ["delivery"],
      ["delivery_attempt"],
      ["delivery_by_status"],
      ["delivery_run"],
      ["delivery_given_up"],
      ["event_erasure"],
      ["daily", "deliveries"],
      ["daily", "failed_attempts"],
      ["temporary", "operator_recent"],
    ],
    indexes: [["lane_due"], ["delivery_expiry"], ["webhook_past_expiry"]],
  };
}
