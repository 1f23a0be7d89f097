// Which webhooks a caller finds, and how much of them.
import type { Actor } from "../../access/actor.ts";
import { atLeast, seesNoMore } from "../../access/grants.ts";
import { canSee } from "../../events/visibility.ts";
import type { EventLog } from "../../events/log/event_log.ts";
import type { Kind } from "../../events/log/summary.ts";
import type { Catalog } from "../../events/catalog/catalog.ts";
import { toBytes } from "../../platform/bytes.ts";
import type { Store } from "../../platform/store/store.ts";
import { type Attempt, type DeliveryRecord, isTest, membersOf } from "../history/delivery.ts";
import { asItWas, HIDDEN } from "../history/past_settings.ts";
import { hasAnswer } from "../history/stored_answers.ts";
import type { Webhook } from "../webhook.ts";

type Parts = { eventLog: EventLog; catalog: Catalog };

/**
 * Whether a portal's user is at a webhook whose secret can be read. Such a webhook counts as the
 * customer's own, whoever made it.
 */
export function isLinkAtEndpoint(actor: Actor, webhook: Webhook): boolean {
  return actor.portal !== undefined && webhook.isSecretReadable;
}

/** Every link finds an endpoint for own types, even one whose role is above the link's. */
export function reaches(actor: Actor, webhook: Webhook): boolean {
  const { access } = webhook;
  const isLenient = isLinkAtEndpoint(actor, webhook) && webhook.ownTypesOnly &&
    access.role !== "superadmin";
  return seesNoMore(isLenient ? { ...access, role: "viewer" } : access, actor);
}

/** An answer may quote its request, so it is hidden if that may have held more than the actor sees. */
export async function shownAttempt(
  parts: Parts & { store: Store },
  actor: Actor,
  webhook: Webhook,
  delivery: DeliveryRecord,
  attempt: Attempt,
): Promise<Attempt> {
  if (!hasAnswer(attempt)) return attempt;
  // Format 1 noted no revision, so its attempts go by the earliest settings that are kept.
  const revision = attempt.sent?.[0] ?? 0;
  const past = revision === webhook.revision
    ? webhook
    : await asItWas(parts.store, webhook, revision);
  if (seesNoMore(past.access, actor)) return attempt;
  // A batch that has been split no longer has all the events of its earlier requests.
  const positions = attempt.span ?? membersOf(delivery).map(([position]) => position);
  const isShown = isTest(delivery)
    ? reaches(actor, past)
    : await seesAllAmong(parts, actor, positions);
  if (isShown) return attempt;
  return { ...attempt, answer: toBytes(HIDDEN), location: attempt.location && HIDDEN };
}

/** Whether the actor is known to see every event from the first of these positions to the last. */
async function seesAllAmong(
  { eventLog, catalog }: Parts,
  actor: Actor,
  positions: number[],
): Promise<boolean> {
  const { orgId } = actor;
  const types = await catalog.of(orgId);
  const stretch = { orgId, first: Math.min(...positions), last: Math.max(...positions) };
  const hidden = { isWanted: (kind: Kind) => !canSee(actor, kind, types), channels: null };
  for await (const block of eventLog.index.select(stretch, hidden)) {
    if (block.positions.length + block.unknown.length > 0) return false;
  }
  return true;
}

/** A delivery names its event's type, and its answers can repeat the data. */
export async function showsDelivery(
  { eventLog, catalog }: Parts,
  actor: Actor,
  webhook: Webhook,
  delivery: DeliveryRecord,
): Promise<boolean> {
  if (!isLinkAtEndpoint(actor, webhook)) return true;
  const types = await catalog.of(webhook.orgId);
  // A test has no event, and the record of an expired or damaged one outlives it.
  const typeRole = types.definedRoles?.get(delivery.eventType ?? "") ?? "viewer";
  if (!atLeast(actor.role, typeRole)) return false;
  if (isTest(delivery)) return true;
  for (const [position] of membersOf(delivery)) {
    const event = await eventLog.at(webhook.orgId, position);
    if (event && !canSee(actor, event, types)) return false;
  }
  return true;
}
