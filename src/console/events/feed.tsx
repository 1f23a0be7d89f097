import type { z } from "zod";
import type { eventView } from "../../events/event.ts";
import { feedQuery } from "../../events/feed.ts";
import type { ApiError } from "../../platform/errors.ts";
import type { Html } from "../../platform/http/html.ts";
import { withExactNumbers } from "../../platform/http/json.ts";
import type { Page } from "../../platform/http/paging.ts";
import { validate } from "../../platform/http/validation.ts";
import { orShowAgain } from "../exchange.ts";
import { instantIn } from "../posted.ts";
import { Card, Copyable, Empty, Facts, Heading, Pager, Table, Time } from "../ui/blocks.tsx";
import { Button, Form, Input } from "../ui/controls.tsx";
import type { Screen, Visit } from "../visit.tsx";
import { ListenCard, PublishCommand } from "./publish_command.tsx";
import { EventsHeading } from "./tabs.tsx";

type Event = z.output<typeof eventView>;

export const feedScreens: Screen[] = [
  { path: "/events", scopes: ["webhooks:manage"], get: showFeed },
  { path: "/events/:id", scopes: ["webhooks:manage"], get: showEvent },
];

function parseEvent(text: string): Event {
  return withExactNumbers(JSON.parse(text), text);
}

function objectOf({ object: { type, id } }: Event): string {
  return `${type} ${typeof id === "string" ? id : JSON.stringify(id)}`;
}

function showFeed(visit: Visit): Promise<Response> {
  const names = ["types", "since", "until", "since_offset", "until_offset"];
  const filters = Object.fromEntries(names.map((name) => [name, visit.query(name)]));
  const after = visit.query("after");
  const instant = (name: string): string | undefined => instantIn((name) => filters[name], name);
  const filtered = Boolean(filters.types ?? filters.since ?? filters.until);

  const show = (page: Page<string> | null, refusal?: ApiError): Promise<Response> =>
    visit.page(
      { title: "Events", section: "Events", refusal },
      (
        <>
          <EventsHeading visit={visit} current="Feed" />
          <div class="card">
            <Form
              id="filter"
              method="get"
              action={visit.link("/events")}
              refusal={refusal}
              class="filters"
            >
              <Input
                name="types"
                label="Types"
                value={filters.types}
                placeholder="card.*, order.paid"
              />
              <Input name="since" label="From" type="datetime-local" value={filters.since} />
              <Input name="until" label="Until" type="datetime-local" value={filters.until} />
              <div class="actions">
                <Button>Filter</Button>
                {filtered && <a href={visit.link("/events")}>Clear</a>}
              </div>
            </Form>
            {page && <Results visit={visit} page={page} fresh={!filtered && !after} />}
            {page && (
              <Pager
                page={page}
                after={after}
                link={(after) => visit.link("/events", { ...filters, after })}
              />
            )}
          </div>
          <ListenCard visit={visit} />
        </>
      ),
    );

  return orShowAgain(async () => {
    const query = {
      types: filters.types,
      since: instant("since"),
      until: instant("until"),
      after,
      limit: 50,
      order: "desc",
    };
    return show(await visit.services.feed.page(visit.actor, validate(feedQuery, query)));
  }, (refusal) => show(null, refusal));
}

function Results(
  { visit, page, fresh }: { visit: Visit; page: Page<string>; fresh: boolean },
): Html {
  if (page.data.length > 0) {
    return (
      <Table
        rows={page.data.map(parseEvent)}
        columns={{
          Type: ({ id, type }) => <a class="mono" href={visit.link(`/events/${id}`)}>{type}</a>,
          Object: objectOf,
          Id: ({ id }) => <span class="mono muted">{id}</span>,
          Time: ({ created_at }) => <Time at={created_at} seconds />,
        }}
      />
    );
  }
  if (page.has_more) {
    return (
      <Empty title="No match among these 5,000 events">Choose Older to look further back.</Empty>
    );
  }
  if (!fresh) return <Empty title="No events match">Try a wider time range or other types.</Empty>;
  return (
    <>
      <Empty title="No events yet">Publish one to see it here.</Empty>
      <div class="card-body">
        <PublishCommand visit={visit} />
      </div>
    </>
  );
}

async function showEvent(visit: Visit): Promise<Response> {
  const event = parseEvent(await visit.services.feed.get(visit.actor, visit.param("id")));
  return visit.page(
    { title: event.type, section: "Events" },
    (
      <>
        <Heading title={event.type} back={["Events", visit.link("/events")]} />
        <Card title="Event">
          <Facts
            items={[
              ["Id", <span class="mono">{event.id}</span>],
              [
                "Type",
                <a class="mono" href={`${visit.link("/events/catalogue")}#${event.type}`}>
                  {event.type}
                </a>,
              ],
              ["Time", <Time at={event.created_at} seconds />],
              ["Object", objectOf(event)],
              ["API version", event.api_version],
            ]}
          />
          <div class="card-body">
            <Copyable label="JSON" text={JSON.stringify(event, null, 2)} />
          </div>
        </Card>
      </>
    ),
  );
}
