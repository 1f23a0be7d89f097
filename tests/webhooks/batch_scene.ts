import type { Received } from "../support/receiver.ts";
import { startScene } from "./scene.ts";

/** A request's events, whether it is a batch or a single one. */
export function eventsOf({ body }: Received): { id: string; sequence: number; test: boolean }[] {
  return body.events ?? [body];
}

export const numbersOf = (request: Received) => eventsOf(request).map(({ sequence }) => sequence);
export const idOf = ({ headers }: Received) => headers.get("webhook-id");

/** A scene whose receiver answers with `status` until `answer` says otherwise. */
export async function startBatchScene(webhook: object, status = 200) {
  const scene = await startScene(() => status, { webhook });
  const { api, app, path, receiver } = scene;
  return {
    ...scene,
    answer: (next: number) => void (status = next),
    sent: () => receiver.requests.map(numbersOf),
    /** Each delivery as its sequence numbers and status, newest first. */
    rows: async () =>
      (await scene.deliveries()).map((row) =>
        `${row.batch?.sequences ?? row.sequence} ${row.status}`
      ),
    /** Stores, in one commit, a card event of each kind, such as `created`. */
    async store(kinds: string[], text = "") {
      const events = kinds.map((kind) => ({
        type: `card.${kind}`,
        object: { type: "card", id: "c1" },
        data: { card: { id: "c1" }, text },
      }));
      const { data } = await api.ok("POST", "/v1/events/batch", { events });
      await app.settle();
      return data.map(({ id }: { id: string }) => id) as string[];
    },
    async change(change: object) {
      await api.ok("PATCH", path, change);
      await app.settle();
    },
    async ask(action: string, body?: object) {
      const answer = await api.ok("POST", `${path}/${action}`, body);
      await app.settle();
      return answer;
    },
  };
}

export const created = (count: number) => Array<string>(count).fill("created");
