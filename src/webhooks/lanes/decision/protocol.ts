// What goes into a lane's decision, and what comes out of it.
import type { Random } from "../../../platform/clock.ts";
import type { DeliveryId, NewId } from "../../../platform/ids.ts";
import type { Answer } from "../../../platform/outbound/client.ts";
import type { Attempt, Delivery, Member } from "../../history/delivery.ts";
import type { DeliveryChange } from "../../history/delivery_store.ts";
import type { Run } from "../../history/runs.ts";
import type { Verdict } from "../../retry_policy.ts";
import type { Mode } from "../state/backoff.ts";
import type { EventFacts, NumberedEvent } from "../state/event.ts";
import type { LaneState } from "../state/lane_state.ts";

export interface Input {
  /**
   * The requests that this process has started and not yet recorded. Ended ones have an outcome.
   */
  unrecorded: ReadonlyMap<Send, Outcome | null>;
  /** The log from the lane's cursor on. Null for a webhook that is not active. */
  unread: Unread | null;
  /** What is true now of the events that are to be rechecked or redelivered, by position. */
  facts: ReadonlyMap<number, EventFacts>;
  /** The ended delivery that the next single redelivery names. Null if it was not read. */
  toRedeliver: { id: DeliveryId; delivery: Delivery | null } | null;
  /** The next page of failed deliveries for a bulk redelivery. Null if it was not read. */
  failed: Delivery[] | null;
  /** The key of a halt whose `webhook.endpoint_disabled` event has now been written to the log. */
  announced: string | null;
  /** What this lane may take of the requests and bytes that all lanes share. */
  quota: Quota;
  /** False if the organisation's plan does not include webhooks. Nothing is sent then. */
  planHasWebhooks: boolean;
  /** The lane is to record its outcomes and start nothing new. */
  stopping: boolean;
}

/** The first events of the cursor's `nextSpan`. */
export interface Unread {
  /** The position that `events` follow. Any events between the cursor and this have expired. */
  after: number;
  events: readonly EventFacts[];
  /** Whether the span goes on after these. */
  hasMore: boolean;
}

export interface Quota {
  requests: number;
  bytes: number;
}

/** The time, chance and identity of the process, passed in so that a decision can be repeated. */
export interface World {
  now: number;
  /** The same as `now`, except for an hour after the clock has jumped ahead. See `expiry.ts`. */
  steadyNow: number;
  random: Random;
  newId: NewId;
  /** This process's name in a lease. */
  holder: string;
  /** Whether no other process shares the store. */
  alone: boolean;
}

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
  deliveries: Map<DeliveryId, DeliveryChange>;
  runs: Run[];
  queued: NumberedEvent[];
  /** The sequence numbers of events that have left the queue. */
  dequeued: number[];
}

/** One request to make. It comes back in `Input.unrecorded`, with its outcome. */
export interface Send {
  /** For a regular delivery, this is the lane's mode when the request began. */
  kind: Mode | "single_redelivery" | "bulk_redelivery";
  delivery: Delivery;
  /** The events to send. They are all of the delivery's, unless a redelivery leaves some out. */
  members: Member[];
  /** The hashes of its events' objects, whose later events wait for this request. */
  objects: number[];
  bytes: number;
  /** The webhook's revision and the lane's window when the request began. */
  revision: number;
  window: number;
  /** Whether it counts towards the half of the window that retries may use. */
  usesRetrySlot: boolean;
  /** Whether the owner asked for its events again, which keeps it out of the latency metric. */
  isRepeat: boolean;
  /** The revision of the command, if this is a single redelivery. */
  commandRevision?: number;
}

/** The request was made. Its `answer` may also be a failure, such as a timeout. */
export interface Attempted {
  kind: "attempted";
  answer: Answer;
  attempt: Attempt;
}

/** An attempt with what it means to the webhook as that is now. */
export interface Judged extends Omit<Attempted, "kind"> {
  verdict: Verdict;
}

export type Outcome =
  | Attempted
  /**
   * The request could no longer go as decided, or a shutdown cut it off. It counts as no attempt.
   */
  | { kind: "aborted" }
  /** This process could not make the request, which is not the receiver's fault. */
  | { kind: "own_trouble" };
