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
import { readInputs } from "./inputs.ts";
import type { LaneCache } from "./lane_cache.ts";
import type { LogReader } from "./log_reader.ts";
import { perform } from "./perform.ts";
import type { Halt } from "./state/halts.ts";

export interface LaneParts extends Platform {
  eventLog: EventLog;
  orgs: Orgs;
  catalog: Catalog;
  publisher: Publisher;
}

/** What a lane keeps in memory from one step to the next. */
export interface SteppingLane {
  readonly cache: LaneCache;
  readonly reader: LogReader;
  readonly inFlight: InFlight;
  /** Whether it is to end what it has begun, and start nothing new. */
  readonly isLeaving: boolean;
}

/** Null when it finds that the webhook or the lane has changed, or the organisation is gone. */
export async function takeStep(parts: LaneParts, lane: SteppingLane): Promise<Decision | null> {
  const { store, clock, clockWatch, orgs, catalog, leases, random, newId } = parts;
  const { cache, reader, inFlight } = lane;
  const { rows: { webhook: { value: webhook } }, state } = cache.known!;

  const { unannounced } = state.record.halts;
  const announced = unannounced && await announce(parts, webhook, unannounced);
  const [org, types] = await Promise.all([orgs.find(webhook.orgId), catalog.of(webhook.orgId)]);
  if (org === null) return null;
  const steadyNow = clockWatch.steady.now();
  const selection = { webhook, types, steadyNow };
  const input = {
    ...await readInputs(store, reader, selection, state, inFlight.outcomes),
    inFlight: inFlight.outcomes,
    announced,
    allowance: inFlight.allowance.offer(),
    planHasWebhooks: org.plan.webhooks,
    stopping: lane.isLeaving,
  };

  const { holder, alone } = leases;
  const world = { now: clock.now(), steadyNow, random, newId, holder, alone };
  const decision = decide(state, atOrgRate(webhook, org), input, world);

  const commit = (): Promise<boolean> => cache.commit(decision);
  if (!await inFlight.allowance.takeIf(decision.sends, commit)) return null;

  inFlight.remove(decision.settled);
  const context = { org, rows: cache.known!.rows, selection, reader };
  for (const send of decision.sends) inFlight.add(send, webhook, perform(parts, context, send));
  return decision;
}

/** A webhook with no rate of its own has its organisation's. */
function atOrgRate(webhook: Webhook, { maxPerSecond }: Org): Webhook {
  return webhook.maxPerSecond !== null || maxPerSecond === null
    ? webhook
    : { ...webhook, maxPerSecond };
}

async function announce(
  { publisher }: LaneParts,
  { orgId, id }: Webhook,
  { status, reason, key }: Halt,
): Promise<string> {
  const data = { webhook: { id, status }, reason };
  const event = { type: "webhook.endpoint_disabled", objectId: id, data };
  await publisher.announce(orgId, `${id} ${key}`, event);
  return key;
}
