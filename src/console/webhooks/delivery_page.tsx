import type { Html } from "../../platform/http/html.ts";
import type { CarriedEvent } from "../../webhooks/tracing/delivery_trace.ts";
import type { SentRequest } from "../../webhooks/tracing/sent_request.ts";
import { objectName } from "../events/event_page.tsx";
import { Card, Code, Empty, Facts, Heading, Live, Table, Time } from "../ui/blocks.tsx";
import type { ScreenContext, SharedScreen } from "../screen.tsx";
import { Attempt, DeliveryActions, eventIsKept } from "./deliveries.tsx";
import { deliveryStanding, nameOf, StandingBadge } from "./standing.tsx";
import { subjectOf } from "./wording.ts";

export const deliveryScreens: SharedScreen[] = [{
  path: "/webhooks/:id/deliveries/:delivery",
  scopes: ["webhooks:manage"],
  get: show,
}];

const UNAVAILABLE: Record<NonNullable<SentRequest["request_unavailable"]>, string> = {
  not_sent: "No attempt has ended.",
  hidden: "The webhook then saw more than you may.",
  event_gone: "An event in it has expired, or is erased or damaged.",
  changed: "The batch, or the test's example, has changed since.",
  not_recorded: "It was sent by a release that kept no note of its requests.",
};

async function show(ctx: ScreenContext): Promise<Response> {
  const { services: { webhooks, deliveries }, actor } = ctx;
  const [id, deliveryId] = [ctx.param("id"), ctx.param("delivery")];
  const webhook = await webhooks.get(actor, id);
  const { delivery: latest } = await deliveries.progress(actor, id, deliveryId);
  // Rebuilding the requests of a large batch is costly, so a refresh does it only after a change.
  const state = [webhook.status, latest.status, latest.attempt_count, latest.next_attempt_at].join(
    "-",
  );
  if (ctx.c.req.header("x-refresh") && ctx.query("shown") === state) return ctx.c.body(null, 204);

  const { delivery, requests, events } = await deliveries.trace(actor, id, deliveryId);
  const { attempts, attempt_count, batch, event_id, next_attempt_at } = delivery;
  const standing = deliveryStanding(webhook, delivery);
  const title = `Delivery of ${subjectOf(delivery).toLowerCase()}`;
  const numberAt = (index: number): number => attempt_count - attempts.length + index + 1;
  const here = ctx.link(`/webhooks/${id}/deliveries/${deliveryId}`, { shown: state });
  return ctx.page(
    { title, section: "Connections" },
    (
      <>
        <Heading title={title} back={[nameOf(webhook), ctx.link(`/webhooks/${id}`)]} />
        <Live id="live" from={here} class="stack">
          <Card
            title={<StandingBadge {...standing} />}
            lead={standing.note}
            actions={
              <DeliveryActions
                ctx={ctx}
                webhook={webhook}
                delivery={delivery}
                origin={{ from: "delivery" }}
              />
            }
          >
            <Facts
              items={[
                ["Id", <span class="mono">{delivery.id}</span>],
                ["Batch", batch && <span class="mono">{batch.id}</span>],
                [
                  "Event",
                  !batch && eventIsKept(delivery) && (
                    <a class="mono" href={ctx.link(`/events/${event_id}`)}>{event_id}</a>
                  ),
                ],
                [
                  "Type",
                  !batch && delivery.event_type && <span class="mono">{delivery.event_type}</span>,
                ],
                ["Created", <Time at={delivery.created_at} seconds />],
                ["Retry due", next_attempt_at && <Time at={next_attempt_at} seconds />],
              ]}
            />
          </Card>
          {batch && events.length > 0 && <BatchEvents ctx={ctx} events={events} />}
          {attempts.length === 0 && (
            <div class="card">
              <Empty
                title={attempt_count > 0
                  ? "Its attempts went when the event expired"
                  : "No attempt has ended"}
              />
            </div>
          )}
          {attempts.map((attempt, index) => {
            const sent = requests[index]!;
            const last = requests.findLastIndex(({ request }) =>
              request?.body === sent.request?.body
            );
            return (
              <Card title={`Attempt ${numberAt(index)}`}>
                <div class="card-body pair">
                  <Request sent={sent} sameAs={last > index ? numberAt(last) : null} />
                  <div class="stack tight">
                    <h3>Answer</h3>
                    <Attempt ctx={ctx} attempt={attempt} />
                  </div>
                </div>
              </Card>
            );
          }).reverse()}
        </Live>
      </>
    ),
  );
}

/** A body can be a megabyte, so one that `sameAs` already shows is not repeated. */
function Request({ sent, sameAs }: { sent: SentRequest; sameAs: number | null }): Html {
  const { request, request_unavailable: reason } = sent;
  const head = request && [
    `POST ${request.url}`,
    ...Object.entries(request.headers).map(([name, value]) => `${name}: ${value}`),
  ].join("\n");
  return (
    <div class="stack tight">
      <h3>Request</h3>
      {reason && <p class="muted">It cannot be shown. {UNAVAILABLE[reason]}</p>}
      {head && <Code>{head}</Code>}
      {request && (sameAs === null
        ? <Code>{request.body}</Code>
        : <p class="muted">The body is the same as in attempt {sameAs}.</p>)}
    </div>
  );
}

function BatchEvents({ ctx, events }: { ctx: ScreenContext; events: CarriedEvent[] }): Html {
  return (
    <Card title="Events in this batch">
      <Table
        rows={events}
        columns={{
          Sequence: ({ sequence }) => `#${sequence}`,
          Type: ({ event }) =>
            event
              ? <a class="mono" href={ctx.link(`/events/${event.id}`)}>{event.type}</a>
              : <span class="muted">No longer available</span>,
          Object: ({ event }) => event && objectName(event.object),
          Id: ({ event }) => <span class="mono muted">{event?.id}</span>,
        }}
      />
    </Card>
  );
}
