import { type Delivery, type Member, membersOf } from "../../history/delivery.ts";
import type { Order, Webhook } from "../../webhook.ts";
import type { EventFacts, NumberedEvent } from "./event.ts";

/** A delivery that is in flight or waits for its next attempt. Its row holds these fields too. */
export interface OpenDelivery extends Delivery {
  /** The hashes of its events' objects. */
  objects: number[];
  /** An upper bound on the size of its request's body. */
  bytes: number;
  /** The webhook's order at the time when its events were put together. */
  order: Order;
  /**
   * The revision of the webhook that its events were last checked against. With null or an older
   * revision, it is not sent until `decision/recheck.ts` has checked it again.
   */
  checked: number | null;
  /** Whether it has a row of its own. A single event on its first attempt has none yet. */
  filed: boolean;
  /** It had been given up, and a bulk redelivery has opened it again. All others are "regular". */
  reopened: boolean;
  replayed: boolean;
  /** It is a batch that keeps failing, and its next recheck makes two batches of it. */
  mustSplit: boolean;
  /** How often the receiver has refused it. At the webhook's limit it is given up. */
  refusals: number;
  /** Its step on its own retry schedule. Strict order uses the webhook's schedule instead. */
  failures: number;
  /** The next time on its own schedule, and the webhook's revision when that time was set. */
  retry: { at: number; revision: number } | null;
}

/** What an open delivery starts with. */
export const UNTRIED = {
  bytes: 0,
  checked: null,
  filed: false,
  reopened: false,
  replayed: false,
  mustSplit: false,
  failures: 0,
  refusals: 0,
  retry: null,
} as const;

type Contents = Pick<
  OpenDelivery,
  | "eventId"
  | "eventType"
  | "position"
  | "sequence"
  | "members"
  | "expiresAt"
  | "objects"
  | "bytes"
  | "order"
  | "checked"
>;

/** The fields of a delivery that follow from its events, and from the webhook as it is now. */
export function contentsOf(
  events: readonly NumberedEvent[],
  isBatch: boolean,
  { order, revision }: Webhook,
): Contents {
  const { id, type, position, sequence, expiresAt, object } = events[0]!;
  return {
    eventId: id,
    eventType: type,
    position,
    sequence,
    members: isBatch ? events.map((event): Member => [event.position, event.sequence]) : undefined,
    expiresAt,
    objects: isBatch ? [...new Set(events.map((event) => event.object))] : [object],
    bytes: events.reduce((sum, { bytes }) => sum + bytes, 0),
    order,
    checked: revision,
  };
}

/** A delivery's events as they are now. Null unless `facts` has all of them. */
export function eventsOf(
  delivery: Delivery & { replayed?: boolean },
  facts: ReadonlyMap<number, EventFacts>,
): NumberedEvent[] | null {
  const { replayed = false } = delivery;
  const members = membersOf(delivery);
  if (!members.every(([position]) => facts.has(position))) return null;
  return members.map(([at, sequence]) => ({ ...facts.get(at)!, sequence, replayed }));
}
