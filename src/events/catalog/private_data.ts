import { isJsonObject } from "../../platform/http/json.ts";
import type { Problem } from "./data_schema.ts";

const ACCESS_KEYS = new Set(["acl", "access_list", "permissions", "hidden_fields"]);
const REASON_CODE = /^[a-z][a-z0-9_]{0,39}$/;

/** What a built-in type refuses, because the object's least privileged reader may not see it. */
export function* privateDataIn(value: unknown, path: string): Iterable<Problem> {
  if (!isJsonObject(value) && !Array.isArray(value)) return;
  for (const [key, item] of Object.entries(value)) {
    const name = key.toLowerCase();
    if (ACCESS_KEYS.has(name)) {
      const message = "Leave this out: every reader of the event gets all of its data.";
      yield [`${path}.${key}`, { code: "private_data", message }];
    } else if (name === "reason" && item !== null && !isReasonCode(item)) {
      const message =
        "Use a short code such as no_hits, restricted or index_failed, not free text.";
      yield [`${path}.${key}`, { code: "invalid_reason", message }];
    } else if (typeof item === "object") {
      yield* privateDataIn(item, `${path}.${key}`);
    }
  }
}

function isReasonCode(value: unknown): boolean {
  return typeof value === "string" && REASON_CODE.test(value);
}
