import type { OrgId } from "../../platform/ids.ts";
import type { ReadingTransaction, Store } from "../../platform/store/store.ts";

export interface Step<T> {
  /** Differs from that of any other step of the same request. */
  name: string;
  /** The organisation that the result tells of, if that is not the one in which the actor acts. */
  about?(result: T): OrgId;
}

/** The record of what a request with an `Idempotency-Key` has done so far. */
export interface Steps {
  /** The other organisation that the answer tells of. Deleting it drops what was kept. */
  about: OrgId | null;
  take<T>(transaction: ReadingTransaction, step: Step<T>, work: () => T | Promise<T>): Promise<T>;
}

/**
 * Runs `work`, which writes to `transaction`, and has the same commit keep its result. A request that
 * was cut off before its answer runs again when it is repeated, and here gets that result instead.
 * A later release may read that result, so it must be of a shape that is stored anyway, or shown in
 * the API. Without an `Idempotency-Key` this only runs `work`.
 */
export async function once<T>(
  { steps }: { steps?: Steps },
  transaction: ReadingTransaction,
  step: Step<T>,
  work: () => T | Promise<T>,
): Promise<T> {
  return await (steps ? steps.take(transaction, step, work) : work());
}

/** Like `store.transact`, with the whole transaction as one step. */
export function transactOnce<T>(
  store: Store,
  actor: { steps?: Steps },
  step: Step<NoInfer<T>>,
  build: (transaction: ReadingTransaction) => T | Promise<T>,
): Promise<T> {
  return store.transact((transaction) => once(actor, transaction, step, () => build(transaction)));
}
