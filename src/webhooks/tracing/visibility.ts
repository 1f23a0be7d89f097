// How much of a delivery a caller is shown.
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
import { type Attempt, type DeliveryRecord, isTest, membersOf } from "../history/delivery.ts";
import { asItWas, HIDDEN } from "../history/past_settings.ts";
import { hasAnswer } from "../history/stored_answers.ts";
import { reaches } from "../managing/reach.ts";
import type { Webhook } from "../webhook.ts";

type Parts = { eventLog: EventLog; catalog: Catalog };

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
  const isShown = isTest(delivery)
    ? reaches(actor, past)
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
  // If the webhook saw no more than the actor, only a type's role can have been raised since.
  const sawNoMore = seesNoMore(past.access, actor);
  const roles = [...types.definedRoles?.values() ?? []];
  if (sawNoMore && roles.every((role) => atLeast(actor.role, role))) return true;
  const isHidden = (kind: Kind): boolean =>
    !canSee(actor, kind, types) && (!sawNoMore || !seesType(actor, kind.type, types));
  // A batch that has been split no longer has all the events of its earlier requests.
  const { found, unknown } = span
    ? await findBetween(eventLog, actor.orgId, span, isHidden)
    : await findAmong(eventLog, actor.orgId, delivery, isHidden);
  return !found && (sawNoMore || !unknown);
}

/**
 * A delivery names its event and that event's type. To a portal's link, one that is above its role
 * does not exist.
 */
export async function showsDelivery(
  { eventLog, catalog }: Parts,
  actor: Actor,
  delivery: DeliveryRecord,
): Promise<boolean> {
  if (!actor.portal) return true;
  const types = await catalog.of(actor.orgId);
  // A test has no event, and the record of an expired or damaged one outlives it.
  if (!seesType(actor, delivery.eventType ?? "", types)) return false;
  if (isTest(delivery) || delivery.status === "expired") return true;
  const isHidden = (kind: Kind): boolean => !canSee(actor, kind, types);
  return !(await findAmong(eventLog, actor.orgId, delivery, isHidden)).found;
}

/** Who could see an event is not known once it has expired, so a link is not told which it was. */
export function shownEvent(
  actor: Actor,
  { eventId, eventType, status }: DeliveryRecord,
): Pick<DeliveryRecord, "eventId" | "eventType"> {
  const isUnknown = status === "expired" && actor.portal;
  return isUnknown ? { eventId: null, eventType: null } : { eventId, eventType };
}

function seesType({ role }: Actor, type: string, types: EventTypes): boolean {
  return atLeast(role, types.definedRoles?.get(type) ?? "viewer");
}

/** Whether a wanted event was found, and whether any could not be judged. */
type Findings = { found: boolean; unknown: boolean };

async function findAmong(
  log: EventLog,
  orgId: OrgId,
  delivery: DeliveryRecord,
  isWanted: (kind: Kind) => boolean,
): Promise<Findings> {
  const members = new Set(membersOf(delivery).map(([position]) => position));
  const all = await Promise.all(
    Map.groupBy(members, blockAt).values().map((group) =>
      findBetween(log, orgId, [Math.min(...group), Math.max(...group)], isWanted, members)
    ),
  );
  return { found: all.some(({ found }) => found), unknown: all.some(({ unknown }) => unknown) };
}

async function findBetween(
  log: EventLog,
  orgId: OrgId,
  [first, last]: [number, number],
  isWanted: (kind: Kind) => boolean,
  only?: Set<number>,
): Promise<Findings> {
  const counts = (position: number): boolean => only?.has(position) ?? true;
  let unknown = false;
  for await (
    const block of log.index.select({ orgId, first, last }, { isWanted, channels: null })
  ) {
    if (block.positions.some(counts)) return { found: true, unknown };
    unknown ||= block.unknown.some(counts);
  }
  return { found: false, unknown };
}
