// Describes webhooks and their changes for the audit log.
import type { Deed } from "../../access/audit/entry.ts";
import { changedNames } from "../../access/audit/record.ts";
import type { Sealer } from "../../platform/keys/sealer.ts";
import { statusOf } from "../lanes/state/lane_record.ts";
import { openEndpoint, type Webhook } from "../webhook.ts";
import type { WebhookWithLane } from "./registry.ts";

/** The audit entry ignores these fields. It compares `endpoint` as `url` and `headers` instead. */
const BOOKKEEPING = [
  "endpoint",
  "updatedAt",
  "revision",
  "requests",
  "disabledAfter",
  "openHeaders",
];

/** Names a webhook by its id and uid only. For some receivers even the URL's host is a secret. */
export function aboutWebhook({ id, uid }: Webhook): Pick<Deed, "target" | "name"> {
  return { target: id, name: uid };
}

export function webhookUpdate(
  sealer: Sealer,
  before: WebhookWithLane,
  after: WebhookWithLane,
): Deed {
  const comparable = (
    { webhook, lane }: WebhookWithLane,
  ): { status: string } & Record<string, unknown> => {
    const { url, headers } = openEndpoint(sealer, webhook);
    // The status includes a halt by the service, so that resuming from one counts as a change.
    return { ...webhook, url, headers, status: statusOf(webhook, lane) };
  };
  const [was, now] = [comparable(before), comparable(after)];
  return {
    action: "webhook.updated",
    ...aboutWebhook(after.webhook),
    changed: changedNames(was, now, BOOKKEEPING),
    details: was.status === now.status ? {} : { status: now.status },
  };
}
