import type { Catalog } from "../../events/catalog/catalog.ts";
import type { EventLog } from "../../events/log/event_log.ts";
import type { Platform } from "../../platform/platform.ts";
import type { Registry } from "./registry.ts";

/** The services that the code for managing and inspecting webhooks depends on. */
export interface WebhookParts extends Platform {
  registry: Registry;
  catalog: Catalog;
  eventLog: EventLog;
}
