import type { EventLog } from "../../events/log/event_log.ts";
import type { Sites } from "../../forms/definitions/sites.ts";
import { UNANNOUNCED_FAILURES } from "../../forms/submissions/receipt.ts";
import type { Platform } from "../../platform/platform.ts";
import { counterValue } from "../../platform/store/store.ts";
import { type Key, Transaction } from "../../platform/store/transaction.ts";
import type { Registry } from "../../webhooks/registry.ts";
import { viewWebhook } from "../../webhooks/views.ts";
import { TROUBLED_PREFIX, type WebhookRef } from "../../webhooks/webhook.ts";
import { type Cause, causesOf, describe } from "./causes.ts";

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
  /** Keeps it for a later mail, should its cause pass before one can go. */
  owed?: Transaction;
}

/** A `Standing` for each cause of a webhook's trouble, until its recovery has been told. */
const TOLD_PREFIX: Key = ["alert_told"];
type Standing = { owed: string } | "told" | "passed";

function isOwed(standing: Standing | undefined): standing is { owed: string } {
  return typeof standing === "object";
}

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
    const text = `Site ${site.id}: ${count} ${
      count === 1 ? "delivery" : "deliveries"
    } ended undelivered.\n${link}`;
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
  const rows = await store.list<Standing>([...TOLD_PREFIX, ...ref], { limit: 10 });
  const forget = rows.reduce((transaction, { key }) => transaction.delete(key), new Transaction());
  const found = await registry.read(ref);
  if (found === null) {
    return void await store.commit(
      rows.length > 0 ? forget : forget.delete([...TROUBLED_PREFIX, ...ref]),
    );
  }

  const webhook = await viewWebhook(parts, found);
  const causes = causesOf(webhook, clock.now());
  const text = `${describe(webhook)}\n${publicUrl}/admin/${orgId}/-/webhooks/${id}`;
  for (const cause of causes) {
    const key = [...TOLD_PREFIX, ...ref, cause];
    const row = rows.find(({ key }) => key.at(-1) === cause);
    if (row?.value === "told") continue;
    yield {
      orgId,
      cause,
      text,
      told: new Transaction().set(key, "told"),
      owed: isOwed(row?.value)
        ? undefined
        : new Transaction().check(row ?? { key, versionstamp: null }).set(key, { owed: text }),
    };
  }
  for (const row of rows) {
    const cause = row.key.at(-1) as Cause;
    if (causes.includes(cause)) continue;
    if (isOwed(row.value)) {
      const told = new Transaction().set(row.key, "passed");
      yield { orgId, cause, text: `${row.value.owed}\nThat has since changed.`, told };
    } else if (row.value === "told") {
      await store.commit(new Transaction().check(row).set(row.key, "passed"));
    }
  }
  // A recovery is never told before the trouble that it ends.
  const allTold = rows.length > 0 && !rows.some(({ value }) => isOwed(value));
  if (allTold && causes.length === 0 && webhook.failing_since === null) {
    yield { orgId, cause: "recovered", text, told: forget };
  }
}
