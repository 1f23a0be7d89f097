import { isJsonObject } from "../../platform/http/json.ts";
import { type EventType, objectOf } from "./event_type.ts";

/** The `object` of an event made from a type's example. */
export function exampleObject(
  { type, example }: Pick<EventType, "type" | "example">,
): { type: string; id: string | number } {
  const subject = example[objectOf(type)];
  const id = isJsonObject(subject) ? subject.id : example.id;
  const usable = typeof id === "number" ||
    (typeof id === "string" && id !== "" && id.length <= 255);
  return { type: objectOf(type), id: usable ? id : "example" };
}
