import type { EventLog } from "../../events/log/event_log.ts";
import type { Sites } from "../../forms/definitions/sites.ts";
import { UNANNOUNCED_FAILURES } from "../../forms/submissions/receipt.ts";
import type { Platform } from "../../platform/platform.ts";
import { counterValue } from "../../platform/store/store.ts";
import { type Key, Transaction } from "../../platform/store/transaction.ts";
import type { Registry } from "../../webhooks/registry.ts";
import { viewWebhook } from "../../webhooks/views.ts";
import { TROUBLED_PREFIX, type WebhookRef } from "../../webhooks/webhook.ts";
import { type Cause, causesOf } from "./causes.ts";

export interface FindingParts extends Pick<Platform, "store" | "clock" | "sealer"> {
  registry: Registry;
  eventLog: EventLog;
  sites: Sites;
  publicUrl: string;
}

/** Something that an organisation has not been told yet. It holds no visitor's value and no URL's path. */
export interface Finding {
  orgId: number;
  cause: Cause;
  text: string;
  /** Notes that it has been told. */
  told: Transaction;
}

/** A row for each cause that a webhook's owners were told of, until it has recovered. False once that cause has passed. */
const TOLD_PREFIX: Key = ["alert_told"];

export async function* findings(parts: FindingParts): AsyncIterable<Finding> {
  const { store } = parts;
  const watched = new Map<string, WebhookRef>();
  for (const prefix of [TROUBLED_PREFIX, TOLD_PREFIX]) {
    for await (const { key: [, orgId, id] } of store.scan(prefix)) {
      watched.set(id as string, [orgId as number, id as string]);
    }
  }
  for (const ref of watched.values()) yield* ofWebhook(parts, ref);

  for await (const entry of store.scan<Deno.KvU64>(UNANNOUNCED_FAILURES)) {
    const count = counterValue(entry.value);
    const site = count > 0 && await parts.sites.find(entry.key.at(-1) as string);
    if (!site) {
      await store.commit(new Transaction().check(entry).delete(entry.key));
      continue;
    }
    const link = `${parts.publicUrl}/admin/${site.orgId}/${site.id}/submissions?show=undelivered`;
    const text = `Site ${site.id}: ${count} ended undelivered.\n${link}`;
    yield {
      orgId: site.orgId,
      cause: "undelivered",
      text,
      told: new Transaction().add(entry.key, -count),
    };
  }
}

async function* ofWebhook(parts: FindingParts, ref: WebhookRef): AsyncIterable<Finding> {
  const { store, clock, registry, publicUrl } = parts;
  const [orgId, id] = ref;
  const rows = await store.list<boolean>([...TOLD_PREFIX, ...ref], { limit: 10 });
  const forget = rows.reduce((transaction, { key }) => transaction.delete(key), new Transaction());
  const found = await registry.read(ref);
  if (found === null) {
    return void await store.commit(
      rows.length > 0 ? forget : forget.delete([...TROUBLED_PREFIX, ...ref]),
    );
  }

  const webhook = await viewWebhook(parts, found);
  const causes = causesOf(webhook, clock.now());
  const text = `Webhook ${id} to ${new URL(webhook.url).host} is ${webhook.status}` +
    `${
      webhook.status_reason ? ` (${webhook.status_reason})` : ""
    }. Events waiting: ${webhook.events_behind}.\n` +
    `${publicUrl}/admin/${orgId}/-/webhooks/${id}`;
  for (const cause of causes) {
    if (rows.some(({ key, value }) => key.at(-1) === cause && value)) continue;
    yield {
      orgId,
      cause,
      text,
      told: new Transaction().set([...TOLD_PREFIX, ...ref, cause], true),
    };
  }
  for (const { key, value } of rows) {
    if (value && !causes.includes(key.at(-1) as Cause)) {
      await store.commit(new Transaction().set(key, false));
    }
  }
  if (rows.length > 0 && causes.length === 0 && webhook.failing_since === null) {
    yield { orgId, cause: "recovered", text, told: forget };
  }
}
