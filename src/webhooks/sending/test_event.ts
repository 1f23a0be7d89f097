import type { EventType } from "../../events/catalog/event_type.ts";
import { exampleObject } from "../../events/catalog/example.ts";
import { DEFAULT_API_VERSION, type Stamp } from "../../events/event.ts";
import type { Webhook } from "../webhook.ts";
import type { Item } from "./message.ts";

/** The event that a test carries. It is in no log, so its position and sequence are 0. */
export function testItem(
  { id, orgId }: Webhook,
  { type, example, apiVersion = DEFAULT_API_VERSION }: EventType,
  stamp: Stamp,
): Item {
  const data = type === "webhook.ping" ? { webhook: { id } } : example;
  const object = JSON.stringify(exampleObject({ type, example: data }));
  const event = { ...stamp, orgId, position: 0, type, createdAt: null, apiVersion, object };
  return { event, data: JSON.stringify(data), sequence: 0 };
}
