import type { Authenticate } from "../access/authenticate.ts";
import type { Idempotency } from "../access/idempotency/idempotency.ts";
import type { OrgDeletion } from "../access/org_deletion.ts";
import type { Orgs } from "../access/orgs.ts";
import type { PortalLinks } from "../access/portal/links.ts";
import type { Catalog } from "../events/catalog/catalog.ts";
import type { EventLog } from "../events/log/event_log.ts";
import type { Publisher } from "../events/publish.ts";
import type { Platform } from "../platform/platform.ts";
import type { StoreHealth } from "../platform/store/health.ts";
import type { Interventions } from "../webhooks/interventions/interventions.ts";
import type { Registry } from "../webhooks/managing/registry.ts";
import type { Webhooks } from "../webhooks/managing/webhooks.ts";
import type { Erasure } from "../webhooks/upkeep/erasure.ts";

/** The core that Svix's API is translated onto. */
export interface SvixParts extends Platform {
  authenticate: Authenticate;
  idempotency: Idempotency;
  health: StoreHealth;
  orgs: Orgs;
  orgDeletion: OrgDeletion;
  portalLinks: PortalLinks;
  catalog: Catalog;
  eventLog: EventLog;
  publisher: Publisher;
  registry: Registry;
  webhooks: Webhooks;
  interventions: Interventions;
  erasure: Erasure;
}
