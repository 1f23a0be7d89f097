import { type ApiError, invalidField } from "../../platform/errors.ts";
import type { Html } from "../../platform/http/html.ts";
import { validate } from "../../platform/http/validation.ts";
import type { WebhookId } from "../../platform/ids.ts";
import type { WebhookView } from "../../webhooks/managing/schemas.ts";
import { type ReplayInput, replayInput } from "../../webhooks/interventions/schemas.ts";
import { NOTHING_TO_REPLAY } from "../../webhooks/interventions/replays.ts";
import { orShowAgain } from "../exchange.ts";
import { instantIn } from "../posted.ts";
import { count, Heading, Notice, Time } from "../ui/blocks.tsx";
import { Action, Button, Form, Input } from "../ui/controls.tsx";
import type { ScreenContext, SharedScreen } from "../screen.tsx";
import { nameOf, replayMessage } from "./standing.tsx";

export const REPLAY_LEAD =
  "Sends its events again, in order. A receiver that deduplicates ignores what it has.";

/** The period is in the address both times, so what is sent is the period that was counted. */
export const replayScreens: SharedScreen[] = [{
  path: "/webhooks/:id/replay",
  scopes: ["webhooks:manage"],
  get: showCount,
  post: (ctx) =>
    ctx.act(`/webhooks/${ctx.param("id")}`, async () => {
      const { services: { webhooks, replays }, actor } = ctx;
      const { id } = await webhooks.get(actor, ctx.param("id"));
      const replaying = await replays.start(actor, id, periodIn(ctx));
      return replayMessage(replaying, replaying.replay_events);
    }),
}];

function periodIn(ctx: ScreenContext): ReplayInput {
  const [since, until] = ["since", "until"].map((name) =>
    instantIn((name) => ctx.query(name), name)
  );
  if (!since) throw invalidField("since", "required", "Choose the time to replay from.");
  if (until && until < since) {
    throw invalidField("until", "too_small", "Choose a time after the start.");
  }
  return validate(replayInput, { since, until });
}

async function showCount(ctx: ScreenContext): Promise<Response> {
  const { services: { webhooks, replays }, actor } = ctx;
  const webhook = await webhooks.get(actor, ctx.param("id"));
  const show = (counted: Html | null, refusal?: ApiError): Promise<Response> =>
    ctx.page(
      { title: "Replay", section: "Connections", refusal },
      (
        <>
          <Heading
            title="Replay"
            lead={REPLAY_LEAD}
            back={[nameOf(webhook), ctx.link(`/webhooks/${webhook.id}`)]}
          />
          <div class="card">
            <ReplayForm ctx={ctx} id={webhook.id} refusal={refusal} />
          </div>
          {counted}
        </>
      ),
    );
  return await orShowAgain(async () => {
    const period = periodIn(ctx);
    const { events } = await replays.count(actor, webhook.id, period);
    return show(<Counted ctx={ctx} webhook={webhook} period={period} events={events} />);
  }, (refusal) => show(null, refusal));
}

export function ReplayForm(
  { ctx, id, refusal }: { ctx: ScreenContext; id: WebhookId; refusal?: ApiError },
): Html {
  const action = ctx.link(`/webhooks/${id}/replay`);
  return (
    <Form id="replay" method="get" action={action} refusal={refusal} class="filters">
      <Input name="since" label="Replay from" type="datetime-local" value={ctx.query("since")} />
      <Input
        name="until"
        label="Until (optional)"
        type="datetime-local"
        value={ctx.query("until")}
      />
      <Button>Count events</Button>
    </Form>
  );
}

function Counted({ ctx, webhook, period, events }: {
  ctx: ScreenContext;
  webhook: WebhookView;
  period: ReplayInput;
  events: number;
}): Html {
  if (events === 0) return <Notice tone="plain" title={NOTHING_TO_REPLAY} />;
  const [since, until] = [period.since, period.until].map((time) =>
    time === undefined ? undefined : new Date(time).toISOString()
  );
  const start = (
    <Action action={ctx.link(`/webhooks/${webhook.id}/replay`, { since, until })} look="primary">
      Replay {count(events, "event")}
    </Action>
  );
  return (
    <Notice tone="plain" title={`This would send ${count(events, "event")}`} actions={start}>
      Stored from <Time at={since!} /> until{" "}
      {until ? <Time at={until} /> : "now"}. New events wait behind them.
      {webhook.status !== "active" &&
        ` The webhook is ${webhook.status}, so nothing goes out until you resume it.`}
    </Notice>
  );
}
