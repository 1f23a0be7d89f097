import { validate } from "../../platform/http/validation.ts";
import { replayInput, rotationInput, testInput } from "../../webhooks/schemas.ts";
import type { Flash } from "../exchange.ts";
import { instantIn, numberIn } from "../posted.ts";
import type { Screen, Visit } from "../visit.tsx";
import { explain, numbersOf, outcomeOf, succeeded } from "./wording.ts";

function action(
  name: string,
  act: (visit: Visit, id: string) => Promise<Flash | string>,
  destination?: string,
): Screen {
  return {
    path: `/webhooks/:id/${name}`,
    scopes: ["webhooks:manage"],
    post: (visit) =>
      visit.act(
        destination ?? `/webhooks/${visit.param("id")}`,
        () => act(visit, visit.param("id")),
      ),
  };
}

export const webhookActionScreens: Screen[] = [
  action("test", async (visit, id) => {
    const { type } = validate(testInput, { type: (await visit.posted()).optional("type") });
    const attempt = (await visit.services.deliveries.test(visit.actor, id, type)).attempts[0]!;
    return succeeded(attempt)
      ? `The test was delivered: ${outcomeOf(attempt)}.`
      : { tone: "bad", text: `The test failed: ${explain(attempt)}` };
  }),
  action("pause", async ({ services, actor }, id) => {
    await services.webhooks.update(actor, id, { status: "paused" });
    return "Paused. Events wait until you resume.";
  }),
  action("disable", async ({ services, actor }, id) => {
    await services.webhooks.update(actor, id, { status: "disabled" });
    return "Disabled. It keeps its place in case you resume.";
  }),
  action("resume", async ({ services, actor }, id) => {
    await services.webhooks.resume(actor, id);
    return "Resumed. Waiting events go out now, in order.";
  }),
  action("replay", async (visit, id) => {
    const posted = await visit.posted();
    const since = instantIn((name) => posted.optional(name), "since");
    if (since === undefined) return { tone: "bad", text: "Choose the time to replay from." };
    const { replay, status } = await visit.services.deliveries.replay(
      visit.actor,
      id,
      validate(replayInput, { since }),
    );
    if (replay === null) {
      return "There is nothing to replay: the webhook has passed no event since that time.";
    }
    return status === "active"
      ? "The replay has begun."
      : "The replay begins when you resume the webhook.";
  }),
  action("rotate-secret", async (visit, id) => {
    const { overlap_hours } = validate(rotationInput, {
      overlap_hours: numberIn((await visit.posted()).text("overlap_hours")),
    });
    const { secret } = await visit.services.webhooks.rotateSecret(visit.actor, id, overlap_hours);
    return {
      tone: "good",
      text: "Copy the new secret now: it is not shown again.",
      secret: { label: "Signing secret", value: secret },
    };
  }),
  action("delete", async ({ services, actor }, id) => {
    await services.webhooks.delete(actor, id);
    return "The webhook is deleted.";
  }, "/settings/connections"),
  action("deliveries/:delivery/redeliver", async (visit, id) => {
    await visit.services.deliveries.redeliver(visit.actor, id, visit.param("delivery"));
    return "It is being sent again.";
  }),
  action("deliveries/:delivery/skip", async (visit, id) => {
    const skipped = await visit.services.deliveries.skip(
      visit.actor,
      id,
      visit.param("delivery"),
    );
    return `${skipped.batch ? "The batch" : "Event"} ${numbersOf(skipped)} was skipped.`;
  }),
];
