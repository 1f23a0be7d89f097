// One step of a lane: read the inputs, decide, commit, and only then send.
import type { Org, Orgs } from "../../access/orgs.ts";
import type { Catalog } from "../../events/catalog/catalog.ts";
import type { EventLog } from "../../events/log/event_log.ts";
import type { Publisher } from "../../events/publish.ts";
import type { Platform } from "../../platform/platform.ts";
import type { Webhook } from "../webhook.ts";
import { decide } from "./decision/decide.ts";
import type { Decision } from "./decision/protocol.ts";
import type { InFlight } from "./in_flight.ts";
import { perform } from "./perform.ts";
import { readInputs } from "./reading/inputs.ts";
import type { LogReader } from "./reading/log_reader.ts";
import type { Halt } from "./state/halts.ts";
import type { LaneStore } from "./store/lane_store.ts";

export interface LaneParts extends Platform {
  eventLog: EventLog;
  orgs: Orgs;
  catalog: Catalog;
  publisher: Publisher;
}

/** What a lane keeps in memory from one step to the next. */
export interface SteppingLane {
  readonly stored: LaneStore;
  readonly reader: LogReader;
  readonly inFlight: InFlight;
  /** The process is stopping or handing the lane over, so no new request may start. */
  readonly isLeaving: boolean;
}

/** Null if the webhook or the lane has changed in the store, or the organisation is gone. */
export async function takeStep(parts: LaneParts, lane: SteppingLane): Promise<Decision | null> {
  const { store, clock, clockWatch, orgs, catalog, leases, random, newId } = parts;
  const { stored, reader, inFlight } = lane;
  const webhook = stored.rows!.webhook.value;
  const state = stored.state!;

  // 1. Gather the inputs.
  const { unannounced } = state.record.halts;
  const announced = unannounced && await announceHalt(parts, webhook, unannounced);
  const [org, types] = await Promise.all([orgs.find(webhook.orgId), catalog.of(webhook.orgId)]);
  if (org === null) return null;
  const steadyNow = clockWatch.steady.now();
  const selection = { webhook, types, steadyNow };
  const input = {
    ...await readInputs(store, reader, selection, state, inFlight.outcomes),
    unrecorded: inFlight.outcomes,
    announced,
    quota: inFlight.quota.offer(),
    planHasWebhooks: org.plan.webhooks,
    stopping: lane.isLeaving,
  };

  // 2. Decide.
  const { holder, alone } = leases;
  const world = { now: clock.now(), steadyNow, random, newId, holder, alone };
  const decision = decide(state, atOrgRate(webhook, org), input, world);

  // 3. Commit.
  if (!await inFlight.quota.takeIf(decision.sends, () => stored.commit(decision))) return null;
  inFlight.remove(decision.settled);

  // 4. Start the requests. Each one's outcome wakes the lane for another step.
  const context = { org, rows: stored.rows!, selection, reader };
  for (const send of decision.sends) inFlight.add(send, webhook, perform(parts, context, send));
  return decision;
}

/** A webhook with no rate of its own has its organisation's. */
function atOrgRate(webhook: Webhook, { maxPerSecond }: Org): Webhook {
  return webhook.maxPerSecond !== null || maxPerSecond === null
    ? webhook
    : { ...webhook, maxPerSecond };
}

/** Publishes `webhook.endpoint_disabled`. The key makes it harmless to do so twice. */
async function announceHalt(
  { publisher }: LaneParts,
  { orgId, id }: Webhook,
  { status, reason, key }: Halt,
): Promise<string> {
  const data = { webhook: { id, status }, reason };
  const event = { type: "webhook.endpoint_disabled", objectId: id, data };
  await publisher.announce(orgId, `${id} ${key}`, event);
  return key;
}
