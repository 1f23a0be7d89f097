import { setTimeout as sleep } from "node:timers/promises";
import { matches, type Webhook } from "./checker/history.ts";
import { type FaultyServer, startFaultyReceiver } from "./faulty_servers.ts";
import { type ApiEvent, seen } from "./publishers.ts";
import { jsonOf, type Stage } from "./stage.ts";

const NUDGE_EVERY_MS = 50;
/** By now the service has given up on a hang, and scheduled a retry. */
const HANG_OVER_MS = 9_000;

const PLANS = [
  { name: "batched", masks: ["*"], batchSize: 50, faultRate: 0.04 },
  { name: "cards", masks: ["card.*"], batchSize: 1, faultRate: 0.01 },
  { name: "mixed", masks: ["card.updated", "comment.*"], batchSize: 1, faultRate: 0.02 },
  { name: "folders", masks: ["folder.updated"], batchSize: 1, faultRate: 0.04 },
];

type Delivered = ApiEvent & { sequence: number };

/** A webhook, its receiver, and an owner who resumes it rather than wait out the retry schedule. */
export class Subscriber {
  #owed = 0;
  #publishesCounted = 0;
  readonly #keys = new Set<string>();

  private constructor(
    private readonly stage: Stage,
    private readonly id: string,
    readonly webhook: Webhook,
    readonly receiver: FaultyServer,
  ) {}

  static startAll(stage: Stage, stack: DisposableStack): Promise<Subscriber[]> {
    return Promise.all(PLANS.map(async ({ name, masks, batchSize, faultRate }) => {
      const webhook: Webhook = { name, masks, requests: [] };
      stage.history.webhooks.push(webhook);
      const receiver = await startFaultyReceiver(stage, name, faultRate, (text, arrival) => {
        const body = JSON.parse(text);
        const delivered: Delivered[] = batchSize > 1 ? body.events : [body];
        const events = delivered.map((event) => ({ ...seen(event), sequence: event.sequence }));
        webhook.requests.push({ ...arrival, events });
      });
      stack.use(receiver);
      const settings = { url: receiver.url, events: masks, batch_size: batchSize };
      const answer = await stage.insist("/v1/webhooks", stage.asOwner("POST", settings), [201]);
      return new Subscriber(stage, jsonOf<{ id: string }>(answer).id, webhook, receiver);
    }));
  }

  /** Only steers the run. The checker works out for itself what was owed. */
  get isBehind(): boolean {
    const { publishes } = this.stage.history;
    for (const { key, events } of publishes.slice(this.#publishesCounted)) {
      if (this.#keys.has(key)) continue;
      this.#keys.add(key);
      this.#owed += events.filter(({ type }) => matches(this.webhook.masks, type)).length;
    }
    this.#publishesCounted = publishes.length;
    const accepted = this.webhook.requests.findLast(({ reply }) => reply === "accept");
    return (accepted?.events.at(-1)?.sequence ?? 0) < this.#owed;
  }

  /** Whether this process has yet to send what it should send unprompted. */
  get isExpected(): boolean {
    const last = this.webhook.requests.at(-1);
    return last?.life !== this.stage.life && !this.#hasFailed && this.isBehind;
  }

  /** Never touches a webhook that has not failed: that would hide one that does not resume. */
  async keepNudging(): Promise<void> {
    const { stage } = this;
    while (!stage.over) {
      if (this.#hasFailed) {
        await stage.tryOnce(`/v1/webhooks/${this.id}/resume`, stage.asOwner("POST"));
      }
      await sleep(NUDGE_EVERY_MS);
    }
  }

  get #hasFailed(): boolean {
    const last = this.webhook.requests.at(-1);
    if (last?.reply !== "hang") return last !== undefined && last.reply !== "accept";
    const { killed, endedAt } = this.stage.history.lives[last.life]!;
    return killed ? endedAt - last.at > HANG_OVER_MS : !this.stage.faulty ||
      performance.now() - last.at > HANG_OVER_MS;
  }
}
