import type { Orgs } from "../../access/orgs.ts";
import { HOUR, MINUTE } from "../../platform/clock.ts";
import type { Mailer } from "../../platform/mail/mailer.ts";
import type { Platform } from "../../platform/platform.ts";
import { type Key, Transaction } from "../../platform/store/transaction.ts";
import { type Cause, CAUSES } from "./causes.ts";
import { type Finding, type FindingParts, findings } from "./findings.ts";
import { FALLBACK_KEY } from "./settings.ts";

const RETRY_AFTER = 5 * MINUTE;
/** The rest go in the next mail. */
const MAX_FINDINGS_IN_MAIL = 100;

const quietKey = (orgId: number, cause: Cause): Key => ["alert_quiet_until", orgId, cause];

type Parts = Platform & FindingParts & { orgs: Orgs; mailer: Mailer };

/**
 * Mails each organisation what it has not been told, one mail for each cause and at most one an
 * hour. What has to wait, or has nowhere to go yet, is found again by a later run.
 */
export async function sendAlerts(parts: Parts, stopping: AbortSignal): Promise<void> {
  if (!parts.mailer.isSetUp) return;
  const groups = Map.groupBy(
    await Array.fromAsync(findings(parts)),
    ({ orgId, cause }) => `${orgId} ${cause}`,
  );
  for (const group of groups.values()) {
    if (!stopping.aborted) await sendOne(parts, group);
  }
}

async function sendOne(
  { store, clock, orgs, mailer, log, newId }: Parts,
  found: Finding[],
): Promise<void> {
  const { orgId, cause } = found[0]!;
  const org = await orgs.get(orgId);
  const to = org.alertEmail ?? await store.value<string>(FALLBACK_KEY);
  if (to === null) return;
  for (const { owed } of found) if (owed) await store.commit(owed);
  const quiet = await store.get<number>(quietKey(orgId, cause));
  if ((quiet.value ?? 0) > clock.now()) return;
  // Of several nodes, the one that wins this commit sends.
  if (
    !await store.commit(new Transaction().check(quiet).set(quiet.key, clock.now() + RETRY_AFTER))
  ) return;

  const group = found.slice(0, MAX_FINDINGS_IN_MAIL);
  const { subject, advice } = CAUSES[cause];
  const text = [`${subject} in organisation ${orgId}.`, ...group.map(({ text }) => text), advice]
    .join("\n\n");
  const outcome = await mailer.send({
    id: newId("alert"),
    to,
    subject: `${subject} (${org.name})`,
    text,
  });
  if (outcome.result !== "accepted") {
    return log.warn("alert mail failed", { org_id: orgId, cause, detail: outcome.detail });
  }
  const sent = new Transaction().set(quiet.key, clock.now() + HOUR);
  await store.commit(group.reduce((transaction, { told }) => transaction.include(told), sent));
}
