const PLACEHOLDER = /\{\{([^{}\n]{1,100})\}\}/g;

/** The field names that a subject or template asks for. */
export function namesIn(template: string): string[] {
  return [...template.matchAll(PLACEHOLDER)].map(([, name]) => name!.trim());
}

/**
 * Replaces each `{{field}}` in one pass, so that a value is never read as a template.
 * `alone` tells whether the placeholder has its line to itself.
 */
export function fill(template: string, valueOf: (name: string, alone: boolean) => string): string {
  return template.split("\n").map((line) =>
    line.replace(
      PLACEHOLDER,
      (placeholder, name: string) => valueOf(name.trim(), line.trim() === placeholder),
    )
  ).join("\n");
}
