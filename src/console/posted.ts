/** A posted form. Inputs are named by their path in the API's body, so errors find their way back. */
export class Posted {
  constructor(private readonly entries = new URLSearchParams(), private readonly prefix = "") {}

  text(name: string): string {
    return (this.entries.get(this.prefix + name) ?? "").replace(/\r\n?/g, "\n");
  }

  /** Undefined for a blank. */
  optional(name: string): string | undefined {
    return this.text(name).trim() || undefined;
  }

  flag(name: string): boolean {
    return this.entries.has(this.prefix + name);
  }

  all(name: string): string[] {
    return this.entries.getAll(this.prefix + name);
  }

  /** The groups `name.0`, `name.1` and so on, each of which has an input called `marker`. */
  rows(name: string, marker: string): Posted[] {
    const rows: Posted[] = [];
    while (this.flag(`${name}.${rows.length}.${marker}`)) {
      rows.push(this.group(`${name}.${rows.length}`));
    }
    return rows;
  }

  group(name: string): Posted {
    return new Posted(this.entries, `${this.prefix}${name}.`);
  }

  /** The button that was pressed, such as `remove:2`, as its verb and the positions after it. */
  get command(): [verb: string, ...positions: number[]] {
    const [verb = "", ...positions] = this.text("do").split(":");
    return [verb, ...positions.map(Number)];
  }
}

/** Items typed with commas or on separate lines. Null for none. */
export function listIn(text: string): string[] | null {
  const items = text.split(/[,\n]/).map((item) => item.trim()).filter((item) => item !== "");
  return items.length > 0 ? items : null;
}

export function numberIn(text: string | undefined): number | undefined {
  return text?.trim() ? Number(text) : undefined;
}

/** A `datetime-local` input holds the reader's own time, and the script adds the offset that it had. */
export function instantIn(
  read: (name: string) => string | undefined,
  name: string,
): string | undefined {
  const local = read(name);
  return local && `${local}:00${read(`${name}_offset`) ?? "Z"}`;
}
