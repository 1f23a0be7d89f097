// Lists the attempts of a webhook, or of an event, in order of time across deliveries.
import type { Actor } from "../../access/actor.ts";
import { eventId } from "../../events/event.ts";
import { findEvent } from "../../events/feed.ts";
import { matchesAny } from "../../events/masks.ts";
import { canSee } from "../../events/visibility.ts";
import { notFound } from "../../platform/errors.ts";
import { type DeliveryId, type EventId, ulidOf, ulidTime } from "../../platform/ids.ts";
import {
  attemptsPrefix,
  deliveryIdIn,
  MAX_UNINDEXED_DELAY,
  type NumberedAttempt,
  numberedAttempts,
  SORT_KEY_LENGTH,
  sortKeyOf,
  succeeded,
  timePrefix,
} from "../history/attempt_index.ts";
import { type Attempt, type DeliveryRecord, isTest, positionsOf } from "../history/delivery.ts";
import { deliveriesPrefix, deliveryKey } from "../history/delivery_store.ts";
import { webhookAtRevision } from "../history/past_settings.ts";
import { findByPosition } from "../history/runs.ts";
import { hasAnswer, withoutAnswer } from "../history/stored_answers.ts";
import type { WebhookParts } from "../managing/parts.ts";
import { canAccess } from "../managing/registry.ts";
import { canSeeDelivery, redactAttempt } from "../tracing/visibility.ts";
import { openEndpoint, refOf, type Webhook } from "../webhook.ts";
import {
  assertCursor,
  boundsFrom,
  type Candidate,
  cursorAt,
  type HistoryPage,
  type HistoryQuery,
  inOrder,
  matchesEvent,
  mayHaveType,
  mergeIntoPage,
  POSITION_DIGITS,
  positionsInOrder,
  rowsWithin,
} from "./history_walk.ts";
import { findTest } from "./test_lookup.ts";

/** The position in a placeholder's cursor. No event has it, so it repeats no real item's cursor. */
const NO_POSITION = 16 ** POSITION_DIGITS - 1;

/** `after` and `before` apply to the time of the attempt. */
export interface AttemptQuery extends HistoryQuery {
  succeeded?: boolean;
  /** The answer's status rounded down to a hundred, such as 400, or 0 for no answer. */
  statusClass?: number;
}

/** One attempt to send one event. A batch's attempt is listed for each of its events. */
export interface ListedAttempt {
  /** The id also serves as the list's cursor. */
  id: string;
  webhook: Webhook;
  deliveryId: DeliveryId;
  number: number;
  eventId: EventId;
  attempt: Attempt;
  url: string;
}

export async function attemptsOfWebhook(
  parts: WebhookParts,
  actor: Actor,
  name: string,
  query: AttemptQuery,
): Promise<HistoryPage<ListedAttempt>> {
  const { store, registry } = parts;
  const { webhook } = await registry.find(actor, name);
  assertCursor(query, SORT_KEY_LENGTH);
  const { order, cursor, after, before } = query;
  const ref = refOf(webhook);
  const reader = new AttemptReader(parts, actor, webhook, query);
  const period = {
    from: after === undefined ? "" : timePrefix(after - MAX_UNINDEXED_DELAY),
    through: before === undefined ? "" : timePrefix(before),
  };

  async function* indexed(): AsyncGenerator<Candidate<ListedAttempt>> {
    const bounds = boundsFrom(period, order, cursor?.slice(0, SORT_KEY_LENGTH));
    for await (const rows of rowsWithin(store, attemptsPrefix(ref), "", bounds, order)) {
      const sortKeys = rows.map(({ key }) => key.at(-1) as string);
      const records = await store
        .getMany<DeliveryRecord>(sortKeys.map((each) => deliveryKey(ref, deliveryIdIn(each))));
      for (const [index, { value }] of records.entries()) {
        yield* reader.candidatesAt(sortKeys[index]!, value, true);
      }
    }
  }

  /** First attempts that succeeded at once have no index row, so this reads the deliveries. */
  async function* unindexed(): AsyncGenerator<Candidate<ListedAttempt>> {
    const bounds = boundsFrom(period, order, cursor && timePrefix(ulidTime(cursor)));
    const prefix = deliveriesPrefix(ref);
    for await (const rows of rowsWithin<DeliveryRecord>(store, prefix, "dlv_", bounds, order)) {
      for (const { value } of rows) {
        const sortKey = sortKeyOf(ulidTime(ulidOf(value.id)), value.id, 1);
        yield* reader.candidatesAt(sortKey, value, false);
      }
    }
  }

  // Every failure is in the index, so a search for those reads none of the successes.
  const wantsSuccesses = query.succeeded !== false && [200, 300].includes(query.statusClass ?? 200);
  return mergeIntoPage(query, wantsSuccesses ? [indexed(), unindexed()] : [indexed()]);
}

