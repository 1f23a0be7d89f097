import { z } from "zod";
import { type FieldError, invalid, invalidField } from "../errors.ts";

const MAX_REPORTED_FIELDS = 100;

/** The input as the schema reads it, or a 422 that names each field at fault. */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  // Parsing again costs nothing on the common path, and tells a missing field from a wrong one.
  const { issues } = schema.safeParse(input, { reportInput: true, error: plainWords }).error!;
  throw invalid(Object.fromEntries(issues.flatMap(fieldErrors).slice(0, MAX_REPORTED_FIELDS)));
}

const UNITS: Record<string, string> = { string: " characters", array: " items" };

/** zod's own words for a bound read like "Too small: expected number to be >=1". */
function plainWords(issue: z.core.$ZodRawIssue): string | undefined {
  const unit = UNITS[String(issue.origin)] ?? "";
  if (issue.code === "too_small") {
    return `Use at least ${issue.minimum}${unit}`.replace(/^(\D+ 1 \w+)s$/, "$1");
  }
  if (issue.code === "too_big") return `Use at most ${issue.maximum}${unit}`;
  if (issue.code === "invalid_type" && issue.expected === "int") return "Use a whole number";
}

function fieldErrors(issue: z.core.$ZodIssue): [string, FieldError][] {
  const name = (...more: string[]): string => [...issue.path, ...more].join(".") || "body";
  if (issue.code === "unrecognized_keys") {
    const message = "This property is not known here. Check its spelling, or leave it out.";
    return issue.keys.map((key) => [name(key), { code: "unknown_property", message }]);
  }
  if (issue.input === undefined && issue.code !== "custom" && !("discriminator" in issue)) {
    return [[name(), { code: "required", message: "This is required." }]];
  }
  const code = issue.code === "custom" ? issue.params?.code ?? "invalid_value" : issue.code;
  return [[name(), { code, message: issue.message.replace(/\.?$/, ".") }]];
}

/** A name or label, without the spaces that were typed around it. */
export function shortText(maxLength: number): z.ZodString {
  return z.string().trim().min(1, "This cannot be blank").max(maxLength);
}

export const isoTimeText = z.iso.datetime({
  offset: true,
  error: "Give an ISO 8601 time with a zone, such as 2027-01-31T09:00:00Z",
});

/** An ISO 8601 time with a zone, as milliseconds. */
export const instant = isoTimeText.transform((text) => Date.parse(text));

/** A time in a query, where the `+` of an offset arrives as a space unless it was escaped. */
export const queryInstant = z.preprocess(
  (text) => String(text).replace(/ (\d\d:\d\d)$/, "+$1"),
  instant,
);

/** A time in an answer. */
export const timestamp = z.iso.datetime();

/** The `Idempotency-Key` header, or null without one. */
export function idempotencyKeyOf(headers: Headers): string | null {
  const key = headers.get("idempotency-key");
  if (key === null || (key !== "" && key.length <= 255)) return key;
  throw invalidField("Idempotency-Key", "invalid_format", "Use 1 to 255 characters.");
}
