// Each status that a delivery is given needs its cause.
import type { Commit, Row } from "../history.ts";
import {
  covers,
  isOpen,
  type Ledger,
  must,
  type Numbered,
  refusalLimitOf,
  verdictOf,
  wants,
} from "./ledger.ts";

export function checkRow(ledger: Ledger, commit: Commit, row: Row): void {
  for (const each of ledger.numbered(row.members)) {
    if (each.row?.status === row.status) continue;
    const name = `number ${each.sequence} became ${row.status}`;
    const rule = row.status === "failed" ? "giving up" : "endings";
    must(hasCause(ledger, commit, row, each), rule, `${name} without cause`);
  }
}

function hasCause(ledger: Ledger, commit: Commit, row: Row, each: Numbered): boolean {
  const webhook = ledger.webhookAt(commit.revision);
  const { event, requests, hasEnded } = each;
  switch (row.status) {
    case "pending":
    case "retrying":
      if (each.row === null || isOpen(each.row.status)) return true;
      return each.row.status === "failed" && ledger.lastAsked(["redeliver_failed"]) > 0;
    case "delivered":
      return row.exchange !== undefined && requests.includes(row.exchange) &&
        verdictOf(row.exchange, webhook) === "success";
    case "failed": {
      // A redelivery that fails leaves the event given up, as it was.
      if (hasEnded) return true;
      const refusals = requests.filter((request) =>
        verdictOf(request, { ...webhook, redirectIsSuccess: false }) === "refusal"
      );
      return refusals.length >= refusalLimitOf(webhook) && refusals.includes(row.exchange!);
    }
    case "skipped":
      return ledger.asked.some(({ wish }) =>
        wish.kind === "skip"
          ? wish.deliveryId === row.id
          : wish.kind === "cancel_replay" && mayBeReplayed(ledger, each)
      );
    case "withheld":
      return !wants(webhook, event);
    case "expired":
      return event.expiresAt <= commit.steadyNow;
    case "damaged":
      return ledger.damaged.has(event.position);
  }
}

function mayBeReplayed(ledger: Ledger, each: Numbered): boolean {
  return ledger.isReplayed(each) !== false &&
    ledger.asked.some(({ wish }) =>
      wish.kind === "replay" && covers(wish.span, each.event.position)
    );
}
