// What goes into a lane's decision, and what comes out of it.
import type { Random } from "../../../platform/clock.ts";
import type { DeliveryId, NewId } from "../../../platform/ids.ts";
import type { Answer } from "../../../platform/outbound/client.ts";
import type { Attempt, Delivery, Member } from "../../history/delivery.ts";
import type { DeliveryChange } from "../../history/delivery_store.ts";
import type { Run } from "../../history/runs.ts";
import type { Mode } from "../state/backoff.ts";
import type { LaneRecord } from "../state/lane_record.ts";
import type { EventFacts, OpenDelivery, QueuedEvent } from "../state/open_delivery.ts";
import type { Dormant } from "./dormant.ts";

/** What a lane remembers between decisions. */
export interface LaneState {
  record: LaneRecord;
  /** Deliveries that are in flight or wait for a retry, by id. */
  open: ReadonlyMap<DeliveryId, OpenDelivery>;
  /** Events that have a number and wait behind an open delivery, lowest number first. */
  queue: readonly QueuedEvent[];
  /** More of both, which have nothing due just now. */
  dormant?: Dormant;
}

export interface Input {
  /** The requests that this process has started and not yet recorded, with any outcomes. */
  inFlight: ReadonlyMap<Send, Outcome | null>;
  /** The log from the lane's cursor on. Null for a webhook that is not active. */
  unread: Unread | null;
  /** What is true now of the events that are to be reviewed or redelivered, by position. */
  facts: ReadonlyMap<number, EventFacts>;
  /** What the store has for the first of the waiting `redeliveries`. Null when it was not read. */
  toRedeliver: { id: DeliveryId; delivery: Delivery | null } | null;
  /** The next page for the first of the waiting `failedRedeliveries`. Null when it was not read. */
  failed: Delivery[] | null;
  /** The key of a halt whose `webhook.endpoint_disabled` event has now been written to the log. */
  announced: string | null;
  /** What this lane may take of the requests and bytes that all lanes share. */
  allowance: Allowance;
  planHasWebhooks: boolean;
  stopping: boolean;
}

/** The start of the cursor's `nextSpan`. */
export interface Unread {
  /** The position that `events` follow. Any between the cursor and this have expired for good. */
  after: number;
  events: readonly EventFacts[];
  /** Whether the span goes on after these. */
  hasMore: boolean;
}

export interface Allowance {
  requests: number;
  bytes: number;
}

/** The time, chance and identity of the process, passed in so that a decision can be repeated. */
export interface World {
  now: number;
  /** The time for what cannot be undone. After a jump of the clock it is earlier than `now`. */
  steadyNow: number;
  random: Random;
  newId: NewId;
  /** This process's name in a lease. */
  holder: string;
  /** Whether no other process shares the store, so that a lease at rest holds nobody up. */
  alone: boolean;
}

/** One request to make. */
export interface Send {
  /** The lane's mode, or the owner's command that it follows. */
  kind: Mode | "redelivery" | "reopened";
  delivery: Delivery;
  /** The events to send. They are all of the delivery's, unless a redelivery leaves some out. */
  members: Member[];
  /** Hashes of its events' objects, whose later events wait for this request. */
  objects: number[];
  bytes: number;
  /** The webhook's revision when the request began. */
  revision: number;
  /** How many requests were allowed at once when it began. */
  window: number;
  /** Whether its delivery has failed before, and is on its own retry schedule. */
  isRetry: boolean;
  /** Whether the owner asked for its events again, which keeps it out of the latency metric. */
  isRepeat: boolean;
  /** The revision that asked for it, if it is a single redelivery. */
  askedAt?: number;
}

export interface Answered {
  kind: "answered";
  answer: Answer;
  attempt: Attempt;
}

export type Outcome =
  | Answered
  /** It could no longer go as decided, or a stop cut it off. The delivery is looked at afresh. */
  | { kind: "unsent" }
  /** This process could not make the request, which is not the receiver's fault. */
  | { kind: "own_trouble" };

export interface Decision {
  state: LaneState;
  /** To be committed with the lane's record, before any of `sends` starts. */
  writes: Writes;
  sends: Send[];
  /** The requests whose outcomes are in `writes`. */
  settled: Send[];
  /** When to decide again if nothing else happens. */
  wakeAt: number | null;
}

/** The rows that a decision writes beside the lane's record. */
export interface Writes {
  /** By the delivery's id. */
  deliveries: Map<DeliveryId, DeliveryChange>;
  runs: Run[];
  queued: QueuedEvent[];
  /** The sequence numbers of events that have left the queue. */
  dequeued: number[];
}
