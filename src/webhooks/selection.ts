// Decides which events a webhook gets, and checks a selection before it is saved.
import { isDeepStrictEqual } from "node:util";
import { atLeast } from "../access/grants.ts";
import type { EventTypes } from "../events/catalog/event_type.ts";
import { sharesChannel } from "../events/channels.ts";
import { matchesAny, matchesMask } from "../events/masks.ts";
import { type Audience, canSee } from "../events/visibility.ts";
import { invalidField } from "../platform/errors.ts";
import type { Selection } from "./webhook.ts";

/** Whether a webhook may see an event, and has chosen it. */
export function selects(
  { events, filter, access, channels, ownTypesOnly }: Selection,
  event: { type: string; audience: Audience },
  types: EventTypes,
): boolean {
  if (!matchesAny(event.type, events) || !canSee(access, event, types)) return false;
  if (!sharesChannel(channels, event.audience)) return false;
  if (ownTypesOnly && isBuiltIn(event.type, types)) return false;
  if (event.audience.exempt || !event.type.startsWith("card.")) return true;
  const { collection, tags } = event.audience;
  const hasCollection = filter.collections.length === 0 ||
    filter.collections.some((name) => name === collection);
  if (!hasCollection) return false;
  return filter.tags.length === 0 || filter.tags.some((tag) => tags.includes(tag));
}

/** Whether two selections ask for the same events, whatever each may see. */
export function choosesSame(a: Selection, b: Selection): boolean {
  const choiceOf = ({ events, filter, channels, ownTypesOnly }: Selection): unknown[] => [
    new Set(events),
    channels && new Set(channels),
    filter,
    ownTypesOnly,
  ];
  return isDeepStrictEqual(choiceOf(a), choiceOf(b));
}

function isBuiltIn(type: string, types: EventTypes): boolean {
  return types.get(type)?.origin === "built_in";
}

/** The types that the masks match: those the webhook will get, and those its role hides. */
export function matchedTypes(
  { events, access, ownTypesOnly }: Selection,
  types: EventTypes,
): { visible: string[]; hidden: string[] } {
  // Types for superadmins are not even named as hidden to a webhook with a lower role.
  const matched = [...types.values()].filter(({ type, role, archived }) =>
    !archived && matchesAny(type, events) && (role !== "superadmin" || access.role === role)
  ).filter(({ type }) => !ownTypesOnly || !isBuiltIn(type, types));
  const namesWhere = (visible: boolean): string[] =>
    matched.filter(({ role }) => atLeast(access.role, role) === visible).map(({ type }) => type)
      .sort();
  return { visible: namesWhere(true), hidden: namesWhere(false) };
}

/**
 * Refuses a mask that matches no type which the webhook can get. Such a mask is a typing mistake or
 * needs a higher role, and would otherwise fail silently.
 */
export function assertMasksMatch(selection: Selection, types: EventTypes): void {
  const { visible } = matchedTypes(selection, types);
  for (const mask of selection.events) {
    // `*` is always accepted, because it also covers future and unregistered types.
    if (mask === "*" || visible.some((type) => matchesMask(type, mask))) continue;
    const match = [...types.keys()].sort().find((type) =>
      !types.get(type)!.archived && matchesMask(type, mask)
    );
    if (match && selection.ownTypesOnly && isBuiltIn(match, types)) {
      const message = `${mask} matches built-in types, and this webhook takes own types only.`;
      throw invalidField("events", "mask_matches_nothing", message);
    }
    const role = match && types.get(match)?.role;
    const message = match
      ? `${mask} matches only types above this webhook's role. Set access.role to ${role}.`
      : `${mask} matches no type in use. See GET /v1/webhooks/catalog, where you can also add ` +
        "your own.";
    throw invalidField("events", "mask_matches_nothing", message);
  }
}

/**
 * Refuses a change whose side effect, a lower role, would silently stop a type that the webhook
 * gets and still chooses. The error does not name the type, which the caller may not see.
 */
export function assertLosesNoType(
  before: Selection,
  after: Selection,
  types: EventTypes,
  field: string,
): void {
  const had = new Set(matchedTypes(before, types).visible);
  if (!matchedTypes(after, types).hidden.some((type) => had.has(type))) return;
  const message = "This endpoint also gets event types that this link does not cover, and the " +
    "change would stop them. Ask the sender to make it, or choose only types that are listed here.";
  throw invalidField(field, "invalid_value", message);
}
