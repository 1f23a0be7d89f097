// Checks what an owner saves, and works out the webhook that results.
import { isDeepStrictEqual } from "node:util";
import { serialize } from "node:v8";
import type { Actor } from "../../access/actor.ts";
import { audit } from "../../access/audit/record.ts";
import { atLeast, beyondYourAccess, seesNoMore } from "../../access/grants.ts";
import { typesShownTo } from "../../events/visibility.ts";
import { KIB } from "../../platform/bytes.ts";
import { tooLarge } from "../../platform/errors.ts";
import type { ReadingTransaction } from "../../platform/store/store.ts";
import { reviseHeaders } from "../../platform/outbound/custom_headers.ts";
import { webhookUpdate } from "./audit.ts";
import { statusOf } from "../lanes/state/lane_record.ts";
import { keepPastSettings } from "../history/past_settings.ts";
import { claimNames } from "./names.ts";
import { assertNoSvixHeader, givenAgain, openAfter } from "./open_headers.ts";
import type { WebhookParts } from "./parts.ts";
import { revise, type WebhookWithLane } from "./registry.ts";
import type { WebhookChange } from "./schemas.ts";
import { assertLosesNoType, assertMasksMatch, choosesSame } from "../selection.ts";
import {
  type Command,
  openEndpoint,
  type Selection,
  type Webhook,
  type WebhookSettings,
} from "../webhook.ts";

/** The length that HTTP asks every server to take. */
export const MAX_URL_LENGTH = 8000;
/** A row holds 64 KiB, and the owner's commands need some of that. */
const MAX_RECORD_BYTES = 60 * KIB;

/** For callers that follow another service's rules. Postern's own API sets none of these. */
export interface SaveOptions {
  /** The masks need match nothing in the catalogue. */
  allowsUnlistedTypes?: boolean;
  /**
   * The headers given can be read back, and open headers follow the webhook to another host. A new
   * webhook's secret can be read back too.
   */
  isOpen?: boolean;
  /** Disabled with this and made active with this, it does not get the events stored between. */
  missesWhileDisabled?: boolean;
}

/** Adds a change to the transaction, with what it asks of the lane and its audit entry. */
export async function applyChange(
  parts: WebhookParts,
  actor: Actor,
  current: WebhookWithLane,
  transaction: ReadingTransaction,
  change: WebhookChange,
  options: SaveOptions,
): Promise<WebhookWithLane> {
  const { store, sealer, clock } = parts;
  const { webhook, lane } = current;
  const { isOpen = false } = options;
  const next = {
    ...await selectionAfter(parts, actor, change, options, webhook),
    ...settingsAfter(change, webhook),
    status: change.status ?? webhook.status,
    disabledAfter: webhook.disabledAfter,
    updatedAt: clock.now(),
    openHeaders: openAfter(webhook.openHeaders, change.headers, isOpen),
  };
  const endpoint = openEndpoint(sealer, webhook);
  const typed = change.url ?? endpoint.url;
  // Compared again once checked, because the stored URL is the tidied form of what was typed.
  const url = typed === endpoint.url ? typed : await checkUrl(parts, actor, typed);
  if (!seesNoMore(next.access, actor) && (url !== endpoint.url || !choosesSame(next, webhook))) {
    // A link must not steer events that it is not shown.
    next.access = { ...next.access, role: actor.role };
    const field = url !== endpoint.url ? "url" : "events";
    const types = await parts.catalog.latest(webhook.orgId);
    assertLosesNoType(webhook, next, types, field);
  }
  const hostChanged = new URL(url).hostname !== new URL(endpoint.url).hostname;
  const given = isOpen && hostChanged && change.headers === undefined
    ? givenAgain(endpoint.headers, webhook.openHeaders)
    : change.headers;
  const headers = reviseHeaders(endpoint.headers, given, hostChanged);
  if (next.svixHeaders) assertNoSvixHeader(headers);
  const asked: Command[] = [];
  if (url !== endpoint.url) asked.push({ kind: "url_changed" });
  if (mayMendFailure(webhook, next) || String(headers) !== String(endpoint.headers)) {
    asked.push({ kind: "retry_now" });
  }
  if (change.status === "active" && statusOf(webhook, lane) !== "active") {
    asked.push({ kind: "resume" });
  }
  if (next.status !== webhook.status) {
    next.disabledAfter = undefined;
    if (options.missesWhileDisabled) {
      const after = webhook.disabledAfter;
      const { position: through } = await parts.eventLog.head(webhook.orgId);
      if (next.status === "disabled") next.disabledAfter = through;
      else if (after !== undefined) asked.push({ kind: "pass_over", span: { after, through } });
    }
  }
  const sealed = sealer.sealJson({ ...endpoint, url, headers }, webhook.id);
  const revised = revise(transaction, current, { ...next, endpoint: sealed }, ...asked);
  if (next.uid !== webhook.uid) await claimNames(store, transaction, revised.webhook);
  assertFitsRow(revised.webhook);
  keepPastSettings(parts, transaction, webhook, revised.webhook);
  audit(parts, transaction, actor, webhookUpdate(sealer, current, revised));
  return revised;
}

