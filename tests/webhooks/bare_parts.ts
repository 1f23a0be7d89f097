import { Orgs } from "../../src/access/orgs.ts";
import { idMaker } from "../../src/platform/ids.ts";
import { Outbound } from "../../src/platform/outbound/client.ts";
import type { WebhookParts } from "../../src/webhooks/managing/parts.ts";
import { Registry } from "../../src/webhooks/managing/registry.ts";
import { bareEvents } from "../events/helpers.ts";
import type { TestApp } from "../support/app.ts";

/** The parts of the webhook features on an app's store, for calls that no route makes. */
export async function bareParts(app: TestApp) {
  const { clock, storage: { store, sealer } } = app;
  return {
    ...await bareEvents(app),
    clock,
    store,
    sealer,
    newId: idMaker(clock),
    outbound: new Outbound(clock, () => Promise.resolve([]), [], null),
    registry: new Registry(store, new Orgs({ store, clock })),
  } as unknown as WebhookParts;
}
