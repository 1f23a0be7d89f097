// All that a lane knows between two decisions. An event that it has yet to deliver is in one of
// three places: unread in the log beyond the cursor, in the queue, or in an open delivery.
import type { DeliveryId } from "../../../platform/ids.ts";
import type { NumberedEvent, Totals } from "./event.ts";
import type { LaneRecord } from "./lane_record.ts";
import type { OpenDelivery } from "./open_delivery.ts";

export interface LaneState {
  record: LaneRecord;
  /** The deliveries that are in flight or wait for a retry, by id. */
  open: ReadonlyMap<DeliveryId, OpenDelivery>;
  /** The events that have a sequence number but no delivery yet, lowest number first. */
  queue: readonly NumberedEvent[];
  /**
   * Open deliveries and queued events that are left out above, because none of them is due soon.
   */
  dormant?: Dormant;
}

/** Only `decision/backlog/` looks inside this. It saves time, and is never stored. */
export interface Dormant {
  /** When these were set aside, and the webhook's revision at that time. */
  since: number;
  revision: number;
  deliveries: readonly OpenDelivery[];
  /** The queued events that wait behind those deliveries. */
  queue: readonly NumberedEvent[];
  /** For each object in the deliveries, the lowest sequence number that it has among them. */
  locks: ReadonlyMap<number, number>;
  totals: Totals;
  firstSequence: number;
  firstRetry: number;
  firstExpiry: number;
}
