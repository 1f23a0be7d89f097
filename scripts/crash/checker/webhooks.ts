import { checkGivingUp } from "./giving_up.ts";
import {
  type History,
  matches,
  membersOf,
  placeOf,
  type Report,
  type SeenEvent,
  type Webhook,
  type WebhookRequest,
} from "./history.ts";
import { checkOrder } from "./order.ts";

export interface WebhookFigures {
  /** Events accepted, each counted once for each webhook. */
  deliveries: number;
  /** Events given up, counted in the same way. */
  givenUp: number;
  /** Requests sent again because the receiver had not accepted them. */
  repeatsAfterFaults: number;
  /** Requests sent again although the receiver had accepted them. */
  repeatsAfterKills: number;
}

export function checkWebhooks(history: History, report: Report): WebhookFigures {
  const figures = { deliveries: 0, givenUp: 0, repeatsAfterFaults: 0, repeatsAfterKills: 0 };
  for (const webhook of history.webhooks) {
    const reportHere: Report = (rule, detail) => report(rule, `${webhook.name}: ${detail}`);
    const wanted = history.feed.filter(({ type }) => matches(webhook.masks, type));
    checkNumbers(webhook, reportHere);
    checkOrder(history, webhook, wanted, reportHere);
    checkConcurrency(webhook, reportHere);
    checkRepeats(webhook, figures, reportHere);
    checkGivingUp(webhook, reportHere);
    figures.deliveries += checkAgainstFeed(webhook, wanted, reportHere);
    figures.givenUp += webhook.givenUp.length;
  }
  return figures;
}

function checkNumbers({ requests }: Webhook, report: Report): void {
  const ids = new Map<number, string>();
  const sequences = new Map<string, number>();
  for (const { id, sequence } of requests.flatMap(({ events }) => events)) {
    if ((ids.get(sequence) ?? id) !== id) report("sequence reused", `${sequence} for ${id}`);
    if ((sequences.get(id) ?? sequence) !== sequence) report("sequence changed", id);
    ids.set(sequence, id);
    sequences.set(id, sequence);
  }
}

function checkConcurrency({ requests, concurrency }: Webhook, report: Report): void {
  let inFlight: WebhookRequest[] = [];
  for (const request of requests) {
    const { at, life } = request;
    inFlight = [...inFlight.filter((each) => each.life === life && each.answeredAt > at), request];
    if (inFlight.length > concurrency) report("too many in flight", placeOf(request));
  }
}

/**
 * An accepted event may come again only from a later process, and a kill can have cut off no more
 * requests than may be in flight. A batch keeps its events, unless a failure or a change of
 * order splits it.
 */
function checkRepeats(webhook: Webhook, figures: WebhookFigures, report: Report): void {
  const latest = new Map<string, WebhookRequest>();
  const cutOff = new Set<WebhookRequest>();
  for (const request of webhook.requests) {
    const earlier = [...new Set(request.events.flatMap(({ id }) => latest.get(id) ?? []))];
    const accepted = earlier.filter(({ reply }) => reply === "accept");
    if (accepted.some(({ life }) => life >= request.life)) {
      report("unexplained repeat", placeOf(request));
    } else if (accepted.length > 0) {
      figures.repeatsAfterKills++;
      for (const each of accepted) cutOff.add(each);
    } else if (earlier.length > 0) figures.repeatsAfterFaults++;
    const isRegrouped = earlier.some((each) =>
      membersOf(each) !== membersOf(request) && !isHalfOfFailed(request, each, webhook)
    );
    if (isRegrouped && webhook.orders.length === 1) report("batch changed", placeOf(request));
    for (const { id } of request.events) latest.set(id, request);
  }
  for (const [life, { length }] of Map.groupBy(cutOff, ({ life }) => life)) {
    if (length > webhook.concurrency) report("too many repeats", `${length} from life ${life}`);
  }
}

/** In strict order only a refusal halves a batch. Otherwise any failure may, and by object. */
function isHalfOfFailed(request: WebhookRequest, whole: WebhookRequest, webhook: Webhook): boolean {
  if (webhook.orders[0]!.order !== "strict") {
    const ids = new Set(whole.events.map(({ id }) => id));
    return whole.reply !== "accept" && request.events.every(({ id }) => ids.has(id));
  }
  const middle = Math.ceil(whole.events.length / 2);
  const halves = [whole.events.slice(0, middle), whole.events.slice(middle)];
  return whole.reply === "refuse" &&
    halves.some((events) => membersOf({ ...whole, events }) === membersOf(request));
}

/** In every order, the numbers count the webhook's events as they stand in the feed. */
function checkAgainstFeed(webhook: Webhook, wanted: SeenEvent[], report: Report): number {
  const sequences = new Map(wanted.map(({ id }, index) => [id, index + 1]));
  const accepted = new Set<string>();
  for (const { events, reply } of webhook.requests) {
    for (const { id, type, object, digest, sequence } of events) {
      const expected = sequences.get(id);
      if (expected === undefined) {
        report("event not subscribed to", id);
        continue;
      }
      const stored = wanted[expected - 1]!;
      if (stored.type !== type || stored.object !== object || stored.digest !== digest) {
        report("event damaged", id);
      }
      if (sequence !== expected) report("sequence not the feed's", `${sequence} for ${expected}`);
      if (reply === "accept") accepted.add(id);
    }
  }
  const givenUp = new Set(webhook.givenUp);
  for (const [id, sequence] of sequences) {
    if (!accepted.has(id) && !givenUp.has(sequence)) report("event not delivered", id);
  }
  return accepted.size;
}
