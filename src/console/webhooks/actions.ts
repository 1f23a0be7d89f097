import { validate } from "../../platform/http/validation.ts";
import type { WebhookId } from "../../platform/ids.ts";
import { redeliveryAfter } from "../../webhooks/tracing/deliveries.ts";
import { rotationInput } from "../../webhooks/managing/schemas.ts";
import { testInput } from "../../webhooks/interventions/schemas.ts";
import type { Flash } from "../exchange.ts";
import { count } from "../ui/blocks.tsx";
import type { ScreenContext, SharedScreen } from "../screen.tsx";
import { attemptMessage, givenUpOf, resumedMessage } from "./standing.tsx";
import { knowsKbSignature, subjectOf } from "./wording.ts";

const scopes: SharedScreen["scopes"] = ["webhooks:manage"];

/** The page whose button was pressed: the delivery's, or the same tab and page of the webhook's. */
function originOf(ctx: ScreenContext): string {
  const path = `/webhooks/${ctx.param("id")}`;
  if (ctx.query("from") === "delivery") return `${path}/deliveries/${ctx.param("delivery")}`;
  const kept = ["status", "after"].filter((name) => ctx.query(name))
    .map((name) => [name, ctx.query(name)!]);
  return kept.length > 0 ? `${path}?${new URLSearchParams(kept)}` : path;
}

function action(
  name: string,
  act: (ctx: ScreenContext, id: WebhookId) => Promise<Flash | string>,
  destinationOf = originOf,
): SharedScreen {
  return {
    path: `/webhooks/:id/${name}`,
    scopes,
    post: (ctx) => ctx.act(destinationOf(ctx), () => act(ctx, ctx.param("id"))),
  };
}

/** Tells how an action went, once it has. `look` answers null until then. */
function outcome(
  name: string,
  look: (ctx: ScreenContext, id: WebhookId) => Promise<Flash | null>,
): SharedScreen {
  return {
    path: `/webhooks/:id/${name}`,
    scopes,
    get: async (ctx) => ctx.outcome(originOf(ctx), await look(ctx, ctx.param("id"))),
  };
}

export const webhookActionScreens: SharedScreen[] = [
  action("test", async (ctx, id) => {
    const { type } = validate(testInput, { type: (await ctx.posted()).optional("type") });
    const { attempts } = await ctx.services.interventions.test(ctx.actor, id, type);
    return attemptMessage(ctx, "The test", attempts[0]!);
  }),
  action("pause", async ({ services, actor }, id) => {
    await services.webhooks.update(actor, id, { status: "paused" });
    return "Paused. Events wait until you resume.";
  }),
  action("disable", async ({ services, actor }, id) => {
    await services.webhooks.update(actor, id, { status: "disabled" });
    return "Disabled. It keeps its place in case you resume.";
  }),
  action(
    "resume",
    async ({ services, actor }, id) => resumedMessage(await services.webhooks.resume(actor, id)),
  ),
  action("cancel-replay", async ({ services: { webhooks, replays }, actor }, id) => {
    if ((await webhooks.get(actor, id)).replay === null) return "The replay had already ended.";
    await replays.cancel(actor, id);
    return "The replay is cancelled. An event that was already being tried goes on.";
  }),
  action("rotate-secret", async (ctx, id) => {
    const posted = await ctx.posted();
    const { overlap_hours, secret: given } = validate(rotationInput, {
      overlap_hours: posted.number("overlap_hours"),
      secret: posted.optional("secret"),
    });
    const { secret } = await ctx.services.webhooks.rotateSecret(
      ctx.actor,
      id,
      overlap_hours,
      given,
    );
    const exception = knowsKbSignature(ctx) ? ", but X-KB-Signature uses only the new one" : "";
    const overlap = overlap_hours === 0
      ? "The old secret signs nothing more."
      : `The old secret also signs for ${count(overlap_hours, "hour")}${exception}.`;
    if (given) return `It now signs with the secret that you gave. ${overlap}`;
    return {
      tone: "good",
      text: `Copy the new secret now: it is not shown again. ${overlap}`,
      secret: { label: "Signing secret", value: secret },
    };
  }),
  action("delete", async ({ services, actor }, id) => {
    await services.webhooks.delete(actor, id);
    return "The webhook is deleted.";
  }, (ctx) => ctx.webhookList.path),

  action("redeliver-failed", async (ctx, id) => {
    const { redelivering } = await ctx.services.interventions.redeliverFailed(ctx.actor, id, {});
    if (redelivering.events === 0) return "No given-up event is left to send again.";
    return {
      tone: "good",
      text: `Sending ${count(redelivering.events, "event")} again.`,
      outcomeAt: ctx.link(`/webhooks/${id}/redeliver-failed`),
    };
  }),
  outcome("redeliver-failed", async ({ services: { deliveries }, actor }, id) => {
    if (await deliveries.isRedeliveringFailed(actor, id)) return null;
    const left = await deliveries.countGivenUp(actor, id);
    return left.count === 0
      ? { tone: "good", text: "Sent again. No given-up event is left." }
      : { tone: "bad", text: `Sent again, but not all arrived. ${givenUpOf(left)}.` };
  }),

  action("deliveries/:delivery/redeliver", async (ctx, id) => {
    const seen = ctx.query("seen");
    const delivery = await ctx.services.interventions.redeliver(
      ctx.actor,
      id,
      ctx.param("delivery"),
      seen === undefined ? undefined : Number(seen),
    );
    return {
      tone: "good",
      text: `${subjectOf(delivery)} is being sent again.`,
      outcomeAt: ctx.link(`/webhooks/${id}/deliveries/${delivery.id}/redeliver`, {
        seen: seen ?? String(delivery.attempt_count),
        from: ctx.query("from"),
      }),
    };
  }),
  outcome("deliveries/:delivery/redeliver", async (ctx, id) => {
    const { delivery, awaitsRedelivery } = await ctx.services.deliveries.progress(
      ctx.actor,
      id,
      ctx.param("delivery"),
    );
    const attempt = redeliveryAfter(delivery, Number(ctx.query("seen") ?? 0));
    if (attempt) return attemptMessage(ctx, subjectOf(delivery), attempt);
    if (awaitsRedelivery) return null;
    const why = "it has expired, or the webhook no longer includes it";
    return { tone: "bad", text: `${subjectOf(delivery)} was not sent again: ${why}.` };
  }),

  action("deliveries/:delivery/skip", async (ctx, id) => {
    const skipped = await ctx.services.interventions.skip(ctx.actor, id, ctx.param("delivery"));
    return `${subjectOf(skipped)} was skipped.`;
  }),
];
