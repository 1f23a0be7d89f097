import { isJsonObject, type JsonObject } from "../../../platform/http/json.ts";
import {
  allowsType,
  ANYTHING,
  type Budget,
  fieldRule,
  isScalar,
  itemRule,
  type JsonType,
  mayFit,
  type Rule,
  type Scalar,
  typeOf,
} from "./rule.ts";

export const MAX_PROBLEMS = 20;
export const CHARACTERS_PER_STEP = 50;
/** The validator builds an error for most branches of a union, which is slower than a pass. */
const STEPS_PER_BRANCH = 3;

/** Plain JSON Schema for one value. All have the same fields, which makes reading them quick. */
export class Unfolded {
  type?: JsonType | JsonType[];
  enum?: Scalar[];
  required?: string[];
  properties?: Record<string, Unfolded>;
  prefixItems?: (Unfolded | true)[];
  allOf?: Unfolded[];
  anyOf?: Unfolded[];
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: number;
  exclusiveMaximum?: number;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;

  constructor(readonly rule: Rule, readonly value: unknown) {
    this.type = rule.types?.length === 1 ? rule.types[0] : rule.types;
    if (rule.bounds) Object.assign(this, rule.bounds);
  }
}

/**
 * The part of `rule` that bears on `value`, written out with no references. A validator reads all
 * of a schema for each value and cannot be stopped, so its work is cut down and counted here first.
 */
export function unfold(rule: Rule, value: unknown, budget: Budget): Unfolded {
  const allOf = rule.allOf?.map((part) => unfold(part, value, budget)) ?? [];
  const branches = rule.anyOf && branchesFor(rule.anyOf, value, budget);
  if (branches?.length === 1) allOf.push(unfold(branches[0]!, value, budget));
  if (allOf.length === 1 && (branches?.length ?? 1) === 1 && onlyRefers(rule)) {
    budget.spend(0.1);
    return allOf[0]!;
  }
  budget.spend(1);
  const schema = new Unfolded(rule, value);
  if (allOf.length > 0) schema.allOf = allOf;
  if (branches && branches.length !== 1) {
    budget.spend(branches.length * STEPS_PER_BRANCH);
    schema.anyOf = branches.map((branch) => unfold(branch, value, budget));
  }
  if (rule.options) schema.enum = rule.options.has(value as Scalar) ? [value as Scalar] : [];
  if (typeof value === "string" && rule.bounds) budget.spend(value.length / CHARACTERS_PER_STEP);
  if (isJsonObject(value)) unfoldFields(schema, value, budget);
  if (Array.isArray(value) && (rule.items || rule.prefixItems)) {
    schema.prefixItems = unfoldItems(rule, value, budget);
  }
  return schema;
}

function onlyRefers(rule: Rule): boolean {
  return !(rule.types || rule.options || rule.bounds || rule.properties || rule.required ||
    rule.additional || rule.items || rule.prefixItems);
}

/** Where only one branch can be meant, its own problems are told, which name the field at fault. */
function branchesFor(branches: Rule[], value: unknown, budget: Budget): Rule[] {
  const likely = branches.filter((branch) => mayFit(value, branch, budget));
  if (likely.length > 1 && isJsonObject(value)) {
    const complete = likely.filter(({ required = [] }) =>
      required.every((name) => (budget.spend(0.1), Object.hasOwn(value, name)))
    );
    if (complete.length > 0) return complete;
  }
  if (likely.length > 0 || value === null) return likely;
  const notNull = branches.filter(({ types }) => types?.length !== 1 || types[0] !== "null");
  return notNull.length === 1 ? notNull : [];
}

/**
 * The most values fit in an event when they are tiny, and so repeat. An item that has come up as
 * often as problems are told is not checked again.
 */
function unfoldItems(rule: Rule, value: unknown[], budget: Budget): (Unfolded | true)[] {
  const listed = rule.prefixItems?.length ?? 0;
  const counts = value.length > 2 * MAX_PROBLEMS ? new Map<unknown, number>() : null;
  return (rule.items ? value : value.slice(0, listed)).map((item, index) => {
    const key = counts && index >= listed ? keyOfTiny(item, budget) : undefined;
    if (key !== undefined) {
      const count = counts!.get(key) ?? 0;
      if (count === MAX_PROBLEMS) {
        budget.spend(0.2);
        return true;
      }
      counts!.set(key, count + 1);
    }
    return unfold(itemRule(rule, index)!, item, budget);
  });
}

/** What equal values share, for a short scalar, an empty object, or a list of at most one of them. */
function keyOfTiny(value: unknown, budget: Budget): unknown {
  if (typeof value === "string") return value.length > 8 ? undefined : `"${value}`;
  if (isScalar(value)) return value;
  if (!Array.isArray(value)) {
    const size = Object.keys(value as JsonObject).length;
    budget.spend(size / 10);
    return size === 0 ? "{}" : undefined;
  }
  budget.spend(0.05);
  if (value.length > 1) return undefined;
  const inner = value.length === 0 ? "" : keyOfTiny(value[0], budget);
  return inner === undefined ? undefined : `[${inner}`;
}

function unfoldFields(schema: Unfolded, value: JsonObject, budget: Budget): void {
  const { rule } = schema;
  const names = Object.keys(value);
  // A longer list than this has enough missing names in its first part.
  schema.required = rule.required?.slice(0, names.length + MAX_PROBLEMS);
  budget.spend((names.length + (schema.required?.length ?? 0)) / 4);
  if (!rule.properties && !rule.additional) return;
  for (const name of inSchemaOrder(names, rule)) {
    const field = fieldRule(rule, name);
    if (!field || field === ANYTHING) continue;
    budget.spend(name.length / CHARACTERS_PER_STEP);
    const unfolded = unfold(field, value[name], budget);
    // A name that is not valid Unicode is left in, for the validator to refuse.
    if (isMet(unfolded) && name.isWellFormed()) continue;
    (schema.properties ??= Object.create(null))[name] = unfolded;
  }
}

/** Whether it asks only for a type, which its value has. Most fields need no more of a check. */
function isMet({ rule, value, allOf, anyOf }: Unfolded): boolean {
  return isScalar(value) && !(allOf || anyOf || rule.options || rule.bounds) &&
    allowsType(rule, typeOf(value));
}

const places = new WeakMap<Rule, Map<string, number>>();

function inSchemaOrder(names: string[], rule: Rule): string[] {
  if (names.length < 2 || !rule.properties) return names;
  if (!places.has(rule)) {
    places.set(rule, new Map([...rule.properties.keys()].map((name, place) => [name, place])));
  }
  const place = places.get(rule)!;
  return (rule.additional ? names : names.filter((name) => place.has(name)))
    .sort((a, b) => (place.get(a) ?? place.size) - (place.get(b) ?? place.size));
}

/** About the steps that it takes to check each part of `value` once. */
export function weightOf(value: unknown): number {
  if (typeof value === "string") return 1 + value.length / CHARACTERS_PER_STEP;
  if (isScalar(value)) return 1;
  if (Array.isArray(value)) return value.reduce((sum, item) => sum + weightOf(item), 1);
  return Object.entries(value as JsonObject)
    .reduce((sum, [name, field]) => sum + weightOf(name) - 0.5 + weightOf(field), 1);
}
