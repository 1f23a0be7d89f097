import type { Catalog } from "../../events/catalog/catalog.ts";
import type { EventLog } from "../../events/log/event_log.ts";
import type { Sites } from "../../forms/definitions/sites.ts";
import { UNANNOUNCED_FAILURES } from "../../forms/submissions/receipt.ts";
import type { OrgId } from "../../platform/ids.ts";
import type { Platform } from "../../platform/platform.ts";
import { counterValue } from "../../platform/store/store.ts";
import { type Key, Transaction } from "../../platform/store/transaction.ts";
import { AGAIN, GIVEN_UP_PREFIX } from "../../webhooks/history/delivery_store.ts";
import type { Registry } from "../../webhooks/managing/registry.ts";
import { outlineWebhook, viewWithWaiting, waitsFromBefore } from "../../webhooks/managing/views.ts";
import { openEndpoint, type WebhookRef } from "../../webhooks/webhook.ts";
import { TROUBLED_PREFIX } from "../../webhooks/keys.ts";
import { type Cause, causesOf, describe, endOfTrouble } from "./causes.ts";

export interface FindingParts extends Pick<Platform, "store" | "clock" | "sealer"> {
  registry: Registry;
  catalog: Catalog;
  eventLog: EventLog;
  sites: Sites;
  publicUrl: string;
}

/** Something that an organisation has not been told yet. It holds no visitor's value and no URL's path. */
export interface Finding {
  orgId: OrgId;
  cause: Cause;
  text: string;
  /** Records that this finding has been mailed. */
  told: Transaction;
  /** Saves the finding for a later mail, in case its cause ends before a mail can be sent. */
  owed?: Transaction;
}

/** A `Standing` for each cause of a webhook's trouble, until its recovery has been told. */
const TOLD_PREFIX: Key = ["alert_told"];
type AlertState = { owed: string } | "told" | "passed";

function isOwed(standing: AlertState | undefined): standing is { owed: string } {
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

  yield* ofCounters(parts, GIVEN_UP_PREFIX, "given_up", async (subject, count) => {
    const webhook = (await parts.registry.read(subject.slice(0, 2) as WebhookRef))?.webhook;
    if (!webhook) return null;
    const { orgId, id } = webhook;
    const { host } = new URL(openEndpoint(parts.sealer, webhook).url);
    const link = `${parts.publicUrl}/admin/${orgId}/-/webhooks/${id}`;
    const label = subject[2] === AGAIN
      ? "Refusals of events that were sent again"
      : "Events given up";
    return { orgId, text: `Webhook ${id} to ${host}. ${label}: ${count}.\n${link}` };
  });
  yield* ofCounters(parts, UNANNOUNCED_FAILURES, "undelivered", async ([id], count) => {
    const site = await parts.sites.find(id as string);
    if (!site) return null;
    const link = `${parts.publicUrl}/admin/${site.orgId}/${site.id}/submissions?show=undelivered`;
    const what = count === 1 ? "delivery" : "deliveries";
    return {
      orgId: site.orgId,
      text: `Site ${site.id}: ${count} ${what} ended undelivered.\n${link}`,
    };
  });
}

/** Failures that are counted as they happen. `word` answers null for a subject that is deleted. */
async function* ofCounters(
  { store }: FindingParts,
  prefix: Key,
  cause: Cause,
  word: (subject: Key, count: number) => Promise<Pick<Finding, "orgId" | "text"> | null>,
): AsyncIterable<Finding> {
  for await (const entry of store.scan<Deno.KvU64>(prefix)) {
    const count = counterValue(entry.value);
    const worded = count > 0 && await word(entry.key.slice(prefix.length), count);
    if (worded) yield { ...worded, cause, told: new Transaction().add(entry.key, -count) };
    else await store.commit(new Transaction().check(entry).delete(entry.key));
  }
}

async function* ofWebhook(parts: FindingParts, ref: WebhookRef): AsyncIterable<Finding> {
  const { store, clock, registry, publicUrl } = parts;
  const [orgId, id] = ref;
  const rows = await store.list<AlertState>([...TOLD_PREFIX, ...ref], { limit: 10 });
  const forget = rows.reduce((transaction, { key }) => transaction.delete(key), new Transaction());
  const found = await registry.read(ref);
  if (found === null) {
    return void await store.commit(
      rows.length > 0 ? forget : forget.delete([...TROUBLED_PREFIX, ...ref]),
    );
  }

  const webhook = await outlineWebhook(parts, found);
  const causes = await causesOf(
    webhook,
    clock.now(),
    (time) => waitsFromBefore(parts, found, time),
  );
  // Waiting events are counted only when there is something to tell.
  const report = async (): Promise<string> =>
    `${
      describe(await viewWithWaiting(parts, found))
    }\n${publicUrl}/admin/${orgId}/-/webhooks/${id}`;
  for (const cause of causes) {
    const key = [...TOLD_PREFIX, ...ref, cause];
    const row = rows.find(({ key }) => key.at(-1) === cause);
    if (row?.value === "told") continue;
    const text = await report();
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
    const cause = endOfTrouble(rows.map(({ key }) => key.at(-1) as Cause), webhook, clock.now());
    yield { orgId, cause, text: await report(), told: forget };
  }
}