/** Lists an event's attempts at `query.webhook`, or at every webhook that the actor may see. */
export async function attemptsOfEvent(
  parts: WebhookParts,
  actor: Actor,
  id: EventId,
  query: AttemptQuery & { webhook?: string },
): Promise<HistoryPage<ListedAttempt>> {
  const { store, registry } = parts;
  const webhooks = query.webhook === undefined
    ? await registry.list(actor)
    : [await registry.find(actor, query.webhook)];
  const test = await findTest(parts, actor, id);
  const { position } = test?.delivery ?? await findEvent(parts, actor, id);
  assertCursor(query, SORT_KEY_LENGTH);

  async function* candidatesOfWebhook(webhook: Webhook): AsyncGenerator<Candidate<ListedAttempt>> {
    const reader = new AttemptReader(parts, actor, webhook, query);
    if (test && test.recipient.webhook.id !== webhook.id) return;
    const records = test ? [test.delivery] : await findByPosition(store, refOf(webhook), position);
    const candidates = records.flatMap((record) => reader.candidatesOfEvent(record, position));
    yield* inOrder(candidates.sort((a, b) => a.cursor < b.cursor ? -1 : 1), query);
  }

  return mergeIntoPage(query, webhooks.map(({ webhook }) => candidatesOfWebhook(webhook)));
}

export async function findAttempt(
  parts: WebhookParts,
  actor: Actor,
  event: EventId,
  id: string,
): Promise<ListedAttempt> {
  const webhooks = await parts.registry.list(actor);
  const test = await findTest(parts, actor, event);
  if (test && test.delivery.id !== deliveryIdIn(id)) throw notFound("attempt");
  const { position } = test?.delivery ?? await findEvent(parts, actor, event);
  const records = await parts.store.getMany<DeliveryRecord>(
    webhooks.map(({ webhook }) => deliveryKey(refOf(webhook), deliveryIdIn(id))),
  );
  for (const [index, { value: record }] of records.entries()) {
    if (!record || !positionsOf(record).includes(position)) continue;
    const { webhook } = webhooks[index]!;
    const reader = new AttemptReader(parts, actor, webhook, { order: "asc", limit: 1 });
    const candidates = reader.candidatesOfEvent(record, position);
    const attempt = await candidates.find(({ cursor }) => cursor === id)?.read();
    if (attempt) return attempt;
  }
  throw notFound("attempt");
}

/** Filters one webhook's attempts by a query, and hides what the actor may not see. */
class AttemptReader {
  readonly #urls = new Map<number, Promise<string>>();
  /** A batch's attempt is listed for each of its events, but redacted only once. */
  readonly #redacted = new WeakMap<Attempt, Attempt>();

  constructor(
    private readonly parts: WebhookParts,
    private readonly actor: Actor,
    private readonly webhook: Webhook,
    private readonly query: AttemptQuery,
  ) {}

