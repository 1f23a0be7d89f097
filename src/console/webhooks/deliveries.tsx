import type { Html } from "../../platform/http/html.ts";
import type { WebhookOutline } from "../../webhooks/managing/schemas.ts";
import type { DeliveryView } from "../../webhooks/tracing/schemas.ts";
import { Code, count, Time } from "../ui/blocks.tsx";
import { Action } from "../ui/controls.tsx";
import type { ScreenContext } from "../screen.tsx";
import { deliveryStanding, StandingBadge } from "./standing.tsx";
import { type AttemptView, explain, numbersOf, outcomeOf, subjectOf } from "./wording.ts";

/** The query that brings an action back to the page it was on. */
export type Origin = Record<string, string | undefined>;

interface Props {
  ctx: ScreenContext;
  webhook: WebhookOutline;
  delivery: DeliveryView;
  origin: Origin;
}

export function eventIsKept({ test, status }: DeliveryView): boolean {
  return !test && status !== "expired" && status !== "damaged";
}

export function DeliveryRow(props: Props): Html {
  const { ctx, webhook, delivery } = props;
  const { id, test, attempts, attempt_count, batch, event_id, next_attempt_at } = delivery;
  const standing = deliveryStanding(webhook, delivery);
  const last = attempts.at(-1);
  return (
    <details class="row" id={id}>
      <summary class="delivery-row" id={`${id}-summary`}>
        <span>
          <StandingBadge {...standing} />
        </span>
        {batch
          ? <span>Batch of {count(batch.size, "event")}</span>
          : <span class="mono">{delivery.event_type}</span>}
        <span class="muted">{test ? "Test" : numbersOf(delivery)}</span>
        <span class="muted">
          {[last && outcomeOf(last), attempt_count > 1 && count(attempt_count, "attempt")]
            .filter(Boolean).join(" · ")}
        </span>
        <span class="muted">
          <Time at={last?.at ?? delivery.created_at} seconds />
        </span>
      </summary>
      <div class="row-body stack">
        <div class="spread">
          <div class="actions">
            <a href={ctx.link(`/webhooks/${webhook.id}/deliveries/${id}`)}>
              {batch && !test ? "See its events and requests" : "See the request"}
            </a>
            {!batch && eventIsKept(delivery) && (
              <a class="mono" href={ctx.link(`/events/${event_id}`)}>{event_id}</a>
            )}
          </div>
          <div class="actions">
            <DeliveryActions {...props} />
          </div>
        </div>
        {standing.note && <p class="muted">{standing.note}</p>}
        {next_attempt_at && (
          <p class="muted">
            Retry due: <Time at={next_attempt_at} seconds />
          </p>
        )}
        {attempts.map((attempt, index) => (
          <Attempt
            ctx={ctx}
            attempt={attempt}
            number={attempt_count - attempts.length + index + 1}
          />
        )).reverse()}
      </div>
    </details>
  );
}

/** In the notice of a `blocking` delivery, the same buttons are full size and named for that. */
export function DeliveryActions(
  { ctx, webhook, delivery, origin, blocking }: Props & { blocking?: boolean },
): Html | null {
  if (!eventIsKept(delivery) || delivery.status === "pending") return null;
  const path = `/webhooks/${webhook.id}/deliveries/${delivery.id}`;
  const look = blocking ? "" : "small";
  const seen = String(delivery.attempt_count);
  const subject = subjectOf(delivery).toLowerCase();
  return (
    <>
      <Action action={ctx.link(`${path}/redeliver`, { ...origin, seen })} swap="live" look={look}>
        {blocking ? "Retry now" : "Redeliver"}
      </Action>
      {delivery.status === "retrying" && (
        <Action
          action={ctx.link(`${path}/skip`, origin)}
          swap="live"
          look={look}
          confirm={`Skip ${subject}? The receiver will not get it unless you redeliver it.`}
        >
          Skip
        </Action>
      )}
    </>
  );
}

export function Attempt(
  { ctx, attempt, number }: { ctx: ScreenContext; attempt: AttemptView; number?: number },
): Html {
  const good = attempt.delivered;
  return (
    <div class={`attempt ${good ? "good" : "bad"}`}>
      <p>
        {number && <strong>Attempt {number}{attempt.redelivery && ", redelivery"}</strong>}{" "}
        <span class="muted">
          <Time at={attempt.at} seconds /> · {attempt.duration_ms}&nbsp;ms
          {!number && attempt.redelivery && " · redelivery"}
        </span>
      </p>
      <p>{good ? outcomeOf(attempt) : explain(ctx, attempt)}</p>
      {attempt.location && (
        <p>
          Location: <span class="mono">{attempt.location}</span>
        </p>
      )}
      {attempt.erased && <p class="muted">The answer has been erased.</p>}
      {attempt.response && <Code>{attempt.response}</Code>}
    </div>
  );
}
