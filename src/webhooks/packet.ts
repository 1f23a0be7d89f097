import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { type Envelope, eventId, renderEvent, renderList } from "../events/event.ts";
import { MIB } from "../platform/bytes.ts";
import type { Member } from "./delivery.ts";
import type { Webhook } from "./webhook.ts";

export const MAX_BATCH_SIZE = 500;
const MAX_BATCH_BYTES = MIB - '{"events":[]}'.length;

/** What one request carries. */
export interface Message {
  /** The `webhook-id`. */
  id: string;
  body: Uint8Array<ArrayBuffer>;
}

/** The same for the same members, so it lasts over retries and restarts and changes when one is lost. */
export function batchId(deliveryId: string, members: Member[]): string {
  return `batch_${
    createHash("sha256").update(`${deliveryId} ${members}`).digest("hex").slice(0, 32)
  }`;
}

/** Gathers the events of one request: a single one, or a batch within its limits. */
export class Packet<Event extends Envelope & { position: number }> {
  readonly members: Member[] = [];
  first: Event | undefined;
  readonly #rendered: string[] = [];
  #bytes = 0;

  constructor(private readonly webhook: Pick<Webhook, "payload" | "batchSize">) {}

  get isBatch(): boolean {
    return this.webhook.batchSize > 1;
  }

  get isFull(): boolean {
    return this.members.length >= this.webhook.batchSize;
  }

  /** False when there is no room. Sequence 0 marks a test. */
  add(event: Event, data: string, sequence: number): boolean {
    const { payload } = this.webhook;
    const json = renderEvent(event, payload === "full" ? data : null, {
      sequence,
      payload,
      test: sequence === 0,
    });
    const size = Buffer.byteLength(json);
    if (this.isFull || this.#bytes + size > MAX_BATCH_BYTES) return false;
    this.first ??= event;
    this.members.push([event.position, sequence]);
    this.#rendered.push(json);
    this.#bytes += size + ",".length;
    return true;
  }

  message(deliveryId: string): Message {
    if (!this.isBatch) return { id: eventId(this.first!), body: Buffer.from(this.#rendered[0]!) };
    return {
      id: batchId(deliveryId, this.members),
      body: Buffer.from(renderList("events", this.#rendered)),
    };
  }
}
