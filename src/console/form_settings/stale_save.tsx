import { isDeepStrictEqual } from "node:util";
import { ApiError } from "../../platform/errors.ts";
import type { Html } from "../../platform/http/html.ts";
import type { Posted } from "../posted.ts";

/** A form's values, and the saved settings that they started from. */
export interface Draft<Values> {
  values: Values;
  etag: string;
  /** The values as first shown, in JSON. They hold no secret, and are only ever compared. */
  base: string;
}

export function draftOf<Values>(values: Values, etag: string): Draft<Values> {
  return { values, etag, base: JSON.stringify(values) };
}

export function readDraft<Values>(posted: Posted, values: Values): Draft<Values> {
  return { values, etag: posted.text("etag"), base: posted.text("base") };
}

export function DraftInputs({ draft }: { draft: Draft<unknown> }): Html {
  return (
    <>
      <input type="hidden" name="etag" value={draft.etag} />
      <input type="hidden" name="base" value={draft.base} />
    </>
  );
}

/** After a stale save: what was typed on top of what is saved now, ready to be saved again. */
export function caughtUp<Values>(
  typed: Draft<Values>,
  saved: Draft<Values>,
): [Draft<Values>, ApiError] {
  const overruled: unknown[] = [];
  const values = merge(parsed(typed.base), typed.values, saved.values, overruled) as Values;
  const message = [
    "Not saved yet: someone else saved settings while you were editing.",
    "The form now has their changes as well as yours. Check it, then save again.",
    ...overruled.map((value) => `Where you both made a change, yours replaces “${value ?? ""}”.`),
  ].join(" ");
  return [{ ...saved, values }, new ApiError(412, "precondition_failed", message)];
}

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

type Row = Record<string, unknown>;

const isRow = (value: unknown): value is Row => typeof value === "object" && value !== null;

/** A blank input and a null in the settings are the same thing. */
function same(one: unknown, other: unknown): boolean {
  if (!isRow(one) || !isRow(other)) return isDeepStrictEqual(one ?? "", other ?? "");
  return Object.keys({ ...one, ...other }).every((key) => same(one[key], other[key]));
}

function merge(base: unknown, mine: unknown, theirs: unknown, overruled: unknown[]): unknown {
  if (same(mine, base)) return theirs;
  if (same(theirs, base) || same(theirs, mine)) return mine;
  if (Array.isArray(mine) && Array.isArray(theirs)) {
    return mergeDestinations(Array.isArray(base) ? base : [], mine, theirs, overruled);
  }
  if (isRow(mine) && isRow(theirs)) {
    const before = isRow(base) ? base : {};
    const entries = Object.keys({ ...mine, ...theirs })
      .map((key) => [key, merge(before[key], mine[key], theirs[key], overruled)]);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }
  // What one removed and the other changed stays, since it is easily removed again.
  if (mine === undefined || theirs === undefined) return mine ?? theirs;
  overruled.push(theirs);
  return mine;
}

function mergeDestinations(
  base: unknown[],
  mine: Row[],
  theirs: Row[],
  overruled: unknown[],
): Row[] {
  const ids = new Set([...theirs, ...mine].map(({ id }) => id).filter(Boolean));
  const known = [...ids].flatMap((id) => {
    const within = (list: unknown[]): unknown => list.find((row) => isRow(row) && row.id === id);
    const row = merge(within(base), within(mine), within(theirs), overruled);
    if (!isRow(row)) return [];
    if (within(theirs)) return [row];
    // Its id and secret went with it, so it comes back as a new one.
    return [{ ...row, id: "", ...row.channel === "webhook" && { has_secret: false } }];
  });
  return [...known, ...mine.filter(({ id }) => !id)];
}
