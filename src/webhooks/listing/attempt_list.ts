// Attempts in order of time, whichever delivery they belong to: a webhook's, or an event's.
import type { Actor } from "../../access/actor.ts";
import { eventId } from "../../events/event.ts";
import { findEvent } from "../../events/feed.ts";
import { canSee } from "../../events/visibility.ts";
import { notFound } from "../../platform/errors.ts";
import { type DeliveryId, type EventId, ulidOf, ulidTime } from "../../platform/ids.ts";
import type { WebhookParts } from "../managing/parts.ts";
import { reaches } from "../managing/reach.ts";
import { shownAttempt, showsDelivery } from "../tracing/visibility.ts";
import { openEndpoint, refOf, type Webhook } from "../webhook.ts";
import {
  attemptsPrefix,
  deliveryIn,
  type NumberedAttempt,
  numberedAttempts,
  PROMPT_WITHIN,
  SORT_KEY_LENGTH,
  sortKeyOf,
  succeeded,
  timePrefix,
} from "../history/attempt_index.ts";
import { type Attempt, type DeliveryRecord, isTest, membersOf } from "../history/delivery.ts";
import { deliveriesPrefix, deliveryKey } from "../history/delivery_store.ts";
import { findByPosition } from "../history/runs.ts";
import { hasAnswer, withoutAnswer } from "../history/stored_answers.ts";
import {
  assertCursor,
  boundsFrom,
  cursorAt,
  type HistoryPage,
  type HistoryQuery,
  inOrder,
  isWanted,
  mayHaveType,
  pageOfWalks,
  POSITION_DIGITS,
  rowsWithin,
  type Step,
} from "./history_walk.ts";
import { asItWas } from "../history/past_settings.ts";
import { findTest } from "./test_lookup.ts";

/** No event lies here, so a step at this position never hides one of the same attempt. */
const NO_POSITION = 16 ** POSITION_DIGITS - 1;

/** `after` and `before` are about the attempt's time. */
export interface AttemptQuery extends HistoryQuery {
  succeeded?: boolean;
  /** The hundred that the answer's status lies in, or 0 for no answer. */
  statusClass?: number;
}

/** One attempt to send one event. A batch's attempt is listed for each of its events. */
export interface ListedAttempt {
  /** It is also the cursor. */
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
    from: after === undefined ? "" : timePrefix(after - PROMPT_WITHIN),
    through: before === undefined ? "" : timePrefix(before),
  };

  async function* indexed(): AsyncGenerator<Step<ListedAttempt>> {
    const bounds = boundsFrom(period, order, cursor?.slice(0, SORT_KEY_LENGTH));
    for await (const rows of rowsWithin(store, attemptsPrefix(ref), "", bounds, order)) {
      const sortKeys = rows.map(({ key }) => key.at(-1) as string);
      const records = await store
        .getMany<DeliveryRecord>(sortKeys.map((each) => deliveryKey(ref, deliveryIn(each))));
      for (const [index, { value }] of records.entries()) {
        yield* reader.stepsAt(sortKeys[index]!, value, true);
      }
    }
  }

  async function* prompt(): AsyncGenerator<Step<ListedAttempt>> {
    const bounds = boundsFrom(period, order, cursor && timePrefix(ulidTime(cursor)));
    const prefix = deliveriesPrefix(ref);
    for await (const rows of rowsWithin<DeliveryRecord>(store, prefix, "dlv_", bounds, order)) {
      for (const { value } of rows) {
        yield* reader.stepsAt(sortKeyOf(ulidTime(ulidOf(value.id)), value.id, 1), value, false);
      }
    }
  }

  // Every failure is in the index, so a search for those reads none of the successes.
  const wantsSuccesses = query.succeeded !== false && [200, 300].includes(query.statusClass ?? 200);
  return pageOfWalks(query, wantsSuccesses ? [indexed(), prompt()] : [indexed()]);
}

/** At every webhook that the actor may see, or only at the one that `query.webhook` names. */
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

  async function* walk(webhook: Webhook): AsyncGenerator<Step<ListedAttempt>> {
    const reader = new AttemptReader(parts, actor, webhook, query);
    if (test && test.found.webhook.id !== webhook.id) return;
    const steps = (test ? [test.delivery] : await findByPosition(store, refOf(webhook), position))
      .flatMap((record) =>
        numberedAttempts(record).map((each) => reader.step(record, each, position))
      );
    yield* inOrder(steps.sort((a, b) => a.cursor < b.cursor ? -1 : 1), query);
  }

  return pageOfWalks(query, webhooks.map(({ webhook }) => walk(webhook)));
}

