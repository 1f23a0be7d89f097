import assert from "node:assert/strict";
import type { Steps } from "../../src/access/idempotency/steps.ts";
import { Interventions } from "../../src/webhooks/interventions/interventions.ts";
import { Replays } from "../../src/webhooks/interventions/replays.ts";
import { Webhooks } from "../../src/webhooks/managing/webhooks.ts";
import { OWNER } from "../events/helpers.ts";
import { bareParts } from "./bare_parts.ts";
import { startScene } from "./scene.ts";

/** Gives each step's result back as another release kept it, with a lane of another shape. */
const steps: Steps = {
  about: null,
  async take(_transaction, _step, work) {
    const result = await work() as { saved?: object } | undefined;
    return { ...result, lane: {}, saved: { ...result?.saved, lane: {} } } as never;
  },
};

Deno.test("a request that was cut off before an upgrade is answered after it", async () => {
  await using scene = await startScene(() => 400, { webhook: { skip_after: 1 } });
  await scene.publish(2);
  await scene.app.settle();
  const { id } = await scene.api.ok("PATCH", scene.path, { status: "paused" });
  const parts = await bareParts(scene.app);
  const actor = { ...OWNER, steps };

  const again = await new Interventions(parts).redeliverFailed(actor, id, {});
  assert.equal(again.events_waiting, 2);
  const replay = await new Replays(parts).start(actor, id, { since: 0 });
  assert.equal(replay.events_waiting, 4);
  const input = { url: "https://hooks.test/", events: ["*"] };
  const created = await new Webhooks(parts).create(actor, input);
  assert.partialDeepStrictEqual(created, { ...input, events_waiting: 0 });
});
