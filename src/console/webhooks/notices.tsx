// What a webhook's page says above its settings: each trouble, with the buttons that mend it.
import type { Html } from "../../platform/http/html.ts";
import type { Count } from "../../webhooks/managing/counting.ts";
import type { WebhookView } from "../../webhooks/managing/schemas.ts";
import type { DeliveryView } from "../../webhooks/tracing/schemas.ts";
import { Notice, Time } from "../ui/blocks.tsx";
import { Action } from "../ui/controls.tsx";
import type { ScreenContext } from "../screen.tsx";
import { DeliveryActions, type Origin } from "./deliveries.tsx";
import { givenUpOf, replayProgress, standingOf } from "./standing.tsx";
import { explain, subjectOf } from "./wording.ts";

export interface WebhookProps {
  ctx: ScreenContext;
  webhook: WebhookView;
  origin: Origin;
}

/** A button that posts to one of the webhook's actions, and redraws the page's live part. */
export function WebhookAction(
  { ctx, webhook, origin, name, ...button }: WebhookProps & {
    name: string;
    look?: string;
    children: string;
  },
): Html {
  const action = ctx.link(`/webhooks/${webhook.id}/${name}`, origin);
  return <Action action={action} swap="live" {...button} />;
}

export function TroubleNotice(
  { blocking, ...props }: WebhookProps & { blocking: DeliveryView | null },
): Html | null {
  const { status, status_reason, failing_since, next_attempt_at, probing } = props.webhook;
  const { tone, label, note } = standingOf(props.webhook);
  const active = status === "active";
  if (tone === "good" && blocking === null) return null;
  const last = blocking?.attempts.at(-1);
  const title = !active
    ? (status_reason === "manual" ? note : `${label}. ${note}`)
    : blocking
    ? "The line is blocked"
    : probing
    ? "The receiver seems to be down"
    : "Deliveries are failing";
  const actions = (
    <>
      {!active && <WebhookAction {...props} name="resume" look="primary">Resume</WebhookAction>}
      {blocking && <DeliveryActions {...props} delivery={blocking} blocking />}
    </>
  );
  return (
    <Notice tone={tone === "good" ? "warn" : tone} title={title} actions={actions}>
      {!active && "Events wait, and go out once you resume. "}
      {blocking && last &&
        `${subjectOf(blocking)} failed, and later events wait behind it: ${
          explain(props.ctx, last)
        }`}
      {active && !blocking && failing_since && (
        <>
          Failing since <Time at={failing_since} />. {note}
        </>
      )}
      {next_attempt_at && (
        <>
          {" Next attempt: "}
          <Time at={next_attempt_at} seconds />.
        </>
      )}
    </Notice>
  );
}

export function SendingAgainNotice(): Html {
  return (
    <Notice tone="plain" title="Given-up events are being sent again">
      While the receiver is down they are retried, and listed under Unfinished. Those that wait
      their turn are still under Failed.
    </Notice>
  );
}

export function GivenUpNotice(
  { givenUp, ...props }: WebhookProps & { givenUp: Count },
): Html | null {
  if (givenUp.count === 0) return null;
  const again = <WebhookAction {...props} name="redeliver-failed">Send all again</WebhookAction>;
  return (
    <Notice tone="bad" title={givenUpOf(givenUp)} actions={again}>
      The receiver refused them. They are listed under Failed, and can be sent again until they
      expire.
    </Notice>
  );
}

export function ReplayNotice(props: WebhookProps): Html | null {
  const { replay } = props.webhook;
  if (replay === null) return null;
  const cancel = <WebhookAction {...props} name="cancel-replay">Cancel replay</WebhookAction>;
  return (
    <Notice tone="plain" title={replayProgress(props.webhook)} actions={cancel}>
      <progress value={replay.done} max={replay.total} aria-label="Replay" />
    </Notice>
  );
}
