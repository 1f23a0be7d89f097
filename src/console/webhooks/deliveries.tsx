import type { Html } from "../../platform/http/html.ts";
import type { DeliveryView } from "../../webhooks/schemas.ts";
import { Badge, Code, count, Time } from "../ui/blocks.tsx";
import { Action } from "../ui/controls.tsx";
import type { Visit } from "../visit.tsx";
import {
  type AttemptView,
  DELIVERY_STANDINGS,
  explain,
  numbersOf,
  outcomeOf,
  succeeded,
} from "./wording.ts";

export function DeliveryRow(
  { visit, path, delivery }: { visit: Visit; path: string; delivery: DeliveryView },
): Html {
  const { id, status, test, attempts, attempt_count } = delivery;
  const { tone, label, note } = DELIVERY_STANDINGS[status];
  const last = attempts.at(-1);
  const eventIsKept = !test && status !== "expired";
  return (
    <details class="row" id={id}>
      <summary class="delivery-row" id={`${id}-summary`}>
        <span>
          <Badge tone={tone}>{label}</Badge>
        </span>
        {delivery.batch
          ? <span>Batch of {count(delivery.batch.size, "event")}</span>
          : <span class="mono">{delivery.event_type}</span>}
        <span class="muted">{test ? "Test" : numbersOf(delivery)}</span>
        <span class="muted">
          {last && outcomeOf(last)}
          {attempt_count > 1 && ` · ${count(attempt_count, "attempt")}`}
        </span>
        <span class="muted">
          <Time at={last?.at ?? delivery.created_at} seconds />
        </span>
      </summary>
      <div class="row-body stack">
        <div class="spread">
          {eventIsKept
            ? (
              <a class="mono" href={visit.link(`/events/${delivery.event_id}`)}>
                {delivery.event_id}
              </a>
            )
            : <span class="mono muted">{delivery.event_id}</span>}
          {eventIsKept && status !== "pending" && (
            <Action
              action={visit.link(`${path}/deliveries/${id}/redeliver`)}
              swap="live"
              look="small"
            >
              Redeliver
            </Action>
          )}
        </div>
        {delivery.batch && delivery.event_id && (
          <p class="muted">
            That is its first event. The batch is <span class="mono">{delivery.batch.id}</span>.
          </p>
        )}
        {note && <p class="muted">{note}</p>}
        {attempts.map((attempt, index) => (
          <Attempt attempt={attempt} number={attempt_count - attempts.length + index + 1} />
        )).reverse()}
      </div>
    </details>
  );
}

function Attempt({ attempt, number }: { attempt: AttemptView; number: number }): Html {
  const good = succeeded(attempt);
  return (
    <div class={`attempt ${good ? "good" : "bad"}`}>
      <p>
        <strong>Attempt {number}{attempt.redelivery && ", by hand"}</strong>{" "}
        <span class="muted">
          <Time at={attempt.at} seconds /> · {attempt.duration_ms} ms
        </span>
      </p>
      <p>{good ? outcomeOf(attempt) : explain(attempt)}</p>
      {attempt.location && (
        <p>
          Location: <span class="mono">{attempt.location}</span>
        </p>
      )}
      {attempt.response && <Code>{attempt.response}</Code>}
    </div>
  );
}
