import { forbidden } from "../platform/errors.ts";
import { atLeast, type Grant, LEAST_ROLE, type Scope } from "./grants.ts";

/** Whoever is asking, by key or in the console, and the organisation that they are acting in. */
export interface Actor extends Grant {
  orgId: number;
}

export function hasScope(actor: Grant, scope: Scope): boolean {
  return actor.scopes.includes(scope) && atLeast(actor.role, LEAST_ROLE[scope]);
}

export function requireScope(actor: Grant, scope: Scope): void {
  if (hasScope(actor, scope)) return;
  throw forbidden(`This needs the scope ${scope} and the role ${LEAST_ROLE[scope]} or higher.`);
}

export function requireSuperadmin(actor: Grant, toDo: string): void {
  if (actor.role !== "superadmin") throw forbidden(`Only a superadmin can ${toDo}.`);
}
