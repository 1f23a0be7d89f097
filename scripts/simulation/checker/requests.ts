// What may be sent, and what must have been.
import type { Exchange } from "../history.ts";
import { isOpen, type Ledger, must, wants } from "./ledger.ts";

export function checkRequest(ledger: Ledger, exchange: Exchange): void {
  const webhook = ledger.webhookAt(exchange.revision);
  const members = ledger.numbered(exchange.members);
  const name = `the request for ${members.map(({ sequence }) => sequence).slice(0, 9)}`;
  const bytes = members.reduce((sum, { event }) => sum + event.bytes, 0);
  must(members.length <= webhook.batchSize, "selection", `${name} is over the batch size`);
  must(bytes <= 2 ** 20 || webhook.payload === "thin", "selection", `${name} is over 1 MiB`);
  for (const [index, { event, sequence }] of members.entries()) {
    must(wants(webhook, event), "selection", `${name} holds an event that is not wanted`);
    must(sequence > (members[index - 1]?.sequence ?? 0), "order", `${name} is not sorted`);
    const follows = event.position > (members[index - 1]?.event.position ?? 0);
    must(follows, "order", `${name} goes back in the log`);
  }
  const replayed = new Set(members.map((each) => ledger.isReplayed(each)));
  must(!replayed.has(true) || !replayed.has(false), "order", `${name} mixes in a replay`);

  // A clock that jumps ends a lease early, and then two nodes' requests may overlap.
  const others = [...ledger.inFlight].filter(({ process }) =>
    process === exchange.process || !ledger.hasJumped
  );
  const most = webhook.order === "strict" ? 1 : webhook.concurrency;
  must(others.length < most, "concurrency", `${name} joins ${others.length} in flight`);
  if ((webhook.maxPerSecond ?? Infinity) <= 100 && ledger.latest && !ledger.hasJumped) {
    const gap = exchange.decidedAt - ledger.latest.decidedAt;
    must(gap >= 1000 / webhook.maxPerSecond!, "pace", `${name} follows another after ${gap} ms`);
  }

  if (exchange.isRedelivery) {
    const isAsked = ledger.asked.some(({ wish }) =>
      wish.kind === "redeliver" && wish.deliveryId === exchange.deliveryId
    );
    return must(isAsked, "redelivery", `nobody asked for ${name}`);
  }
  const isOver = members.some(({ row }) => row !== null && !isOpen(row.status));
  must(!isOver, "repeats", `${name} repeats what was recorded as ended`);
  if (!ledger.isRegular(exchange)) return;
  must(members.every(({ hasEnded }) => !hasEnded), "redelivery", `${name} mixes in a redelivery`);
  must(webhook.status === "active" && !ledger.halt, "halting", `${name} goes out while stopped`);
  if (webhook.order === "none") return;

  const busy = others.flatMap((other) =>
    ledger.isRegular(other) ? ledger.numbered(other.members) : []
  );
  const own = new Set(members);
  const lastOf = new Map(members.map(({ event, sequence }) => [event.object, sequence]));
  for (const { event, sequence } of busy) {
    must(!lastOf.has(event.object), "order", `${name} overlaps ${sequence} of the same object`);
  }
  for (const earlier of ledger.numbers) {
    if (earlier.sequence >= members.at(-1)!.sequence) break;
    if (earlier.hasEnded || own.has(earlier)) continue;
    const { object, position } = earlier.event;
    const isSameObject = earlier.sequence < (lastOf.get(object) ?? 0) &&
      !ledger.damaged.has(position);
    must(
      webhook.order !== "strict" && !isSameObject,
      "order",
      `${name} passes ${earlier.sequence}`,
    );
  }
}

/** A lane may rest only while each event waits for its own retry, or behind one that holds it. */
export function checkRest(ledger: Ledger, now: number): void {
  const { order, status } = ledger.webhook;
  if (status !== "active" || ledger.halt) return;
  const held = new Set<number>();
  for (const each of ledger.numbers) {
    const { event, sequence, row, hasEnded } = each;
    const { position, object, expiresAt } = event;
    if (hasEnded) continue;
    const isHeld = order === "strict" ? held.size > 0 : order === "object" && held.has(object);
    held.add(object);
    if (isHeld || position > ledger.events.length || expiresAt <= now) continue;
    const mayWait = row !== null || ledger.isReplayed(each) !== false;
    must(mayWait, "stall", `nothing holds number ${sequence} back, and it is not sent`);
  }
}
