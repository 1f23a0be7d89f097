// Decides how much of a delivery an actor may see, and hides the rest.
import type { Actor } from "../../access/actor.ts";
import { atLeast, seesNoMore } from "../../access/grants.ts";
import type { Catalog } from "../../events/catalog/catalog.ts";
import type { EventTypes } from "../../events/catalog/event_type.ts";
import type { EventLog } from "../../events/log/event_log.ts";
import { blockAt, type Kind } from "../../events/log/summary.ts";
import { canSee } from "../../events/visibility.ts";
import { toBytes } from "../../platform/bytes.ts";
import type { OrgId } from "../../platform/ids.ts";
import type { Store } from "../../platform/store/store.ts";
import { type Attempt, type DeliveryRecord, isTest, positionsOf } from "../history/delivery.ts";
import { HIDDEN, webhookAtRevision } from "../history/past_settings.ts";
import { hasAnswer } from "../history/stored_answers.ts";
import { canAccess } from "../managing/registry.ts";
import type { Webhook } from "../webhook.ts";

type Parts = { eventLog: EventLog; catalog: Catalog };

/** The delivery without what the actor may not see, or null if all of it is hidden. */
export async function redactDelivery(
  parts: Parts & { store: Store },
  actor: Actor,
  webhook: Webhook,
  delivery: DeliveryRecord,
): Promise<DeliveryRecord | null> {
  if (!await canSeeDelivery(parts, actor, delivery)) return null;
  const attempts = await Promise.all(
    delivery.attempts.map((each) => redactAttempt(parts, actor, webhook, delivery, each)),
  );
  // Nothing records who could see an expired event, so a portal link is not told which it was.
  const hidesEvent = delivery.status === "expired" && actor.portal !== undefined;
  return { ...delivery, ...hidesEvent && { eventId: null, eventType: null }, attempts };
}

/**
 * Hides an attempt's answer if the request may have held more than the actor may see, because an
 * answer can quote its request.
 */
export async function redactAttempt(
  parts: Parts & { store: Store },
  actor: Actor,
  webhook: Webhook,
  delivery: DeliveryRecord,
  attempt: Attempt,
): Promise<Attempt> {
  if (!hasAnswer(attempt)) return attempt;
  // Attempts stored in data format 1 have no revision, so the earliest kept settings apply.
  const revision = attempt.sent?.[0] ?? 0;
  const past = revision === webhook.revision
    ? webhook
    : await webhookAtRevision(parts.store, webhook, revision);
  const isShown = isTest(delivery)
    ? canAccess(actor, past)
    : await seesAllSent(parts, actor, past, delivery, attempt);
  if (isShown) return attempt;
  return { ...attempt, answer: toBytes(HIDDEN), location: attempt.location && HIDDEN };
}

/** Whether the actor is known to see every event that an attempt's request may have held. */
async function seesAllSent(
  { eventLog, catalog }: Parts,
  actor: Actor,
  past: Webhook,
  delivery: DeliveryRecord,
  { span }: Attempt,
): Promise<boolean> {
  const types = await catalog.of(actor.orgId);
  // If the webhook could see no more than the actor, an event that it was sent is hidden only if
  // its type's role has been raised since.
  const sawNoMore = seesNoMore(past.access, actor);
  const roles = [...types.definedRoles?.values() ?? []];
  if (sawNoMore && roles.every((role) => atLeast(actor.role, role))) return true;
  const isHidden = (kind: Kind): boolean =>
    !canSee(actor, kind, types) && (!sawNoMore || !seesType(actor, kind.type, types));
  // A batch may have been split since this attempt, so its span is checked and not its members.
  const { hasHidden, hasUnknown } = span
    ? await findHiddenInSpan(eventLog, actor.orgId, span, isHidden)
    : await findHiddenMembers(eventLog, actor.orgId, delivery, isHidden);
  return !hasHidden && (sawNoMore || !hasUnknown);
}

/**
 * Whether the actor may know that a delivery exists. A delivery names its event and that event's
 * type, so it is hidden from a portal link that may not see one of its events.
 */
export async function canSeeDelivery(
  { eventLog, catalog }: Parts,
  actor: Actor,
  delivery: DeliveryRecord,
): Promise<boolean> {
  if (!actor.portal) return true;
  const types = await catalog.of(actor.orgId);
  // The type is checked first, since the log cannot tell of a test, or an expired or damaged event.
  if (!seesType(actor, delivery.eventType ?? "", types)) return false;
  if (isTest(delivery) || delivery.status === "expired") return true;
  const isHidden = (kind: Kind): boolean => !canSee(actor, kind, types);
  return !(await findHiddenMembers(eventLog, actor.orgId, delivery, isHidden)).hasHidden;
}

function seesType({ role }: Actor, type: string, types: EventTypes): boolean {
  return atLeast(role, types.definedRoles?.get(type) ?? "viewer");
}

/** Whether a hidden event was found, and whether any event was damaged or purged and so unknown. */
type Findings = { hasHidden: boolean; hasUnknown: boolean };

async function findHiddenMembers(
  log: EventLog,
  orgId: OrgId,
  delivery: DeliveryRecord,
  isHidden: (kind: Kind) => boolean,
): Promise<Findings> {
  const members = new Set(positionsOf(delivery));
  const all = await Promise.all(
    Map.groupBy(members, blockAt).values().map((group) =>
      findHiddenInSpan(log, orgId, [Math.min(...group), Math.max(...group)], isHidden, members)
    ),
  );
  return {
    hasHidden: all.some((each) => each.hasHidden),
    hasUnknown: all.some((each) => each.hasUnknown),
  };
}

async function findHiddenInSpan(
  log: EventLog,
  orgId: OrgId,
  [first, last]: [number, number],
  isHidden: (kind: Kind) => boolean,
  only?: Set<number>,
): Promise<Findings> {
  const isIncluded = (position: number): boolean => only?.has(position) ?? true;
  const blocks = log.index.select({ orgId, first, last }, { isWanted: isHidden, channels: null });
  let hasUnknown = false;
  for await (const block of blocks) {
    if (block.positions.some(isIncluded)) return { hasHidden: true, hasUnknown };
    hasUnknown ||= block.unknown.some(isIncluded);
  }
  return { hasHidden: false, hasUnknown };
}
