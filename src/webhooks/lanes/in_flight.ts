import { judge } from "../retry_policy.ts";
import type { Webhook } from "../webhook.ts";
import type { Outcome, Send } from "./decision/protocol.ts";
import type { LaneQuota } from "./sharing/quotas.ts";

/** A lane's requests, from their start until their outcome is on disk. */
export class InFlight {
  /**
   * Each request's outcome, or null until it has one. An outcome stays here until its commit
   * succeeds, so a failing store causes no second send.
   */
  readonly outcomes = new Map<Send, Outcome | null>();
  /** The requests that have yet to end. */
  readonly underWay = new Set<Promise<void>>();

  constructor(readonly quota: LaneQuota, private readonly onOutcome: () => void) {}

  get size(): number {
    return this.outcomes.size;
  }

  add(send: Send, webhook: Webhook, request: Promise<Outcome>): void {
    this.outcomes.set(send, null);
    const ended = request.then((outcome) => {
      this.underWay.delete(ended);
      this.outcomes.set(send, outcome);
      this.quota.release(send);
      if (outcome.kind === "attempted") {
        this.quota.noteOutcome(judge(webhook, outcome.answer) !== "unavailable", this.size);
      }
      this.onOutcome();
    });
    this.underWay.add(ended);
  }

  remove(recorded: Send[]): void {
    for (const send of recorded) this.outcomes.delete(send);
  }

  /** Forgets the outcomes that this node can no longer record. */
  dropOutcomes(): void {
    for (const [send, outcome] of this.outcomes) if (outcome) this.outcomes.delete(send);
  }
}