/** Each is how an owner mends a failure: a 400, a 401, a 413, slowness, a redirect or a bad event. */
const MENDING_SETTINGS = [
  "svixHeaders",
  "batchSize",
  "order",
  "timeoutSeconds",
  "redirectIsSuccess",
  "skipAfter",
] as const;

function mayMendFailure(before: WebhookSettings, after: WebhookSettings): boolean {
  const switchesRaw = (after.payload === "raw") !== (before.payload === "raw");
  return switchesRaw || MENDING_SETTINGS.some((name) => after[name] !== before[name]);
}

export async function checkUrl(parts: WebhookParts, actor: Actor, url: string): Promise<string> {
  const org = await parts.registry.admit(actor);
  return parts.outbound.targets(org.privateNetworks).check(
    url,
    "url",
    { isOutsider: actor.portal !== undefined, maxLength: MAX_URL_LENGTH },
  );
}

/** A part of `access` that is left out keeps its value; `filter` is replaced whole. */
export async function selectionAfter(
  parts: WebhookParts,
  actor: Actor,
  change: WebhookChange,
  { allowsUnlistedTypes }: SaveOptions,
  before: Selection,
): Promise<Selection> {
  const {
    role = before.access.role,
    data_profile: dataProfile = before.access.dataProfile,
    collections = before.access.collections,
  } = change.access ?? {};
  const selection: Selection = {
    events: [...new Set(change.events ?? before.events)],
    filter: change.filter === undefined
      ? before.filter
      : { collections: change.filter?.collections ?? [], tags: change.filter?.tags ?? [] },
    access: { role, dataProfile, collections },
    channels: change.channels === undefined ? before.channels : change.channels,
    ownTypesOnly: change.own_types_only ?? before.ownTypesOnly,
  };
  const isNewAccess = !isDeepStrictEqual(selection.access, before.access);
  if (isNewAccess && !seesNoMore(selection.access, actor)) throw beyondYourAccess("webhook");
  if (allowsUnlistedTypes) return selection;
  const losesBuiltIn = selection.ownTypesOnly && !before.ownTypesOnly;
  if (change.events || role !== before.access.role || losesBuiltIn) {
    const types = typesShownTo(actor, await parts.catalog.latest(actor.orgId));
    // A mask may be kept though its type is now archived or gone, or is not shown in this portal.
    const mayKeep = actor.portal || (atLeast(role, before.access.role) && !losesBuiltIn);
    const events = selection.events.filter((mask) => !mayKeep || !before.events.includes(mask));
    assertMasksMatch({ ...selection, events }, types);
  }
  return selection;
}

/** Each list has a limit of its own, but they cannot all be full of long names at once. */
export function assertFitsRow(webhook: Webhook): void {
  if (serialize({ ...webhook, requests: [] }).length <= MAX_RECORD_BYTES) return;
  throw tooLarge("A webhook's settings are over 60 KiB in all. Shorten its lists or its texts.");
}

/** A setting that is left out keeps its value. */
export function settingsAfter(change: WebhookChange, before: WebhookSettings): WebhookSettings {
  const { max_per_second: maxPerSecond = before.maxPerSecond } = change;
  const { skip_after: skipAfter = before.skipAfter, uid = before.uid } = change;
  return {
    uid,
    metadata: change.metadata ?? before.metadata,
    description: change.description ?? before.description,
    payload: change.payload ?? before.payload,
    svixHeaders: change.svix_headers ?? before.svixHeaders,
    batchSize: change.batch_size ?? before.batchSize,
    maxPerSecond,
    order: change.order ?? before.order,
    concurrency: change.concurrency ?? before.concurrency,
    timeoutSeconds: change.timeout_seconds ?? before.timeoutSeconds,
    skipAfter,
    redirectIsSuccess: change.redirect_is_success ?? before.redirectIsSuccess,
  };
}
