import type { z } from "zod";
import { type eventView, renderEvent, storedAt, type StoredEvent } from "../../events/event.ts";
import { isoTime } from "../../platform/clock.ts";
import type { Html } from "../../platform/http/html.ts";
import { readableJson, withExactNumbers } from "../../platform/http/json.ts";
import { Action } from "../ui/controls.tsx";
import { Card, Copyable, Empty, Facts, Heading, Live, Table, Time } from "../ui/blocks.tsx";
import type { ScreenContext, SharedScreen } from "../screen.tsx";
import { deliveryStanding, nameOf, type Standing, StandingBadge } from "../webhooks/standing.tsx";

export type Event = z.output<typeof eventView> & { stored_at: string };

export const eventScreens: SharedScreen[] = [{
  path: "/events/:id",
  scopes: ["webhooks:manage"],
  get: show,
}, {
  path: "/events/:id/erase",
  scopes: ["webhooks:manage"],
  post: erase,
}];

const NOT_SUBSCRIBED: Standing = {
  tone: "plain",
  label: "Not sent",
  note:
    "Its events, channels, filter or access leave this event out, or did then, or it was added later.",
};

const NOT_SENT_AGAIN = "Its data is erased, so it cannot be sent again.";

export function withTimeStored(event: StoredEvent, data: string | null): string {
  return renderEvent(event, data, { stored_at: isoTime(storedAt(event)) });
}

export function parseExactly<T>(json: string): T {
  return withExactNumbers(JSON.parse(json), json);
}

function objectIdOf({ id }: NonNullable<Event["object"]>): string {
  return typeof id === "string" ? id : JSON.stringify(id);
}

/** `order 1001`, from an event's `object` or its JSON. */
export function objectName(given: Event["object"] | string): string {
  const object = typeof given === "string" ? parseExactly<Event["object"]>(given) : given;
  return object ? `${object.type} ${objectIdOf(object)}` : "None";
}

/** Each leads to the feed of its channel. */
export function ChannelLinks({ ctx, channels }: { ctx: ScreenContext; channels: string[] }): Html {
  return (
    <span>
      {channels.map((channel, index) => (
        <>
          {index > 0 && ", "}
          <a class="mono" href={ctx.link("/events", { channel })}>{channel}</a>
        </>
      ))}
    </span>
  );
}

function erase(ctx: ScreenContext): Promise<Response> {
  return ctx.act(`/events/${encodeURIComponent(ctx.param("id"))}`, async () => {
    await ctx.services.erasure.eraseEvent(ctx.actor, ctx.param("id"));
    return "The event's data, and the answers stored for it, are erased.";
  });
}

async function show(ctx: ScreenContext): Promise<Response> {
  const { stored_at, ...event } = parseExactly<Event>(
    await ctx.services.feed.get(ctx.actor, ctx.param("id"), withTimeStored),
  );
  const sameObject = event.object && ctx.link("/events", { id: objectIdOf(event.object) });
  return ctx.page(
    { title: event.type, section: "Events" },
    (
      <>
        <Heading title={event.type} back={["Events", ctx.link("/events")]}>
          {!event.erased && ctx.may("webhooks:manage") && (
            <Action
              action={ctx.link(`/events/${event.id}/erase`)}
              look="danger"
              confirm="Erase this event's data and the answers stored for it? It will be sent to no webhook again. This cannot be undone."
            >
              Erase data
            </Action>
          )}
        </Heading>
        {ctx.org.plan.webhooks && await outcomesCard(ctx, event)}
        <Card title="Event">
          <Facts
            items={[
              ["Id", <span class="mono">{event.id}</span>],
              ["Uid", event.uid && <span class="mono">{event.uid}</span>],
              [
                "Type",
                <a class="mono" href={`${ctx.link("/events/catalogue")}#${event.type}`}>
                  {event.type}
                </a>,
              ],
              ["Stored", <Time at={stored_at} seconds />],
              [
                "Created, says its publisher",
                event.created_at !== stored_at && <Time at={event.created_at} seconds />,
              ],
              ["Object", sameObject && <a href={sameObject}>{objectName(event.object)}</a>],
              ["Channels", event.channels && <ChannelLinks ctx={ctx} channels={event.channels} />],
              ["API version", event.api_version],
              ["Data", event.erased && "Erased"],
            ]}
          />
          <div class="card-body">
            <Copyable label="JSON" text={readableJson(event)} />
          </div>
        </Card>
      </>
    ),
  );
}

async function outcomesCard(
  ctx: ScreenContext,
  { id: eventId, erased }: Pick<Event, "id" | "erased">,
): Promise<Html> {
  const { services: { webhooks, deliveries }, actor } = ctx;
  const [all, outcomes] = await Promise.all([
    webhooks.list(actor),
    deliveries.ofEvent(actor, eventId),
  ]);
  const rows = await Promise.all(
    all.flatMap((webhook) =>
      outcomes.filter(({ webhook_id }) => webhook_id === webhook.id).map(
        async ({ status, delivery_id }) => {
          const isOpen = status === "pending" || status === "retrying";
          // Only the delivery says whether it goes on while its webhook is stopped.
          const open = isOpen && delivery_id &&
            await deliveries.progress(actor, webhook.id, delivery_id);
          const standing = status === "not_subscribed"
            ? NOT_SUBSCRIBED
            : deliveryStanding(webhook, open ? open.delivery : { status });
          const note = erased && status === "failed" ? NOT_SENT_AGAIN : standing.note;
          return {
            webhook,
            delivery_id,
            standing: { ...standing, note },
            mayChange: isOpen || status === "waiting",
          };
        },
      )
    ),
  );
  const from = rows.some(({ mayChange }) => mayChange) ? ctx.link(`/events/${eventId}`) : undefined;
  return (
    <Live id="outcomes" from={from}>
      <Card title="At each webhook">
        {rows.length === 0 ? <Empty title="There are no webhooks" /> : (
          <Table
            rows={rows}
            columns={{
              Webhook: ({ webhook }) => (
                <a href={ctx.link(`/webhooks/${webhook.id}`)}>{nameOf(webhook)}</a>
              ),
              Outcome: ({ standing }) => (
                <>
                  <StandingBadge {...standing} />
                  {standing.note && <p class="muted">{standing.note}</p>}
                </>
              ),
              Actions: ({ webhook, delivery_id }) =>
                delivery_id && (
                  <a href={ctx.link(`/webhooks/${webhook.id}/deliveries/${delivery_id}`)}>
                    See delivery
                  </a>
                ),
            }}
          />
        )}
      </Card>
    </Live>
  );
}
