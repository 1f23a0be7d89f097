import { ApiError } from "../../platform/errors.ts";
import type { Child } from "@hono/hono/jsx";
import type { Html } from "../../platform/http/html.ts";
import { Card, count, Empty, Facts, Heading, Live, Pager, Tabs, Time } from "../ui/blocks.tsx";
import type { ScreenContext, SharedScreen } from "../screen.tsx";
import { DeliveryRow } from "./deliveries.tsx";
import { deliveryScreens } from "./delivery_page.tsx";
import {
  GivenUpNotice,
  ReplayNotice,
  SendingAgainNotice,
  TroubleNotice,
  WebhookAction,
  type WebhookProps,
} from "./notices.tsx";
import { replayScreens } from "./replay.tsx";
import { backlogOf, missedOf, nameOf, StandingBadge, standingOf } from "./standing.tsx";
import { Upkeep } from "./upkeep.tsx";
import { knowsKbSignature, ORDER_LABELS } from "./wording.ts";

export const webhookDetailScreens: SharedScreen[] = [
  { path: "/webhooks/:id", scopes: ["webhooks:manage"], get: show },
  ...deliveryScreens,
  ...replayScreens,
];

const TABS = { All: undefined, Unfinished: "retrying", Failed: "failed" } as const;

const EMPTY_TABS = {
  All: "Tests, and events that this webhook has chosen, appear here.",
  Unfinished: "This lists those that have failed so far, and have not been given up.",
  Failed: "This lists those that were given up, and tests that failed.",
};

async function show(ctx: ScreenContext): Promise<Response> {
  const { services: { webhooks, deliveries, catalog }, actor } = ctx;
  const id = ctx.param("id");
  const after = ctx.query("after");
  const tabs = Object.keys(TABS) as (keyof typeof TABS)[];
  const tab = tabs.find((name) => TABS[name] === ctx.query("status")) ?? "All";
  const status = TABS[tab];
  const webhook = await webhooks.get(actor, id);
  const [page, types, givenUp, isSendingAgain, blocking] = await Promise.all([
    deliveries.list(actor, id, { after, status, limit: 25 }),
    catalog.list(actor),
    deliveries.countGivenUp(actor, id),
    deliveries.isRedeliveringFailed(actor, id),
    webhook.blocking_delivery_id === null
      ? null
      : deliveries.progress(actor, id, webhook.blocking_delivery_id).catch((error) => {
        // A link is not shown the delivery of an event above its role.
        if (error instanceof ApiError && error.status === 404) return null;
        throw error;
      }),
  ]);
  const path = `/webhooks/${id}`;
  const props = { ctx, webhook, origin: { status, after } };
  const links = tabs.map((name) => [name, `${ctx.link(path, { status: TABS[name] })}#deliveries`]);
  return ctx.page(
    { title: nameOf(webhook), section: "Connections" },
    (
      <>
        <Heading
          title={nameOf(webhook)}
          lead={<span class="mono">{webhook.url}</span>}
          back={[ctx.webhookList.title, ctx.link(ctx.webhookList.path)]}
        >
          <WebhookAction {...props} name="test">Send test</WebhookAction>
          {!ctx.readOnly && <a class="button" href={ctx.link(`${path}/edit`)}>Edit</a>}
        </Heading>
        <Live id="live" class="stack" from={ctx.link(path, props.origin)}>
          <TroubleNotice {...props} blocking={blocking?.delivery ?? null} />
          {isSendingAgain && <SendingAgainNotice />}
          <GivenUpNotice {...props} givenUp={givenUp} />
          <ReplayNotice {...props} />
          <Summary {...props} />
          <Card
            id="deliveries"
            title="Deliveries"
            lead="Newest first. Open one to read its attempts and the receiver's answers."
            actions={<Tabs label="Deliveries" links={Object.fromEntries(links)} current={tab} />}
          >
            {page.data.length === 0 && page.has_more && (
              <Empty title="No deliveries on this page">There may be older ones.</Empty>
            )}
            {page.data.length === 0 && !page.has_more && (
              <Empty title={status ? `No ${tab.toLowerCase()} deliveries` : "No deliveries yet"}>
                {EMPTY_TABS[tab]}
              </Empty>
            )}
            {page.data.map((delivery) => <DeliveryRow {...props} delivery={delivery} />)}
            <Pager page={page} after={after} link={(after) => ctx.link(path, { status, after })} />
          </Card>
        </Live>
        {!ctx.readOnly && <Upkeep ctx={ctx} id={id} types={types.map(({ type }) => type)} />}
      </>
    ),
  );
}

