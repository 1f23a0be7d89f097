// Turns events into the id and body of one request.
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { type Envelope, eventId, renderEvent, renderList } from "../../events/event.ts";
import { MIB } from "../../platform/bytes.ts";
import type { DeliveryId } from "../../platform/ids.ts";
import type { Member } from "../history/delivery.ts";
import type { Webhook } from "../webhook.ts";

export const MAX_BATCH_SIZE = 500;
export const MAX_BODY_BYTES = MIB - '{"events":[]}'.length;

/** What one request carries. */
export interface Message {
  /** The `webhook-id`. */
  id: string;
  body: Uint8Array<ArrayBuffer>;
  /** A raw test, whose body cannot say that it is one. */
  isRawTest: boolean;
}

/** An event with all that a message says of it. Sequence 0 marks a test. */
export interface Item {
  event: Envelope & { position: number };
  data: string;
  sequence: number;
}

/** A batch keeps its id over retries and restarts, and gets a new one if its events change. */
export function batchId(deliveryId: DeliveryId, members: Member[]): string {
  const hash = createHash("sha256").update(`${deliveryId} ${members}`).digest("hex");
  return `batch_${hash.slice(0, 32)}`;
}

/** A single event, or a batch if the webhook takes batches. */
export function messageOf(
  { payload, batchSize }: Pick<Webhook, "payload" | "batchSize">,
  deliveryId: DeliveryId,
  items: Item[],
): Message {
  const rendered = items.map(({ event, data, sequence }) =>
    payload === "raw" ? data : renderEvent(event, payload === "full" ? data : null, {
      sequence,
      payload,
      test: sequence === 0,
    })
  );
  const { event, sequence } = items[0]!;
  const isRawTest = payload === "raw" && sequence === 0;
  if (batchSize === 1) return { id: eventId(event), body: Buffer.from(rendered[0]!), isRawTest };
  const members = items.map(({ event, sequence }): Member => [event.position, sequence]);
  const body = Buffer.from(renderList("events", rendered));
  return { id: batchId(deliveryId, members), body, isRawTest };
}
