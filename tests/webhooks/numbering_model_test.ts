import assert from "node:assert/strict";
import * as fc from "fast-check";
import { DAY } from "../../src/platform/clock.ts";
import { eventsOf, idOf, numbersOf, startBatchScene } from "./batch_scene.ts";

const step = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.record({
      store: fc.array(fc.constantFrom("created", "deleted"), { minLength: 1, maxLength: 6 }),
    }),
  },
  { weight: 2, arbitrary: fc.record({ accept: fc.nat(2) }) },
  {
    weight: 4,
    arbitrary: fc.record({
      change: fc.constantFrom<object>(
        ...[1, 2, 3, 8].map((batch_size) => ({ batch_size })),
        { events: ["card.created"] },
        { events: ["card.*"] },
        { status: "paused" },
        { status: "active" },
      ),
    }),
  },
  { weight: 3, arbitrary: fc.constantFrom("restart", "skip", "retry", "replay") },
);

Deno.test("whatever happens, numbers go out in order, for one event each, and gaps are listed", async () => {
  const steps = fc.array(step, { minLength: 12, maxLength: 24 });
  await fc.assert(
    fc.asyncProperty(steps, async (steps) => {
      await using scene = await startBatchScene({ batch_size: 4, events: ["card.*"] });
      const { app, receiver } = scene;
      const accepted: number[] = [];
      const alwaysWanted: string[] = [];
      let toAccept = 0;
      receiver.respond = (request) => {
        if (toAccept === 0) return 500;
        toAccept--;
        accepted.push(...numbersOf(request));
        return 200;
      };
      for (const step of steps) {
        if (step === "restart") await app.restart().then(() => app.settle());
        else if (step === "replay") await scene.ask("replay", { since: "2020-01-01T00:00:00Z" });
        else if (typeof step === "string") {
          const { blocking_delivery_id: id } = await scene.view();
          const action = step === "skip" ? "skip" : "redeliver";
          if (id) await scene.api.post(`${scene.path}/deliveries/${id}/${action}`);
          await app.settle();
        } else if ("change" in step) await scene.change(step.change);
        else if ("store" in step) {
          const ids = await scene.store(step.store);
          alwaysWanted.push(...ids.filter((_, index) => step.store[index] === "created"));
        } else {
          toAccept = step.accept;
          await app.advance(DAY);
        }
      }
      toAccept = Infinity;
      await scene.ask("resume");

      const eventByNumber = new Map<number, string>();
      const bodyById = new Map<string | null, string>();
      let front = 0;
      for (const request of receiver.requests) {
        const events = eventsOf(request);
        assert.ok(events[0]!.sequence >= front, "an earlier number went out after a later one");
        front = events[0]!.sequence;
        assert.equal(new Set(events.map(({ id }) => id)).size, events.length);
        for (const { id, sequence } of events) {
          assert.equal(eventByNumber.get(sequence) ?? id, id, "a number was reused");
          eventByNumber.set(sequence, id);
        }
        if (!request.body.events) continue;
        assert.equal(bodyById.get(idOf(request)) ?? request.text, request.text);
        bodyById.set(idOf(request), request.text);
      }

      const ascending = (numbers: number[]) => numbers.toSorted((a, b) => a - b);
      const { data } = await scene.api.ok("GET", `${scene.path}/deliveries?limit=1000`);
      const rows: Awaited<ReturnType<typeof scene.deliveries>> = data;
      const listed = (...statuses: string[]) =>
        ascending(
          rows.filter(({ status }) => statuses.includes(status))
            .flatMap(({ batch, sequence }) => batch?.sequences ?? [sequence]),
        );
      assert.deepEqual(accepted, listed("delivered"));
      const all = listed("delivered", "skipped", "withheld");
      assert.deepEqual(all, all.map((_, index) => index + 1));
      const ended = listed("delivered", "skipped").map((number) => eventByNumber.get(number));
      assert.deepEqual(
        [...new Set(ended)].filter((id) => alwaysWanted.includes(id!)),
        alwaysWanted,
      );
      assert.partialDeepStrictEqual(await scene.view(), { events_behind: 0, replay: null });
    }),
    { seed: 20_260_611, numRuns: 15, endOnFailure: true },
  );
});
