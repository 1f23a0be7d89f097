import { z } from "zod";
import type { JsonObject } from "../../platform/http/json.ts";

/** Turns zod schemas into JSON Schema, collecting the named ones for `components.schemas`. */
export class Components {
  readonly schemas: JsonObject = {};

  /** As a request may give it. Answers are described that way too, since they may gain fields. */
  describe(schema: z.ZodType): JsonObject {
    // Wrapped, so that a named schema comes out as a reference even at the top.
    const json = z.toJSONSchema(z.object({ schema }), { io: "input", unrepresentable: "any" });
    const { properties, $defs = {} } = JSON.parse(
      JSON.stringify(json).replaceAll("#/$defs/", "#/components/schemas/"),
    );
    for (const [name, { id: _, ...named }] of Object.entries<JsonObject>($defs)) {
      this.schemas[name] = named;
    }
    return properties.schema;
  }

  content(schema: z.ZodType, example?: unknown): JsonObject {
    return { "application/json": { schema: this.describe(schema), example } };
  }
}

export function headerParameters(headers: Record<string, string>, required = false): JsonObject[] {
  return Object.entries(headers).map(([name, description]) => (
    { name, in: "header", required, description, schema: { type: "string" } }
  ));
}

/** `createAWebhook` for "Create a webhook". */
export function operationId(summary: string): string {
  const [first, ...rest] = summary.toLowerCase().replaceAll("'", "").match(/[a-z0-9]+/g) ?? [];
  return first + rest.map((word) => word[0]!.toUpperCase() + word.slice(1)).join("");
}
