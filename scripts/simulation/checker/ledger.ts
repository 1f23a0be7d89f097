import type { Member } from "../../../src/webhooks/history/delivery.ts";
import type { Command, Span, Webhook } from "../../../src/webhooks/webhook.ts";
import {
  type Commit,
  type Exchange,
  type History,
  type Published,
  type Row,
  type Rule,
  type Step,
  Violation,
} from "../history.ts";

export function must(holds: unknown, rule: Rule, detail: string): asserts holds {
  if (!holds) throw new Violation(rule, detail);
}

export const isOpen = (status: string): boolean => status === "pending" || status === "retrying";

export const wants = ({ events }: Webhook, { type }: Published): boolean =>
  events.includes("*") || events.includes(type);

export const covers = ({ after, through }: Span, position: number): boolean =>
  after < position && position <= through;

export function verdictOf(
  { status }: Exchange,
  { redirectIsSuccess }: Webhook,
): "success" | "outage" | "gone" | "refusal" {
  if (status === null || [408, 429, 502, 503, 504].includes(status)) return "outage";
  if (status < 300 || (status < 400 && redirectIsSuccess)) return "success";
  return status === 410 ? "gone" : "refusal";
}

export function refusalLimitOf({ skipAfter, order }: Ledger["webhook"]): number {
  return skipAfter ?? (order === "strict" ? Infinity : 10);
}

/** An event under one of its sequence numbers. */
export interface Numbered {
  sequence: number;
  event: Published;
  /** Whether it is the event's lowest number. */
  isFirst: boolean;
  /** As last committed. */
  row: Row | null;
  /** Once true, it is outside the order for good. */
  hasEnded: boolean;
  requests: Exchange[];
}

export interface Asked {
  wish: Command;
  revision: number;
  /** What had been given up by then. */
  failed: Row[];
}

/** What is known at one step of a history. Only the numbering is known from the start. */
export class Ledger {
  /** By sequence number, from 1. */
  readonly numbers: Numbered[] = [];
  readonly events: Published[] = [];
  readonly damaged = new Set<number>();
  readonly webhooks: Webhook[] = [];
  readonly asked: Asked[] = [];
  readonly inFlight = new Set<Exchange>();
  readonly halts = new Set<string>();
  readonly announced = new Set<string>();
  /** The newest position when the webhook was made. */
  start = 0;
  halt: Commit["halt"] = null;
  latest: Exchange | null = null;
  /** Once the clock has jumped, the times of two steps can no longer be compared. */
  hasJumped = false;

  constructor({ steps, end }: History) {
    for (const step of steps) if (step.kind === "published") this.events.push(step.event);
    for (
      const { position, sequence, members = [[position, sequence] as Member] } of end.deliveries
    ) {
      for (const [position, sequence] of members) {
        must(!this.numbers[sequence - 1], "numbers", `two deliveries hold number ${sequence}`);
        const event = this.events[position - 1]!;
        this.numbers[sequence - 1] = {
          sequence,
          event,
          isFirst: false,
          row: null,
          hasEnded: false,
          requests: [],
        };
      }
    }
    must(end.owed.length === 0, "stall", `the lane never finishes its ${end.owed}`);
    for (let sequence = 1; sequence <= end.sequence; sequence++) {
      must(this.numbers[sequence - 1], "loss", `no delivery explains number ${sequence}`);
    }
    for (const [first] of Map.groupBy(this.numbers, ({ event }) => event).values()) {
      first!.isFirst = true;
    }
    this.events.length = 0;
  }

  get webhook(): Webhook {
    return this.webhooks.at(-1)!;
  }

  webhookAt(revision: number): Webhook {
    return this.webhooks[revision - 1]!;
  }

  numbered(members: Member[]): Numbered[] {
    return members.map(([position, sequence]) => {
      const found = this.numbers[sequence - 1];
      must(found?.event.position === position, "numbers", `number ${sequence} changed its event`);
      return found;
    });
  }

  /** Whether it is neither a single redelivery nor one of failed deliveries. */
  isRegular({ isRedelivery, members }: Exchange): boolean {
    return !isRedelivery && this.numbered(members).some(({ hasEnded }) => !hasEnded);
  }

  /** Whether nothing but its age could ever have kept the event from being sent. */
  isAlwaysSendable(event: Published): boolean {
    return !this.damaged.has(event.position) && this.webhooks.every((each) => wants(each, event));
  }

  /** The revision that had the lane pass over the event, or 0. */
  passedOverAt({ position }: Published): number {
    return this.asked.find(({ wish }) => wish.kind === "pass_over" && covers(wish.span, position))
      ?.revision ?? 0;
  }

  /** Null if it cannot be told: the lane may have left the event out on its first turn. */
  isReplayed({ event, isFirst }: Numbered): boolean | null {
    if (!isFirst || event.position <= this.start || this.passedOverAt(event) > 0) return true;
    return this.isAlwaysSendable(event) ? false : null;
  }

  /** The latest revision, up to `revision`, that asked for one of these. */
  lastAsked(kinds: Command["kind"][], revision = Infinity): number {
    return this.asked.findLast((each) =>
      each.revision <= revision && kinds.includes(each.wish.kind)
    )
      ?.revision ?? 0;
  }

  note(step: Step): void {
    switch (step.kind) {
      case "published":
        return void this.events.push(step.event);
      case "damaged":
        return void this.damaged.add(step.position);
      case "revised":
        if (this.webhooks.push(step.webhook) === 1) this.start = this.events.length;
        for (const wish of step.wishes) {
          const rows = new Set(this.numbers.flatMap(({ row }) => row ?? []));
          const failed = [...rows].filter(({ status }) => status === "failed");
          this.asked.push({ wish, revision: step.webhook.revision, failed });
        }
        return;
      case "committed":
        this.halt = step.halt;
        if (step.halt) this.halts.add(step.halt.key);
        for (const row of step.rows) {
          for (const each of this.numbered(row.members)) {
            each.row = row;
            each.hasEnded ||= !isOpen(row.status);
          }
        }
        return;
      case "sent":
        this.inFlight.add(this.latest = step.exchange);
        for (const each of this.numbered(step.exchange.members)) each.requests.push(step.exchange);
        return;
      case "ended":
        return void this.inFlight.delete(step.exchange);
      case "announced":
        return void this.announced.add(step.key);
      case "jumped":
        this.hasJumped = true;
    }
  }
}
