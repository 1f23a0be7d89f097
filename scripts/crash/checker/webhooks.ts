import {
  type History,
  matches,
  type Report,
  type Webhook,
  type WebhookRequest,
} from "./history.ts";

export interface WebhookFigures {
  /** Events accepted, each counted once for each webhook. */
  deliveries: number;
  /** Requests sent again because the receiver had not accepted them. */
  repeatsAfterFaults: number;
  /** Requests sent again although the receiver had accepted them. */
  repeatsAfterKills: number;
}

export function checkWebhooks(history: History, report: Report): WebhookFigures {
  const figures = { deliveries: 0, repeatsAfterFaults: 0, repeatsAfterKills: 0 };
  for (const webhook of history.webhooks) {
    const reportHere: Report = (rule, detail) => report(rule, `${webhook.name}: ${detail}`);
    checkNumbers(webhook, reportHere);
    checkSteps(webhook, figures, reportHere);
    figures.deliveries += checkAgainstFeed(history, webhook, reportHere);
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

/**
 * A request either repeats the one before it or goes on from it. An accepted one may come again
 * only as the first of a later process, which is what limits each kill to one repeat.
 */
function checkSteps({ requests }: Webhook, figures: WebhookFigures, report: Report): void {
  let previous: WebhookRequest | undefined;
  for (const request of requests) {
    const where = `sequence ${request.events[0]?.sequence} in life ${request.life}`;
    if (previous && membersOf(previous) === membersOf(request)) {
      if (previous.reply !== "accept") figures.repeatsAfterFaults++;
      else if (request.life > previous.life) figures.repeatsAfterKills++;
      else report("unexplained repeat", where);
    } else {
      if (previous && previous.reply !== "accept") report("went on after a failure", where);
      let last = previous?.events.at(-1)?.sequence ?? 0;
      for (const { sequence } of request.events) {
        if (sequence > last + 1) report("sequence gap", `${last}, then ${sequence}`);
        if (sequence <= last) report("sequence went back", `${last}, then ${sequence}`);
        last = sequence;
      }
    }
    previous = request;
  }
}

function checkAgainstFeed({ feed }: History, { masks, requests }: Webhook, report: Report): number {
  const wanted = new Map(
    feed.filter(({ type }) => matches(masks, type)).map((event, at) => [event.id, { event, at }]),
  );
  const accepted = new Set<string>();
  let latest = -1;
  for (const { events, reply } of requests) {
    for (const { id, type, digest } of events) {
      const stored = wanted.get(id);
      if (!stored) {
        report("event not subscribed to", id);
        continue;
      }
      if (stored.event.type !== type || stored.event.digest !== digest) report("event damaged", id);
      if (reply !== "accept" || accepted.has(id)) continue;
      if (stored.at < latest) report("delivered out of order", id);
      latest = stored.at;
      accepted.add(id);
    }
  }
  for (const id of wanted.keys()) if (!accepted.has(id)) report("event not delivered", id);
  return accepted.size;
}

function membersOf({ events }: WebhookRequest): string {
  return events.map(({ id, sequence }) => `${sequence} ${id}`).join();
}
