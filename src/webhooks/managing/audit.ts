import type { Deed } from "../../access/audit/entry.ts";
import { changedNames } from "../../access/audit/record.ts";
import type { Sealer } from "../../platform/keys/sealer.ts";
import { statusOf } from "../lanes/state/lane_record.ts";
import type { WebhookWithLane } from "./registry.ts";
import { openEndpoint, type Webhook } from "../webhook.ts";

/** These move with any change, and are no setting. */
const BOOKKEEPING = [
  "endpoint",
  "updatedAt",
  "revision",
  "requests",
  "disabledAfter",
  "openHeaders",
];

/** Not even its host is named, because for some receivers that is the secret. */
export function aboutWebhook({ id, uid }: Webhook): Pick<Deed, "target" | "name"> {
  return { target: id, name: uid };
}

export function webhookUpdate(
  sealer: Sealer,
  before: WebhookWithLane,
  after: WebhookWithLane,
): Deed {
  const opened = (
    { webhook, lane }: WebhookWithLane,
  ): { status: string } & Record<string, unknown> => {
    const { url, headers } = openEndpoint(sealer, webhook);
    // The service may have halted it, and then to resume it is a change too.
    return { ...webhook, url, headers, status: statusOf(webhook, lane) };
  };
  const [was, now] = [opened(before), opened(after)];
  return {
    action: "webhook.updated",
    ...aboutWebhook(after.webhook),
    changed: changedNames(was, now, BOOKKEEPING),
    details: was.status === now.status ? {} : { status: now.status },
  };
}
