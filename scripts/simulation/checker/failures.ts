// What must follow from failures: waits, giving up, probing, easing off and halting.
import type { Commit, Exchange, Row } from "../history.ts";
import { isOpen, type Ledger, must, refusalLimitOf, verdictOf } from "./ledger.ts";

const HOUR = 3_600_000;
const WAITS = [5000, 60_000, 300_000, ...[0.5, 2, 6, 14, 22, 26].map((hours) => hours * HOUR)];

interface Failed {
  failures: number;
  refusals: number;
  /** No retry may come before this, unless the owner or the clock steps in. */
  notBefore: number;
  revision: number;
}

/** Failures since the last success. */
class Streak {
  readonly deliveries = new Set<string>();
  failures = 0;
  givenUp = 0;
  probes = 0;
}

export class Failures {
  readonly #failed = new Map<string, Failed>();
  readonly #probes = new Set<Exchange>();
  /** A skip or a loss may end a streak or not, so one of these ends there and the other goes on. */
  #least = new Streak();
  #most = new Streak();
  #revision = 0;
  #freshSince = 0;
  #lastFailureAt = -Infinity;
  /** How many requests may be in flight since the last 429. */
  #eased = Infinity;

  constructor(private readonly ledger: Ledger) {}

  checkRequest(exchange: Exchange): void {
    const { ledger } = this;
    if (!ledger.isRegular(exchange)) return;
    const name = `the request for ${exchange.members[0]![1]}`;
    const others = [...ledger.inFlight].filter(({ process }) => process === exchange.process);
    must(this.#least.givenUp < 10, "halting", `${name} follows ten that were given up`);
    must(others.length < this.#eased, "concurrency", `${name} does not ease off after a 429`);
    if (this.#least.deliveries.size >= 5) {
      must(others.length === 0, "probing", `${name} is not alone in an outage`);
      this.#probes.add(exchange);
    }
    const failed = this.#failed.get(exchange.deliveryId);
    // In an outage the webhook's schedule takes the place of the event's own.
    if (failed?.revision !== exchange.revision || this.#most.deliveries.size >= 5) return;
    const early = failed.notBefore - exchange.decidedAt;
    must(early <= 0 || ledger.hasJumped, "retries", `${name} is ${early} ms early`);
  }

  checkCommit(commit: Commit): void {
    const { ledger } = this;
    const freshSince = ledger.lastAsked(["resume", "url_changed"], commit.revision);
    if (freshSince > this.#freshSince) {
      this.#freshSince = freshSince;
      this.#startAfresh();
    }
    let [isGone, mayPause] = [false, this.#most.failures >= 10];
    for (const row of commit.rows) {
      isGone = this.#count(commit, row) === 410 || isGone;
      mayPause ||= this.#most.failures >= 10;
    }
    const status = commit.halt?.status;
    must(!isGone || status === "disabled", "halting", "a 410 does not disable the webhook");
    const isResumed = ledger.lastAsked(["resume"], commit.revision) > this.#revision;
    must(status || !ledger.halt || isResumed, "halting", "a halt ends without a resume");
    this.#revision = commit.revision;
    if (status && commit.halt!.key !== ledger.halt?.key) {
      must(status === "paused" ? mayPause : isGone, "halting", `it is ${status} without cause`);
    }
    const { failures, deliveries, probes } = this.#least;
    const isStrict = ledger.webhooks.every(({ order }) => order === "strict");
    const isExhausted = isStrict && deliveries.size === 1 && failures >= 10 &&
      this.#least.givenUp === 0;
    must(status || !isExhausted, "halting", "ten failures in a row do not pause the webhook");
    must(status || probes <= 60, "probing", `${probes} probes do not pause the webhook`);
  }

  /** Whether the whole webhook may be waiting for its next probe. */
  explainSilence(now: number): boolean {
    const { ledger } = this;
    const needed = ledger.webhook.order === "strict" ? 1 : 5;
    const isWithinSchedule = now <= this.#lastFailureAt + 26 * HOUR || ledger.hasJumped;
    return this.#most.deliveries.size >= needed && isWithinSchedule;
  }

  /** Answers with the status of a failure that counts against the webhook. */
  #count(commit: Commit, row: Row): number | null | undefined {
    const { ledger } = this;
    const { exchange, id } = row;
    const webhook = ledger.webhookAt(commit.revision);
    const wasOpen = ledger.numbered(row.members).some(({ hasEnded }) => !hasEnded);
    const isEndedByUs = !isOpen(row.status) && row.status !== "failed";
    if (row.status === "delivered") this.#eased = Infinity;
    if (wasOpen && row.status === "delivered") {
      // A strict line has one schedule, so a success that was in flight ends the wait of another.
      if (webhook.order === "strict") this.#failed.forEach((failed) => failed.notBefore = 0);
      return void this.#startAfresh();
    }
    // A success outside the order ends a streak only if it leaves no failed delivery open.
    if (exchange && verdictOf(exchange, webhook) === "success" && !this.#leavesOneOpen(commit)) {
      this.#least = new Streak();
    }
    if (exchange && wasOpen && this.#maySplit(exchange, webhook)) {
      must(row.status !== "failed", "giving up", `${id} is given up as a whole batch`);
      this.#failed.delete(id);
      this.#least = new Streak();
      this.#most.deliveries.add(id);
      this.#most.failures++;
      this.#lastFailureAt = commit.decidedAt;
      return exchange.status;
    }
    const counts = exchange && ledger.isRegular(exchange) && exchange.revision >= this.#freshSince;
    if (counts) this.#countFailure(commit, row, exchange);
    if (wasOpen && isEndedByUs) {
      this.#least = new Streak();
      // A strict line's schedule belongs to the oldest delivery, and ends with it.
      const isOldest = ledger.numbers.find(({ hasEnded }) => !hasEnded)?.row?.id === id;
      if (webhook.order === "strict" && isOldest) {
        this.#failed.forEach((each) => each.notBefore = 0);
      }
    }
    if (exchange && !wasOpen && !exchange.isRedelivery && exchange.revision >= this.#freshSince) {
      const isRetried = verdictOf(exchange, webhook) === "refusal" && isOpen(row.status);
      must(!isRetried, "redelivery", `${id} is sent again, refused, and not given up again`);
    }
    if (!counts) return;
    const limit = refusalLimitOf(webhook);
    const isDue = verdictOf(exchange, webhook) === "refusal" &&
      this.#failed.get(id)!.refusals >= limit;
    must(!isDue || !isOpen(row.status), "giving up", `${id} outlasts ${limit} refusals`);
    return exchange.status;
  }

  #leavesOneOpen({ rows }: Commit): boolean {
    return this.ledger.numbers.some(({ hasEnded, row }) =>
      !hasEnded && row && !rows.some(({ id, status }) => id === row.id && !isOpen(status))
    );
  }

  /** A batch that is refused too often is halved, and that refusal does not count. */
  #maySplit(exchange: Exchange, webhook: Ledger["webhook"]): boolean {
    const isRefusal = (request: Exchange): boolean =>
      verdictOf(request, { ...webhook, redirectIsSuccess: false }) === "refusal";
    if (exchange.members.length === 1 || !isRefusal(exchange)) return false;
    const [first] = this.ledger.numbered(exchange.members);
    const isRetry = first!.requests.length > 1;
    return first!.requests.filter(isRefusal).length >= refusalLimitOf(webhook) ||
      (webhook.order !== "strict" && isRetry);
  }

  #countFailure({ revision, decidedAt }: Commit, { id, status }: Row, exchange: Exchange): void {
    const { ledger } = this;
    const webhook = ledger.webhookAt(revision);
    const before = this.#failed.get(id);
    // A batch that may have choked the receiver is halved, and goes on from the second wait.
    const mayBeHalved = exchange.members.length > 1 && webhook.order !== "strict" &&
      [null, 408, 502, 504].includes(exchange.status);
    const failures = Math.min((before?.failures ?? 0) + 1, mayBeHalved ? 2 : Infinity);
    const refusals = (before?.refusals ?? 0) + Number(verdictOf(exchange, webhook) === "refusal");
    const isBusy = exchange.status === 429 || exchange.status === 503;
    const asked = isBusy ? Math.min(exchange.retryAfterSeconds * 1000, 26 * HOUR) : 0;
    // An edit may start the schedule again, so only an untouched webhook is held to all of it.
    const scheduled = WAITS[revision === 1 ? Math.min(failures, WAITS.length) - 1 : 0]!;
    const notBefore = decidedAt + Math.max(0.9 * scheduled, asked);
    this.#failed.set(id, { failures, refusals, notBefore, revision });
    this.#lastFailureAt = decidedAt;

    for (const streak of [this.#least, this.#most]) {
      streak.probes += Number(this.#probes.has(exchange));
      streak.deliveries.add(id);
      streak.failures++;
      streak.givenUp += Number(status === "failed");
    }
    const { concurrency } = ledger.webhookAt(exchange.revision);
    if (exchange.status === 429 && webhook.order !== "strict" && exchange.revision === revision) {
      this.#eased = Math.max(1, Math.floor(concurrency / 2));
    }
  }

  #startAfresh(): void {
    this.#least = new Streak();
    this.#most = new Streak();
    this.#eased = Infinity;
  }
}
