import { DAY, isoTime } from "../platform/clock.ts";
import { invalidField, tooLarge } from "../platform/errors.ts";
import { MAX_VALUES } from "../platform/http/json.ts";
import { parseTime, restorePlusSigns } from "../platform/parse_time.ts";

/** Twice the longest list that a page has: the fields of one form. */
const MAX_ROWS = 200;

type Entries = Map<string, [name: string, value: string][]>;

/** A posted form. Inputs are named by their path in the API's body, so errors find their way back. */
export class Posted {
  /** By name, since `URLSearchParams` goes through all of its entries for each lookup. */
  readonly #entries: Entries;

  constructor(entries: URLSearchParams | Entries = new Map(), private readonly prefix = "") {
    this.#entries = entries instanceof Map ? entries : Map.groupBy(entries, ([name]) => name);
  }

  text(name: string): string {
    return (this.#entries.get(this.prefix + name)?.[0]?.[1] ?? "").replace(/\r\n?/g, "\n");
  }

  /** Undefined for a blank. */
  optional(name: string): string | undefined {
    return this.text(name).trim() || undefined;
  }

  /** Undefined for a blank. Anything unreadable is refused at its input. */
  number(name: string): number | undefined {
    const number = numberIn(this.text(name));
    if (number === undefined || Number.isFinite(number)) return number;
    throw invalidField(this.prefix + name, "invalid_type", "Write a number in digits.");
  }

  /** See `instantIn`. */
  instant(name: string): string | undefined {
    return instantIn((name) => this.optional(name), name);
  }

  /** The items of a `ListInput`. Null for none. */
  list(name: string): string[] | null {
    const lines = this.text(name).split("\n", MAX_VALUES + 1);
    if (lines.length > MAX_VALUES) {
      throw tooLarge("This list is far too long. Go back and shorten it.");
    }
    const items = lines.map((line) => line.trim()).filter((line) => line !== "").map(itemIn);
    return items.length > 0 ? items : null;
  }

  flag(name: string): boolean {
    return this.#entries.has(this.prefix + name);
  }

  all(name: string): string[] {
    return this.#entries.get(this.prefix + name)?.map(([, value]) => value) ?? [];
  }

  /** The groups `name.0`, `name.1` and so on, each of which has an input called `marker`. */
  rows(name: string, marker: string): Posted[] {
    const rows: Posted[] = [];
    while (this.flag(`${name}.${rows.length}.${marker}`)) {
      if (rows.length === MAX_ROWS) throw tooLarge(`A list can have at most ${MAX_ROWS} rows.`);
      rows.push(this.group(`${name}.${rows.length}`));
    }
    return rows;
  }

  group(name: string): Posted {
    return new Posted(this.#entries, `${this.prefix}${name}.`);
  }

  /** The button that was pressed, such as `remove:2`, as its verb and the positions after it. */
  get command(): [verb: string, ...positions: number[]] {
    const [verb = "", ...positions] = this.text("do").split(":", 3);
    return [verb, ...positions.map(Number)];
  }
}

/**
 * The text of a `ListInput`, an item to a line. An item that a bare line would not give back, such
 * as one that ends in a space, is written in quotes as in JSON.
 */
export function linesOf(items: readonly string[]): string {
  return items.map((item) => /^$|^["\s]|\s$|\p{Cc}/u.test(item) ? JSON.stringify(item) : item)
    .join("\n");
}

function itemIn(line: string): string {
  try {
    return line.startsWith('"') ? JSON.parse(line) : line;
  } catch {
    return line;
  }
}

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

/** Undefined for a blank, and NaN, which no schema takes, for anything but a decimal number. */
export function numberIn(text: string | undefined): number | undefined {
  const typed = text?.trim();
  if (!typed) return undefined;
  return DECIMAL.test(typed) ? Number(typed) : NaN;
}

const DATE = /^\d{4}-\d\d-\d\d$/;

/**
 * The moment that a time input names, in ISO form, or undefined for a blank. Anything unreadable is
 * refused at the input, so call this inside `orShowAgain`.
 *
 * The time is the reader's own: the script adds the zone's offset as `name_offset`, and without it
 * the zone is UTC. A time that carries a zone keeps it. A date alone is the start of that day, or
 * its end if the input is called `until`.
 */
export function instantIn(
  read: (name: string) => string | undefined,
  name: string,
): string | undefined {
  const typed = read(name)?.trim();
  if (!typed) return undefined;
  const isDate = DATE.test(typed);
  const local = isDate ? `${typed}T00:00` : typed;
  const time = parseTime(restorePlusSigns(typed)) ??
    parseTime(restorePlusSigns(local + (read(`${name}_offset`) ?? "Z")));
  if (time !== null) return isoTime(isDate && name === "until" ? time + DAY : time);
  throw invalidField(
    name,
    "invalid_format",
    "Write a date such as 2030-01-31, or a date and time such as 2030-01-31 14:30.",
  );
}
