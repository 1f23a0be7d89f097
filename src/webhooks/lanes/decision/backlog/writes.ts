import type { DeliveryId } from "../../../../platform/ids.ts";
import { needsIndexRow } from "../../../history/attempt_index.ts";
import { MAX_ATTEMPTS_KEPT } from "../../../history/delivery.ts";
import type { DeliveryChange } from "../../../history/delivery_store.ts";
import type { Run } from "../../../history/runs.ts";
import type { NumberedEvent } from "../../state/event.ts";
import type { Writes } from "../protocol.ts";

/**
 * The store limits the size of a commit, so one decision may write only this many units. A unit is
 * a row or about a kilobyte. The change that crosses the budget is still made, so the budget leaves
 * room for a whole batch.
 */
const BUDGET = 300;
const MEMBERS_PER_UNIT = 20;

/** Gathers a decision's rows, and says when they fill a commit. */
export class PendingWrites implements Writes {
  readonly deliveries = new Map<DeliveryId, DeliveryChange>();
  readonly runs: Run[] = [];
  readonly queued: NumberedEvent[] = [];
  readonly dequeued: number[] = [];
  #spent = 0;

  /** Each step checks this before it writes, and leaves the rest to the next decision. */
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
    // These are its old and new entries in the index by status, and one in the index by expiry.
    const indexRows = wasFiled || status !== "delivered" ? 3 : 0;
    const attemptsKept = Math.max(1, Math.min(attemptCount, MAX_ATTEMPTS_KEPT));
    const attemptRows = change.attempt && needsIndexRow(id, change.attempt, attemptCount) ? 1 : 0;
    this.#spent += attemptsKept + indexRows + attemptRows + members.length / MEMBERS_PER_UNIT;
  }
}
