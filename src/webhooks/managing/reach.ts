import type { Actor } from "../../access/actor.ts";
import { seesNoMore } from "../../access/grants.ts";
import type { Webhook } from "../webhook.ts";

/**
 * Whether a caller finds a webhook. One for own types whose secret can be read counts as the
 * customer's own, whoever made it, so a portal's link finds it even if its role is above the link's.
 */
export function reaches(
  actor: Actor,
  { access, isSecretReadable, ownTypesOnly }: Webhook,
): boolean {
  const isCustomers = actor.portal !== undefined && isSecretReadable && ownTypesOnly &&
    access.role !== "superadmin";
  return seesNoMore(isCustomers ? { ...access, role: "viewer" } : access, actor);
}
