// Checks what an owner saves, and works out the webhook that results.
import { isDeepStrictEqual } from "node:util";
import { serialize } from "node:v8";
import type { Actor } from "../../access/actor.ts";
import { audit } from "../../access/audit/record.ts";
import { atLeast, beyondYourAccess, seesNoMore } from "../../access/grants.ts";
import { typesShownTo } from "../../events/visibility.ts";
import { KIB } from "../../platform/bytes.ts";
import { tooLarge } from "../../platform/errors.ts";
import { reviseHeaders } from "../../platform/outbound/custom_headers.ts";
import type { ReadingTransaction } from "../../platform/store/store.ts";
import { keepPastSettings } from "../history/past_settings.ts";
import { statusOf } from "../lanes/state/lane_record.ts";
import { assertLosesNoType, assertMasksMatch, choosesSame } from "../selection.ts";
import {
  type Command,
  openEndpoint,
  type Selection,
  type Webhook,
  type WebhookSettings,
} from "../webhook.ts";
import { webhookUpdate } from "./audit.ts";
import { claimNames } from "./names.ts";
import type { WebhookParts } from "./parts.ts";
import { assertNoSvixHeader, readableNamesAfter, savedAsInput } from "./readable_headers.ts";
import { revise, type WebhookWithLane } from "./registry.ts";
import type { WebhookChange } from "./schemas.ts";

/** The length that HTTP asks every server to take. */
export const MAX_URL_LENGTH = 8000;
/** A row holds 64 KiB, and the owner's commands need some of that. */
const MAX_RECORD_BYTES = 60 * KIB;

/** Options for callers that follow Svix's rules. Postern's own API sets none of them. */
export interface SaveOptions {
  /** Accepts masks that match no type in the catalogue. */
  allowsUnlistedTypes?: boolean;
  /**
   * Makes the given headers, and a new webhook's secret, readable through the API. Readable headers
   * are also kept when the URL moves to another host.
   */
  isReadable?: boolean;
  /**
   * The webhook does not get the events that are stored while it is disabled. Both the change that
   * disables it and the one that enables it must set this.
   */
  missesWhileDisabled?: boolean;
}

/** Adds a change to the transaction, with its commands for the lane and its audit entry. */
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
  const { isReadable = false } = options;
  const next = {
    ...await selectionAfter(parts, actor, change, options, webhook),
    ...settingsAfter(change, webhook),
    status: change.status ?? webhook.status,
    disabledAfter: webhook.disabledAfter,
    updatedAt: clock.now(),
    openHeaders: readableNamesAfter(webhook.openHeaders, change.headers, isReadable),
  };
  const endpoint = openEndpoint(sealer, webhook);
  const typed = change.url ?? endpoint.url;
  const url = typed === endpoint.url ? typed : await checkUrl(parts, actor, typed);
  // `checkUrl` normalises the URL, so one that was typed differently may still be the same.
  const urlChanged = url !== endpoint.url;
  // A portal link can access some webhooks above its own role. If it changes where their events
  // go, or which ones, the webhook drops to the link's role, so that the link gains no events.
  if (!seesNoMore(next.access, actor) && (urlChanged || !choosesSame(next, webhook))) {
    next.access = { ...next.access, role: actor.role };
    const types = await parts.catalog.latest(webhook.orgId);
    assertLosesNoType(webhook, next, types, urlChanged ? "url" : "events");
  }

  const hostChanged = new URL(url).hostname !== new URL(endpoint.url).hostname;
  const given = isReadable && hostChanged && change.headers === undefined
    ? savedAsInput(endpoint.headers, webhook.openHeaders)
    : change.headers;
  const headers = reviseHeaders(endpoint.headers, given, hostChanged);
  if (next.svixHeaders) assertNoSvixHeader(headers);
  const headersChanged = String(headers) !== String(endpoint.headers);

  const commands: Command[] = [];
  if (urlChanged) commands.push({ kind: "url_changed" });
  if (headersChanged || mayFixFailure(webhook, next)) commands.push({ kind: "retry_now" });
  if (change.status === "active" && statusOf(webhook, lane) !== "active") {
    commands.push({ kind: "resume" });
  }
  if (next.status !== webhook.status) {
    next.disabledAfter = undefined;
    if (options.missesWhileDisabled) {
      const after = webhook.disabledAfter;
      const { position: through } = await parts.eventLog.head(webhook.orgId);
      if (next.status === "disabled") next.disabledAfter = through;
      else if (after !== undefined) commands.push({ kind: "pass_over", span: { after, through } });
    }
  }

  const sealed = sealer.sealJson({ ...endpoint, url, headers }, webhook.id);
  const revised = revise(transaction, current, { ...next, endpoint: sealed }, ...commands);
  if (next.uid !== webhook.uid) await claimNames(store, transaction, revised.webhook);
  assertFitsRow(revised.webhook);
  keepPastSettings(parts, transaction, webhook, revised.webhook);
  audit(parts, transaction, actor, webhookUpdate(sealer, current, revised));
  return revised;
}

/** A change to one of these may fix what made deliveries fail, so the lane retries at once. */
const SETTINGS_THAT_FIX_FAILURES = [
  "svixHeaders",
  "batchSize",
  "order",
  "timeoutSeconds",
  "redirectIsSuccess",
  "skipAfter",
] as const;

function mayFixFailure(before: WebhookSettings, after: WebhookSettings): boolean {
  const switchesRaw = (after.payload === "raw") !== (before.payload === "raw");
  return switchesRaw || SETTINGS_THAT_FIX_FAILURES.some((name) => after[name] !== before[name]);
}

export async function checkUrl(parts: WebhookParts, actor: Actor, url: string): Promise<string> {
  const org = await parts.registry.admit(actor);
  return parts.outbound.targets(org.privateNetworks).check(
    url,
    "url",
    { isOutsider: actor.portal !== undefined, maxLength: MAX_URL_LENGTH },
  );
}

/** The selection after a change. Omitted parts of `access` are kept; `filter` is replaced whole. */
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
    // A mask that the webhook already has may match nothing by now: its type may be archived,
    // deleted or hidden in this portal. It is checked again only if this change narrows what the
    // webhook may get, and never for a portal link.
    const keepsOldMasks = actor.portal || (atLeast(role, before.access.role) && !losesBuiltIn);
    const events = keepsOldMasks
      ? selection.events.filter((mask) => !before.events.includes(mask))
      : selection.events;
    assertMasksMatch({ ...selection, events }, types);
  }
  return selection;
}

/** Refuses a webhook that is too large to store, even if each field is within its own limit. */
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
