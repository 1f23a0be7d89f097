import {
  atLeast,
  type Grant,
  LEAST_ROLE,
  type Role,
  ROLES,
  type Scope,
} from "../../access/grants.ts";
import type { Html } from "../../platform/http/html.ts";
import { Choices, Input, Select } from "../ui/controls.tsx";

const SCOPE_MEANINGS: Record<Scope, string> = {
  "events:publish": "Publish events",
  "webhooks:manage": "Webhooks, the feed and the catalogue",
  "forms:edit": "Pages and their forms",
  "site:infra": "Sites, form settings and submissions",
  "org:manage": "Keys and accounts",
};

export interface AccessValues {
  role: string;
  scopes: readonly string[] | null;
  sites: readonly string[] | null;
}

export function roleName(role: Role): string {
  return role[0]!.toUpperCase() + role.slice(1);
}

/** Offers no more than the giver has. */
export function AccessInputs(
  { giver, values, scopesHint }: { giver: Grant; values: AccessValues; scopesHint?: string },
): Html {
  const roles = ROLES.filter((role) => atLeast(giver.role, role));
  return (
    <>
      <div class="pair">
        <Select
          name="role"
          label="Role"
          value={values.role}
          choices={roles.map((role) => [role, roleName(role)])}
        />
        <Input
          name="sites"
          label="Only these sites"
          value={(values.sites ?? giver.sites)?.join(", ")}
          hint="Site ids, comma-separated. Blank means all."
        />
      </div>
      <Choices
        name="scopes"
        label="Scopes"
        type="checkbox"
        hint={scopesHint}
        values={values.scopes ?? []}
        choices={giver.scopes.map((
          scope,
        ) => [scope, scope, `${SCOPE_MEANINGS[scope]}; needs ${LEAST_ROLE[scope]}`])}
      />
    </>
  );
}

export function AccessSummary({ role, scopes, sites }: AccessValues & { role: Role }): Html {
  return (
    <>
      {roleName(role)}
      {scopes && <p class="hint mono">{scopes.join(", ") || "no scopes"}</p>}
      {sites && <p class="hint">Sites: {sites.join(", ")}</p>}
    </>
  );
}
