import type { Html } from "../../platform/http/html.ts";
import { MAX_WEBHOOKS } from "../../webhooks/managing/webhooks.ts";
import { Card, Empty, Table } from "../ui/blocks.tsx";
import type { ScreenContext } from "../screen.tsx";
import { backlogOf, StandingBadge, standingOf } from "./standing.tsx";

const IN_CONSOLE = {
  title: "Outgoing webhooks",
  lead: "Your applications' events, signed and retried.",
  adding: "Add outgoing webhook",
};
const IN_PORTAL = {
  title: "Endpoints",
  lead: "Each request is signed, and retried if it fails.",
  adding: "Add webhook",
};
const MASKS_SHOWN = 3;

export async function webhooksCard(ctx: ScreenContext): Promise<Html> {
  const { title, lead, adding } = ctx.inPortal ? IN_PORTAL : IN_CONSOLE;
  if (!ctx.org.plan.webhooks) {
    return (
      <Card title={title}>
        <Empty title="This organisation's plan does not include webhooks">
          Events are still kept in the <a href={ctx.link("/events")}>feed</a>.{!ctx.inPortal &&
            " A superadmin can change the plan."}
        </Empty>
      </Card>
    );
  }
  const webhooks = await ctx.services.webhooks.list(ctx.actor);
  const add = webhooks.length < MAX_WEBHOOKS
    ? <a class="button primary" href={ctx.link("/webhooks/new")}>{adding}</a>
    : <span class="muted">All {MAX_WEBHOOKS} are in use</span>;
  return (
    <Card title={title} lead={lead} actions={!ctx.readOnly && add}>
      {webhooks.length === 0
        ? (
          <Empty title="No webhooks yet">
            {!ctx.readOnly && "Add one to have events pushed to your server."}
          </Empty>
        )
        : (
          <Table
            rows={webhooks}
            columns={{
              Endpoint: ({ id, url, description }) => (
                <>
                  <a href={ctx.link(`/webhooks/${id}`)}>{url.split("?")[0]}</a>
                  {description && <p class="muted">{description}</p>}
                </>
              ),
              Events: ({ events }) => (
                <span class="mono">
                  {events.slice(0, MASKS_SHOWN).join(", ")}
                  {events.length > MASKS_SHOWN && ` +${events.length - MASKS_SHOWN}`}
                </span>
              ),
              Status: (webhook) => <StandingBadge {...standingOf(webhook)} />,
              Backlog: (webhook) =>
                backlogOf(webhook) ?? <span class="muted">Nothing waiting</span>,
            }}
          />
        )}
    </Card>
  );
}
