import type { Html } from "../../platform/http/html.ts";
import { MAX_WEBHOOKS } from "../../webhooks/webhooks.ts";
import { Badge, Card, count, Empty, Table } from "../ui/blocks.tsx";
import type { Visit } from "../visit.tsx";
import { standingOf } from "./wording.ts";

const TITLE = "Outgoing webhooks";
const MASKS_SHOWN = 3;

export async function webhooksCard(visit: Visit): Promise<Html> {
  if (!visit.org.plan.webhooks) {
    return (
      <Card title={TITLE}>
        <Empty title="This organisation's plan does not include webhooks">
          Events are still kept in the{" "}
          <a href={visit.link("/events")}>feed</a>. A superadmin can change the plan.
        </Empty>
      </Card>
    );
  }
  const webhooks = await visit.services.webhooks.list(visit.actor);
  const add = webhooks.length < MAX_WEBHOOKS
    ? <a class="button primary" href={visit.link("/webhooks/new")}>Add outgoing webhook</a>
    : <span class="muted">All {MAX_WEBHOOKS} are in use</span>;
  return (
    <Card title={TITLE} lead="Your applications' events, signed and in order." actions={add}>
      {webhooks.length === 0
        ? <Empty title="No webhooks yet">Add one to have events pushed to your server.</Empty>
        : (
          <Table
            rows={webhooks}
            columns={{
              Endpoint: ({ id, url, description }) => (
                <>
                  <a href={visit.link(`/webhooks/${id}`)}>{url.split("?")[0]}</a>
                  {description && <p class="muted">{description}</p>}
                </>
              ),
              Events: ({ events }) => (
                <span class="mono">
                  {events.slice(0, MASKS_SHOWN).join(", ")}
                  {events.length > MASKS_SHOWN && ` +${events.length - MASKS_SHOWN}`}
                </span>
              ),
              Status: (webhook) => (
                <Badge tone={standingOf(webhook).tone}>{standingOf(webhook).label}</Badge>
              ),
              Backlog: ({ events_behind }) =>
                events_behind === 0
                  ? <span class="muted">Up to date</span>
                  : count(events_behind, "event"),
            }}
          />
        )}
    </Card>
  );
}