export async function findAttempt(
  parts: WebhookParts,
  actor: Actor,
  event: EventId,
  id: string,
): Promise<ListedAttempt> {
  const webhooks = await parts.registry.list(actor);
  const test = await findTest(parts, actor, event);
  if (test && test.delivery.id !== deliveryIn(id)) throw notFound("attempt");
  const { position } = test?.delivery ?? await findEvent(parts, actor, event);
  const records = await parts.store.getMany<DeliveryRecord>(
    webhooks.map(({ webhook }) => deliveryKey(refOf(webhook), deliveryIn(id))),
  );
  for (const [index, { value: record }] of records.entries()) {
    if (!record || !membersOf(record).some(([each]) => each === position)) continue;
    const { webhook } = webhooks[index]!;
    const reader = new AttemptReader(parts, actor, webhook, { order: "asc", limit: 1 });
    const steps = numberedAttempts(record).map((each) => reader.step(record, each, position));
    const found = await steps.find(({ cursor }) => cursor === id)?.read();
    if (found) return found;
  }
  throw notFound("attempt");
}

/** Judges one webhook's attempts by a query, and fills in those that it wants. */
class AttemptReader {
  readonly #urls = new Map<number, Promise<string>>();
  /** A batch's attempt is judged once for all its events. */
  readonly #shown = new WeakMap<Attempt, Attempt>();

  constructor(
    private readonly parts: WebhookParts,
    private readonly actor: Actor,
    private readonly webhook: Webhook,
    private readonly query: AttemptQuery,
  ) {}

  /** A row that leads to no attempt is a step too, so that it counts as work. */
  stepsAt(
    sortKey: string,
    record: DeliveryRecord | null,
    isIndexed: boolean,
  ): Step<ListedAttempt>[] {
    const found = record &&
      numberedAttempts(record).find((each) =>
        each.sortKey === sortKey && each.isIndexed === isIndexed
      );
    if (!found) return [{ cursor: cursorAt(sortKey, NO_POSITION), read: () => null }];
    const positions = membersOf(record).map(([position]) => position).sort((a, b) => a - b);
    return inOrder(positions, this.query).map((position) => this.step(record, found, position));
  }

  step(record: DeliveryRecord, found: NumberedAttempt, position: number): Step<ListedAttempt> {
    const cursor = cursorAt(found.sortKey, position);
    const read = (): Promise<ListedAttempt | null> | null =>
      this.#wants(record, found.attempt) ? this.#read(cursor, record, found, position) : null;
    return { cursor, read };
  }

  #wants(record: DeliveryRecord, attempt: Attempt): boolean {
    const { query } = this;
    const statusClass = Math.floor((attempt.status ?? 0) / 100) * 100;
    return mayHaveType(query, record) &&
      attempt.at > (query.after ?? -Infinity) && attempt.at < (query.before ?? Infinity) &&
      succeeded(attempt) === (query.succeeded ?? succeeded(attempt)) &&
      statusClass === (query.statusClass ?? statusClass);
  }

  async #read(
    id: string,
    record: DeliveryRecord,
    { attempt, number }: NumberedAttempt,
    position: number,
  ): Promise<ListedAttempt | null> {
    const { webhook, parts: { clock } } = this;
    // The purge has yet to come for such a record. Only a batch's later events are still listed.
    const isDue = record.expiresAt <= clock.now();
    if (isDue && !record.members?.[1]) return null;
    const eventId = await this.#wantedEvent(record, position);
    if (eventId === null) return null;
    const revision = attempt.sent?.[0] ?? webhook.revision;
    if (!this.#urls.has(revision)) this.#urls.set(revision, this.#urlAt(revision));
    const url = await this.#urls.get(revision)!;
    const kept = isDue && hasAnswer(attempt) ? withoutAnswer(attempt) : attempt;
    const shown = this.#shown.get(attempt) ??
      await shownAttempt(this.parts, this.actor, webhook, record, kept);
    this.#shown.set(attempt, shown);
    return { id, webhook, deliveryId: record.id, number, eventId, attempt: shown, url };
  }

  /** The log is read only for what the record does not say. */
  async #wantedEvent(record: DeliveryRecord, position: number): Promise<EventId | null> {
    const { parts: { eventLog, catalog }, actor, query } = this;
    if (isTest(record)) {
      const isShown = query.channel === undefined &&
        mayHaveType(query, { ...record, members: undefined }) &&
        await showsDelivery(this.parts, actor, record);
      return isShown ? record.eventId : null;
    }
    const needsEvent = query.channel !== undefined || actor.portal !== undefined;
    if (!needsEvent && record.position === position && !record.members?.[1]) {
      return mayHaveType(query, { ...record, members: undefined }) ? record.eventId : null;
    }
    const event = await eventLog.at(actor.orgId, position);
    const isShown = event && isWanted(query, event) &&
      canSee(actor, event, await catalog.of(actor.orgId));
    return isShown ? eventId(event) : null;
  }

  /** A URL can be a secret, so one from a time when the webhook saw more than the actor stays hidden. */
  async #urlAt(revision: number): Promise<string> {
    const { parts: { store, sealer }, actor, webhook } = this;
    const past = await asItWas(store, webhook, revision);
    return openEndpoint(sealer, reaches(actor, past) ? past : webhook).url;
  }
}
