import assert from "node:assert/strict";
import * as fc from "fast-check";
import { type Grant, grantsNoMore, ROLES, SCOPES } from "../../src/access/grants.ts";

const NAMES = ["a", "b"];
const limit = fc.option(fc.subarray(NAMES, { minLength: 1 }), { freq: 2 });
const grant = fc.record({
  role: fc.constantFrom(...ROLES),
  scopes: fc.subarray(SCOPES.slice(0, 2)),
  dataProfile: fc.constantFrom(null, ...NAMES),
  collections: limit,
  sites: limit,
});

/** Spells out each thing that a grant opens. "other" stands for any name that nobody lists. */
function powers({ role, scopes, dataProfile, collections, sites }: Grant) {
  const all = [...NAMES, "other"];
  const profiles = dataProfile ? [dataProfile] : role.endsWith("admin") ? all : [];
  return new Set([
    ...ROLES.slice(0, ROLES.indexOf(role) + 1),
    ...scopes,
    ...profiles.map((name) => `profile ${name}`),
    ...(collections ?? all).map((name) => `collection ${name}`),
    ...(sites ?? all).map((name) => `site ${name}`),
  ]);
}

Deno.test("a grant is within another exactly when all that it opens is", async () => {
  await fc.assert(
    fc.property(grant, grant, (inner, outer) => {
      assert.equal(grantsNoMore(inner, outer), powers(inner).isSubsetOf(powers(outer)));
    }),
    { seed: 1, numRuns: 3000 },
  );
});
