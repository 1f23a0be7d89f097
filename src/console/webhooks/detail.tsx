import type { Html } from "../../platform/http/html.ts";
import type { DeliveryView, WebhookView } from "../../webhooks/schemas.ts";
import { Badge, Card, count, Empty, Facts, Heading, Notice, Pager, Time } from "../ui/blocks.tsx";
import { Action } from "../ui/controls.tsx";
import type { Screen, Visit } from "../visit.tsx";
import { DeliveryRow } from "./deliveries.tsx";
import { Upkeep } from "./upkeep.tsx";
import { explain, numbersOf, standingOf } from "./wording.ts";

export const webhookDetailScreens: Screen[] = [{
  path: "/webhooks/:id",
  scopes: ["webhooks:manage"],
  get: show,
}];

interface Props {
  visit: Visit;
  webhook: WebhookView;
  path: string;
}

async function show(visit: Visit): Promise<Response> {
  const { services: { webhooks, deliveries, catalog }, actor } = visit;
  const id = visit.param("id");
  const after = visit.query("after");
  const webhook = await webhooks.get(actor, id);
  const [page, types, blocking] = await Promise.all([
    deliveries.list(actor, id, { after, limit: 25 }),
    catalog.list(actor),
    webhook.blocking_delivery_id === null
      ? null
      : deliveries.get(actor, id, webhook.blocking_delivery_id),
  ]);
  const path = `/webhooks/${id}`;
  const props = { visit, webhook, path };
  const name = webhook.description || new URL(webhook.url).host;
  return visit.page(
    { title: name, section: "Connections" },
    (
      <>
        <Heading
          title={name}
          lead={<span class="mono">{webhook.url}</span>}
          back={["Connections", visit.link("/settings/connections")]}
        >
          <Action action={visit.link(`${path}/test`)} swap="live">Send test</Action>
          <a class="button" href={visit.link(`${path}/edit`)}>Edit</a>
        </Heading>
        <div id="live" class="stack" data-refresh={visit.link(path, { after })}>
          <div data-stale hidden>
            <Notice tone="warn" title="This page has stopped updating">
              Postern cannot be reached, or you are signed out. Reload to find out which.
            </Notice>
          </div>
          <Standing {...props} blocking={blocking} />
          {webhook.replay && (
            <Notice
              tone="plain"
              title={`Replaying: ${webhook.replay.done.toLocaleString("en")} of ${
                count(webhook.replay.total, "event")
              }`}
            >
              <progress
                value={webhook.replay.done}
                max={webhook.replay.total}
                aria-label="Replay"
              />
            </Notice>
          )}
          <Summary {...props} />
          <Card
            title="Deliveries"
            lead="Newest first. Open one to read its attempts and the receiver's answers."
          >
            {page.data.length === 0 && (
              <Empty title="No deliveries yet">
                Send a test, or publish an event that this webhook has chosen.
              </Empty>
            )}
            {page.data.map((delivery) => (
              <DeliveryRow visit={visit} path={path} delivery={delivery} />
            ))}
            <Pager page={page} after={after} link={(after) => visit.link(path, { after })} />
          </Card>
        </div>
        <Upkeep visit={visit} id={id} types={types.map(({ type }) => type)} />
      </>
    ),
  );
}

function Standing(
  { visit, webhook, path, blocking }: Props & { blocking: DeliveryView | null },
): Html | null {
  const { tone, label, why } = standingOf(webhook);
  const active = webhook.status === "active";
  if (active && blocking === null) return null;
  const last = blocking?.attempts.at(-1);
  const actions = (
    <>
      {!active && (
        <Action action={visit.link(`${path}/resume`)} swap="live" look="primary">Resume</Action>
      )}
      {blocking && (
        <>
          <Action action={visit.link(`${path}/deliveries/${blocking.id}/redeliver`)} swap="live">
            Retry now
          </Action>
          <Action
            action={visit.link(`${path}/deliveries/${blocking.id}/skip`)}
            swap="live"
            confirm={`Skip ${blocking.batch ? "the batch" : "event"} ${
              numbersOf(blocking)
            }? The receiver will not get it unless you redeliver it.`}
          >
            Skip
          </Action>
        </>
      )}
    </>
  );
  return (
    <Notice
      tone={tone === "good" ? "warn" : tone}
      title={active
        ? "The line is blocked"
        : webhook.status_reason === "manual"
        ? why
        : `${label}. ${why}`}
      actions={actions}
    >
      {blocking && last
        ? (
          <>
            {blocking.batch ? "The batch" : "Event"} {numbersOf(blocking)}{" "}
            failed, and later events wait behind it: {explain(last)}
          </>
        )
        : "Events wait, and go out in order once you resume."}
      {webhook.next_attempt_at && (
        <>
          {" Next attempt: "}
          <Time at={webhook.next_attempt_at} seconds />.
        </>
      )}
    </Notice>
  );
}

function Summary({ visit, webhook, path }: Props): Html {
  const { tone, label } = standingOf(webhook);
  const { events_behind, oldest_waiting_at, missed_events, access, filter } = webhook;
  const list = (items: string[] | null): string | null => items?.length ? items.join(", ") : null;
  const pause = webhook.status === "active" && (
    <Action action={visit.link(`${path}/pause`)} swap="live" look="small">Pause</Action>
  );
  const disable = webhook.status !== "disabled" && (
    <Action action={visit.link(`${path}/disable`)} swap="live" look="small">Disable</Action>
  );
  return (
    <div class="card">
      <Facts
        items={[
          [
            "Status",
            <span class="actions">
              <Badge tone={tone}>{label}</Badge>
              {pause}
              {disable}
            </span>,
          ],
          [
            "Backlog",
            oldest_waiting_at === null ? "Up to date" : (
              <>
                {count(events_behind, "event")}, since <Time at={oldest_waiting_at} />
              </>
            ),
          ],
          ["Missed", missed_events > 0 && `Up to ${count(missed_events, "event")} expired unsent`],
          ["Events", <span class="mono">{webhook.events.join(", ")}</span>],
          ["Role", access.role],
          ["Payload", webhook.payload],
          ["Batches", webhook.batch_size > 1 && `Up to ${webhook.batch_size}`],
          ["Pace", webhook.max_per_second && `Up to ${webhook.max_per_second} a second`],
          ["Headers", list(webhook.header_names)],
          ["Card collections", list(filter.collections)],
          ["Card tags", list(filter.tags)],
          ["May see collections", list(access.collections)],
          ["Data profile", access.data_profile],
        ]}
      />
    </div>
  );
}
