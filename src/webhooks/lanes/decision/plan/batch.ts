import { runBlockOf } from "../../../history/runs.ts";
import { MAX_BODY_BYTES } from "../../../sending/message.ts";
import type { Webhook } from "../../../webhook.ts";
import type { EventFacts, NumberedEvent } from "../../state/event.ts";

/** Each block of the log that a batch's events lie in costs two index rows in its commit. */
const MAX_BLOCKS = 20;

/** Gathers the events of one request: a single one, or as many as the webhook's limits allow. */
export class Batch<Event extends EventFacts = NumberedEvent> {
  readonly events: Event[] = [];
  bytes = 0;
  #blocks = 0;

  constructor(private readonly webhook: Pick<Webhook, "batchSize">) {}

  get isFull(): boolean {
    return this.events.length >= this.webhook.batchSize;
  }

  /** False when there is no room. */
  add(event: Event): boolean {
    const last = this.events.at(-1);
    const blocks = this.#blocks +
      Number(!last || runBlockOf(last.position) !== runBlockOf(event.position));
    if (this.isFull || this.bytes + event.bytes > MAX_BODY_BYTES || blocks > MAX_BLOCKS) {
      return false;
    }
    this.events.push(event);
    this.bytes += event.bytes;
    this.#blocks = blocks;
    return true;
  }
}
