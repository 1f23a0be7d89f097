// Once the faults have stopped, nothing may be owed.
import type { History } from "../history.ts";
import { type Asked, covers, isOpen, type Ledger, must, type Numbered } from "./ledger.ts";

const RETENTION = 30 * 86_400_000;

export function checkEnd(ledger: Ledger, end: History["end"]): void {
  for (const { status, sequence } of end.deliveries) {
    must(!isOpen(status), "stall", `number ${sequence} stays ${status}`);
  }
  for (const key of ledger.halts) must(ledger.announced.has(key), "halting", `${key} is not told`);
  checkNumbering(ledger);

  const byPosition = Map.groupBy(ledger.numbers, ({ event }) => event.position);
  let missed = 0;
  for (const event of ledger.events.slice(ledger.start)) {
    if (!ledger.isAlwaysSendable(event) || ledger.passedOverAt(event) > 0) continue;
    const first = byPosition.get(event.position)?.[0];
    must(first || event.expiresAt <= end.at, "loss", `event ${event.position} never gets a number`);
    missed += Number(!first || (first.row?.status === "expired" && first.requests.length === 0));
  }
  must(end.missed >= missed, "loss", `${missed} events were missed, and ${end.missed} counted`);
  for (const asked of ledger.asked) checkGranted(ledger, asked, byPosition, end.at);
}

/** Numbers follow the log. Only a replay goes back, and only once over what it was asked for. */
function checkNumbering(ledger: Ledger): void {
  const { numbers, asked, start } = ledger;
  const spans = asked.flatMap(({ wish }) => wish.kind === "replay" ? [wish.span] : []);
  const repeats = new Map<number, number>();
  let [previous, highest, turns] = [start, start, 0];
  for (const { sequence, event } of numbers) {
    const { position } = event;
    if (position <= highest || ledger.passedOverAt(event) > 0) {
      repeats.set(position, (repeats.get(position) ?? 0) + 1);
      const covering = spans.filter((span) => covers(span, position));
      turns += Number(position <= previous);
      const isAsked = repeats.get(position)! <= covering.length && turns <= spans.length;
      must(isAsked, "numbers", `number ${sequence} does not follow the log`);
    }
    [previous, highest] = [position, Math.max(highest, position)];
  }
}

function checkGranted(
  ledger: Ledger,
  { wish, revision, failed }: Asked,
  byPosition: Map<number, Numbered[]>,
  now: number,
): void {
  const isOwed = ({ event }: Pick<Numbered, "event">): boolean =>
    event.expiresAt > now && ledger.isAlwaysSendable(event);
  const isSentSince = ({ requests, row }: Numbered): boolean =>
    row?.status === "skipped" || requests.some((request) => request.revision >= revision);

  if (wish.kind === "replay" && ledger.lastAsked(["cancel_replay"]) < revision) {
    for (const event of ledger.events.slice(wish.span.after, wish.span.through)) {
      const isSent = byPosition.get(event.position)?.some(isSentSince);
      must(isSent || !isOwed({ event }), "loss", `a replay leaves out event ${event.position}`);
    }
  } else if (wish.kind === "redeliver") {
    const members = ledger.numbers.filter(({ row }) => row?.id === wish.deliveryId);
    const isSent = members.some(isSentSince) || !members.some(isOwed);
    must(isSent, "redelivery", `${wish.deliveryId} is not sent again`);
  } else if (wish.kind === "redeliver_failed") {
    const { since, until } = wish.period;
    for (const members of failed.map((row) => ledger.numbered(row.members))) {
      // A batch is as old as its first event.
      const { expiresAt } = members[0]!.event;
      const storedAt = expiresAt - RETENTION;
      if (expiresAt <= now || storedAt < (since ?? 0) || storedAt >= (until ?? Infinity)) continue;
      for (const each of members.filter(isOwed)) {
        const isSettled = isSentSince(each) || each.row?.status === "delivered";
        must(isSettled, "redelivery", `failed number ${each.sequence} is not sent again`);
      }
    }
  }
}
