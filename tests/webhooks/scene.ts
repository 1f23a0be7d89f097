import type { WebhookView } from "../../src/webhooks/managing/schemas.ts";
import type { DeliveryView } from "../../src/webhooks/tracing/schemas.ts";
import { cardEvent } from "../support/api.ts";
import { type AppOptions, TestApp } from "../support/app.ts";
import { eventually } from "../support/eventually.ts";
import { Receiver } from "../support/receiver.ts";

/** A running service with one webhook that points at a receiver. */
export async function startScene(
  respond?: Receiver["respond"],
  { webhook, ...options }: AppOptions & { webhook?: object } = {},
) {
  const app = await TestApp.start(options);
  const receiver = new Receiver(respond);
  const { api } = app;
  const input = { url: receiver.url, events: ["*"], ...webhook };
  const { id, secret } = await api.ok("POST", "/v1/webhooks", input);
  const path = `/v1/webhooks/${id}`;
  const view = (): Promise<WebhookView> => api.ok("GET", path);
  const deliveries = async (): Promise<DeliveryView[]> =>
    (await api.ok("GET", `${path}/deliveries`)).data;
  return {
    app,
    api,
    receiver,
    id: id as string,
    secret: secret as string,
    path,
    view,
    deliveries,
    /** Each delivery as its sequence number and status, newest first. */
    outcomes: async () => (await deliveries()).map((each) => `${each.sequence} ${each.status}`),
    sequences: () => receiver.bodies.map(({ sequence }) => sequence),
    ids: () => receiver.bodies.map(({ id }) => id),
    /** Stores `count` events, and answers with their ids. */
    async publish(count = 1) {
      const ids: string[] = [];
      while (ids.length < count) {
        const events = Array.from({ length: Math.min(100, count - ids.length) }, () => cardEvent());
        const { data } = await api.ok("POST", "/v1/events/batch", { events });
        ids.push(...data.map(({ id }: { id: string }) => id));
      }
      return ids;
    },
    /** The wait before the next attempt, once this many failures are on disk. Runs no tick. */
    async waitAfter(failures: number) {
      const { next_attempt_at } = await eventually(async () => {
        const now = await view();
        return now.consecutive_failures === failures && now;
      });
      return Date.parse(next_attempt_at ?? "") - app.clock.now();
    },
    async [Symbol.asyncDispose]() {
      await app[Symbol.asyncDispose]();
      await receiver[Symbol.asyncDispose]();
    },
  };
}

/** The webhook and id of each delivery that has a row in the store. */
export async function filedDeliveries(app: TestApp) {
  return (await app.keys("delivery")).map(([, , webhook, id]) => ({ webhook, id }));
}

/** For `respond`: holds every request until `open` gives the status to answer with. */
export function gate() {
  const { promise, resolve } = Promise.withResolvers<number>();
  return { respond: () => promise, open: resolve };
}
