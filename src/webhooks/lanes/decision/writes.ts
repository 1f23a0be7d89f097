import type { DeliveryId } from "../../../platform/ids.ts";
import { needsIndexRow } from "../../history/attempt_index.ts";
import { MAX_ATTEMPTS_KEPT } from "../../history/delivery.ts";
import type { DeliveryChange } from "../../history/delivery_store.ts";
import type { Run } from "../../history/runs.ts";
import type { QueuedEvent } from "../state/open_delivery.ts";
import type { Writes } from "./protocol.ts";

/**
 * What one decision may write, in units of one row or about a kilobyte. The change that crosses it
 * is still made, so it leaves room for a whole batch within the store's limits on a commit.
 */
const BUDGET = 300;
const MEMBERS_PER_UNIT = 20;

/** Gathers a decision's rows, and says when they fill a commit. */
export class PendingWrites implements Writes {
  readonly deliveries = new Map<DeliveryId, DeliveryChange>();
  readonly runs: Run[] = [];
  readonly queued: QueuedEvent[] = [];
  readonly dequeued: number[] = [];
  #spent = 0;

  /** What is left to do then waits for the next decision, which follows at once. */
  get isFull(): boolean {
    return this.#spent + this.queued.length + this.dequeued.length >= BUDGET;
  }

  /** A new delivery takes room in the lane's record, and each run that it starts takes two rows. */
  addNewDelivery(runs: Run[]): void {
    this.runs.push(...runs);
    this.#spent += 1 + 2 * runs.length;
  }

  /** Several changes to one delivery become one write. */
  addChange(change: DeliveryChange): void {
    const { id, status, attemptCount, members = [] } = change.delivery;
    const earlier = this.deliveries.get(id);
    const wasFiled = (earlier ?? change).wasFiled;
    this.deliveries.set(id, { ...earlier, ...change, wasFiled });
    const indexRows = wasFiled || status !== "delivered" ? 3 : 0;
    const attemptsKept = Math.max(1, Math.min(attemptCount, MAX_ATTEMPTS_KEPT));
    const attemptRows = change.attempt && needsIndexRow(id, change.attempt, attemptCount) ? 1 : 0;
    this.#spent += attemptsKept + indexRows + attemptRows + members.length / MEMBERS_PER_UNIT;
  }
}
