import type { Received } from "../support/receiver.ts";
import { eventsOf } from "./batch_scene.ts";
import { startScene } from "./scene.ts";

export const objectOf = (request: Received) => (request.body.events?.[0] ?? request.body).object.id;
export const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);
export const sorted = (numbers: number[]) => numbers.toSorted((a, b) => a - b);

/** A scene whose events are about objects that the test names. */
export async function startParallelScene(
  webhook: object,
  respond?: (request: Received) => number | Response | Promise<number>,
) {
  const scene = await startScene(respond, { webhook });
  const { api, app, path, receiver } = scene;
  return {
    ...scene,
    /** Stores an event about each object, in this order. */
    async about(objects: (string | number)[]) {
      for (let start = 0; start < objects.length; start += 100) {
        const events = objects.slice(start, start + 100).map((id) => ({
          type: "card.created",
          object: { type: "card", id },
          data: { card: { id } },
        }));
        await api.ok("POST", "/v1/events/batch", { events });
      }
    },
    /** Every number that was sent, in the order of arrival. */
    numbers: () => receiver.requests.flatMap(eventsOf).map(({ sequence }) => sequence),
    async withStatus(status: string) {
      const { data } = await api.ok("GET", `${path}/deliveries?limit=1000&status=${status}`);
      return data.map(({ sequence }: { sequence: number }) => sequence).sort((
        a: number,
        b: number,
      ) => a - b);
    },
    /** Lets time pass to the webhook's next attempt. */
    async nextAttempt() {
      await app.settle();
      await app.advance(Date.parse((await scene.view()).next_attempt_at!) - app.clock.now());
    },
  };
}