  /**
   * A candidate for each event of the attempt with this sort key. If there is no such attempt, a
   * placeholder stands for the row, so that reading it still counts towards `MAX_CANDIDATES`.
   */
  candidatesAt(
    sortKey: string,
    record: DeliveryRecord | null,
    isIndexed: boolean,
  ): Candidate<ListedAttempt>[] {
    const numbered = record &&
      numberedAttempts(record).find((each) =>
        each.sortKey === sortKey && each.isIndexed === isIndexed
      );
    if (!numbered) return [{ cursor: cursorAt(sortKey, NO_POSITION), read: () => null }];
    return positionsInOrder(record, this.query)
      .map((position) => this.#candidate(record, numbered, position));
  }

  /** A candidate for each of a delivery's attempts, listed under the event at `position`. */
  candidatesOfEvent(record: DeliveryRecord, position: number): Candidate<ListedAttempt>[] {
    return numberedAttempts(record).map((each) => this.#candidate(record, each, position));
  }

  #candidate(
    record: DeliveryRecord,
    numbered: NumberedAttempt,
    position: number,
  ): Candidate<ListedAttempt> {
    const cursor = cursorAt(numbered.sortKey, position);
    const read = (): Promise<ListedAttempt | null> | null =>
      this.#matches(record, numbered.attempt)
        ? this.#read(cursor, record, numbered, position)
        : null;
    return { cursor, read };
  }

  #matches(record: DeliveryRecord, attempt: Attempt): boolean {
    const { query } = this;
    const { after = -Infinity, before = Infinity } = query;
    const statusClass = Math.floor((attempt.status ?? 0) / 100) * 100;
    if (query.succeeded !== undefined && query.succeeded !== succeeded(attempt)) return false;
    if (query.statusClass !== undefined && query.statusClass !== statusClass) return false;
    return mayHaveType(query, record) && attempt.at > after && attempt.at < before;
  }

  async #read(
    id: string,
    record: DeliveryRecord,
    { attempt, number }: NumberedAttempt,
    position: number,
  ): Promise<ListedAttempt | null> {
    const { webhook, parts: { clock } } = this;
    // A record that is due for the purge counts as gone, except for a batch's unexpired events.
    const isDue = record.expiresAt <= clock.now();
    if (isDue && !hasSeveralEvents(record)) return null;
    const eventId = await this.#listedEventId(record, position);
    if (eventId === null) return null;
    const revision = attempt.sent?.[0] ?? webhook.revision;
    if (!this.#urls.has(revision)) this.#urls.set(revision, this.#urlAt(revision));
    const url = await this.#urls.get(revision)!;
    const kept = isDue && hasAnswer(attempt) ? withoutAnswer(attempt) : attempt;
    const redacted = this.#redacted.get(attempt) ??
      await redactAttempt(this.parts, this.actor, webhook, record, kept);
    this.#redacted.set(attempt, redacted);
    return { id, webhook, deliveryId: record.id, number, eventId, attempt: redacted, url };
  }

  /** The id of the event at `position`, or null if the query or the actor's access rules it out. */
  async #listedEventId(record: DeliveryRecord, position: number): Promise<EventId | null> {
    const { parts: { eventLog, catalog }, actor, query } = this;
    const hasWantedType = !query.types || matchesAny(record.eventType ?? "", query.types);
    if (isTest(record)) {
      const isShown = query.channel === undefined && hasWantedType &&
        await canSeeDelivery(this.parts, actor, record);
      return isShown ? record.eventId : null;
    }
    // The record names its first event and that event's type, which often saves a read of the log.
    const needsAudience = query.channel !== undefined || actor.portal !== undefined;
    const isOnlyEvent = record.position === position && !hasSeveralEvents(record);
    if (isOnlyEvent && !needsAudience) return hasWantedType ? record.eventId : null;
    const event = await eventLog.at(actor.orgId, position);
    const isShown = event && matchesEvent(query, event) &&
      canSee(actor, event, await catalog.of(actor.orgId));
    return isShown ? eventId(event) : null;
  }

  /**
   * The webhook's URL at a revision. A URL can be a secret, so an actor who may not access that
   * revision gets the current URL instead.
   */
  async #urlAt(revision: number): Promise<string> {
    const { parts: { store, sealer }, actor, webhook } = this;
    const past = await webhookAtRevision(store, webhook, revision);
    return openEndpoint(sealer, canAccess(actor, past) ? past : webhook).url;
  }
}

function hasSeveralEvents({ members = [] }: DeliveryRecord): boolean {
  return members.length > 1;
}
