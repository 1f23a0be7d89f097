// One rule gives all three orders: an event waits while an earlier, undelivered one has locked its
// object. Strict order treats all events as one object, and `none` locks nothing.
import { bySequence, type NumberedEvent } from "../../state/event.ts";
import type { OpenDelivery } from "../../state/open_delivery.ts";
import type { Draft } from "../draft.ts";

type Waiting = OpenDelivery | NumberedEvent;

/** Go through the backlog oldest first, and `lock` each item after asking whether it is blocked. */
export class ObjectLocks {
  readonly #locked = new Set<number>();

  /** Reopened deliveries wait only for each other, and for the requests in flight. */
  constructor(private readonly draft: Draft, private readonly isForReopened = false) {
    for (const send of draft.inFlight.values()) this.lock(send);
  }

  lock(item: { objects: readonly number[] } | NumberedEvent): void {
    if (this.draft.webhook.order === "none") return;
    for (const object of objectsOf(item)) this.#locked.add(object);
  }

  isBlocked(item: Waiting): boolean {
    const { webhook, backlog } = this.draft;
    if (webhook.order === "strict") return this.#locked.size > 0;
    return objectsOf(item).some((object) =>
      this.#locked.has(object) ||
      (!this.isForReopened && backlog.isLockedByDormant(object, item.sequence))
    );
  }
}

/** The part of the backlog that waits for no earlier event, oldest first. */
export function unblocked(draft: Draft): { open: OpenDelivery[]; queue: NumberedEvent[] } {
  const locks = new ObjectLocks(draft);
  const all = [...draft.backlog.regular(), ...draft.backlog.queue].sort(bySequence);
  const free = all.filter((item) => {
    const isBlocked = locks.isBlocked(item);
    locks.lock(item);
    return !isBlocked;
  });
  return {
    open: free.filter((item) => "objects" in item),
    queue: free.filter((item) => "object" in item),
  };
}

function objectsOf(item: { objects: readonly number[] } | NumberedEvent): readonly number[] {
  return "objects" in item ? item.objects : [item.object];
}