function Summary(props: WebhookProps): Html {
  const { webhook, ctx } = props;
  const { oldest_waiting_at, previous_secret_expires_at: overlapEnd, access, filter } = webhook;
  const list = (items: string[] | null): Html | null =>
    items?.length ? <>{items.map((item) => <div>{item}</div>)}</> : null;
  const backlog = backlogOf(webhook);
  // The oldest event that it has yet to reach may be one that it has not chosen.
  const since = webhook.events_waiting === webhook.events_behind && oldest_waiting_at;
  const rate = webhook.max_per_second ?? ctx.org.maxPerSecond;
  const reach: [string, Child][] = [
    ["Built-in types", webhook.own_types_only && "Left out"],
    ["Uid", webhook.uid && <span class="mono">{webhook.uid}</span>],
    ["Imported as", webhook.imported_id && <span class="mono">{webhook.imported_id}</span>],
    [
      "Metadata",
      Object.entries(webhook.metadata).map((note) => note.join(": ")).join("; ") || null,
    ],
    ["Role", access.role],
    ["Card collections", list(filter.collections)],
    ["Card tags", list(filter.tags)],
    ["May see collections", list(access.collections)],
    ["Data profile", access.data_profile],
  ];
  return (
    <div class="card">
      <Facts
        items={[
          [
            "Status",
            <span class="actions">
              <StandingBadge {...standingOf(webhook)} />
              {webhook.status === "active" && (
                <WebhookAction {...props} name="pause" look="small">Pause</WebhookAction>
              )}
              {webhook.status !== "disabled" && (
                <WebhookAction {...props} name="disable" look="small">Disable</WebhookAction>
              )}
            </span>,
          ],
          [
            "Backlog",
            backlog === null ? "Nothing waiting" : (
              <>
                {backlog}
                {since && (
                  <>
                    , since <Time at={since} />
                  </>
                )}
              </>
            ),
          ],
          ["Missed", webhook.missed_events > 0 && `${missedOf(webhook)}, or were damaged`],
          [
            "Old secret",
            overlapEnd && (
              <>
                Also signs until <Time at={overlapEnd} />
                {knowsKbSignature(props.ctx) && (
                  <>
                    , but not <code>X-KB-Signature</code>
                  </>
                )}
              </>
            ),
          ],
          ["Events", <span class="mono">{webhook.events.join(", ")}</span>],
          ["Channels", webhook.channels && webhook.channels.join(", ")],
          ["Order", ORDER_LABELS[webhook.order]],
          [
            "At once",
            webhook.order !== "strict" && `Up to ${count(webhook.concurrency, "request")}`,
          ],
          ["Timeout", `${webhook.timeout_seconds} s`],
          [
            "Gives up",
            webhook.skip_after !== null && `After ${count(webhook.skip_after, "refusal")}`,
          ],
          ["Redirects", webhook.redirect_is_success && "Count as delivered"],
          ["Payload", webhook.payload],
          ["Svix's headers", webhook.svix_headers && "Sent"],
          ["Batches", webhook.batch_size > 1 && `Up to ${webhook.batch_size}`],
          ["Pace", rate && `Up to ${rate} a second`],
          ["Headers", list(webhook.header_names)],
          ...ctx.inPortal ? [] : reach,
        ]}
      />
    </div>
  );
}
