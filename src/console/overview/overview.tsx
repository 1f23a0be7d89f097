import { publishedSeries } from "../../events/log/keys.ts";
import { receivedSeries } from "../../forms/submissions/receipt.ts";
import type { Html } from "../../platform/http/html.ts";
import { readDaily } from "../../platform/store/daily_counts.ts";
import type { Key } from "../../platform/store/transaction.ts";
import { deliveredSeries, failedSeries } from "../../webhooks/history/delivery_store.ts";
import { PublishCommand } from "../events/publish_command.tsx";
import { failingEverywhere } from "../organisation/failing_webhooks.tsx";
import { formLink } from "../pages/share.tsx";
import { NewFormButton } from "../pages/new_form.tsx";
import { Card, Copyable, Empty, Heading } from "../ui/blocks.tsx";
import type { ConsoleContext, Screen } from "../context.tsx";
import { needsAttention } from "./attention.tsx";
import { DailyChart, type Series, total } from "./chart.tsx";

const DAYS = 30;

export const overviewScreens: Screen[] = [{ path: "", scopes: [], get: show }];

async function show(ctx: ConsoleContext): Promise<Response> {
  if (ctx.hasOnlyInbox) return ctx.go("/submissions");
  const [attention, failing, { events, deliveries, submissions }] = await Promise.all([
    needsAttention(ctx),
    failingEverywhere(ctx),
    readSeries(ctx),
  ]);
  const charts = [events, deliveries, submissions].filter((series) => series !== null);
  const firstSteps = [
    events && total(events.counts) === 0 && <FirstEvent ctx={ctx} />,
    submissions && total(submissions.counts) === 0 && ctx.may("site:infra") &&
    await firstSubmission(ctx),
  ].filter(Boolean);
  const isBlank = firstSteps.length === 0 && charts.every(({ counts }) => total(counts) === 0);
  const now = ctx.services.clock.now();
  return ctx.page(
    { title: "Overview", section: "Overview" },
    (
      <>
        <Heading title="Overview" lead={charts.length > 0 && `The last ${DAYS} days.`}>
          <NewFormButton ctx={ctx} />
        </Heading>
        {attention.length > 0 && (
          <section class="stack tight" aria-label="Needs attention">{attention}</section>
        )}
        {failing}
        {charts.some(({ counts }) => total(counts) > 0) && (
          <div class="charts">
            {charts.map((series) => <DailyChart series={series} now={now} />)}
          </div>
        )}
        {firstSteps}
        {isBlank && <NothingToCount ctx={ctx} />}
      </>
    ),
  );
}

/** Counters only, so this costs the same however much is stored. */
async function readSeries(
  ctx: ConsoleContext,
): Promise<Record<"events" | "deliveries" | "submissions", Series | null>> {
  const { services: { store, clock }, org, siteOrNull: site } = ctx;
  const read = async (title: string, path: string, series: Key, failed?: Key): Promise<Series> => ({
    title,
    href: ctx.link(path),
    counts: await readDaily(store, series, clock.now(), DAYS),
    failures: failed && await readDaily(store, failed, clock.now(), DAYS),
  });
  const seesEvents = ctx.may("webhooks:manage");
  const [events, deliveries, submissions] = await Promise.all([
    seesEvents ? read("Events", "/events", publishedSeries(org.id)) : null,
    seesEvents
      ? read(
        "Webhook deliveries",
        "/settings/connections",
        deliveredSeries(org.id),
        failedSeries(org.id),
      )
      : null,
    site && ctx.may("submissions:read")
      ? read("Submissions", "/submissions", receivedSeries(site.id))
      : null,
  ]);
  return { events, deliveries, submissions };
}

function FirstEvent({ ctx }: { ctx: ConsoleContext }): Html {
  const add = ctx.org.plan.webhooks && (
    <a class="button" href={ctx.link("/webhooks/new")}>Add outgoing webhook</a>
  );
  return (
    <Card
      title="Publish an event"
      lead="It appears under Events, and goes to every webhook that has chosen its type."
      actions={add}
    >
      <div class="card-body">
        <PublishCommand ctx={ctx} />
      </div>
    </Card>
  );
}

async function firstSubmission(ctx: ConsoleContext): Promise<Html> {
  const { services: { formSettings, publicUrl }, actor, site } = ctx;
  const [{ settings }, [form]] = await Promise.all([
    formSettings.get(actor, site.id),
    formSettings.publishedForms(actor, site.id),
  ]);
  const [lead, label, path] = !form
    ? ["Build a form and publish it.", "Go to Pages", "/pages"]
    : settings.accepting
    ? [
      "Open the form and send yourself something, then choose where submissions go.",
      "Choose destinations",
      "/settings/connections#website-forms",
    ]
    : [
      "Forms are not accepting yet. Switch that on, then open the form.",
      "Accept submissions",
      "/settings/connections#website-forms",
    ];
  return (
    <Card
      title="Get a submission"
      lead={lead}
      actions={<a class="button" href={ctx.link(path)}>{label}</a>}
    >
      {form && (
        <div class="card-body">
          <Copyable label="Form link" text={formLink(publicUrl, form)} />
        </div>
      )}
    </Card>
  );
}

function NothingToCount({ ctx }: { ctx: ConsoleContext }): Html {
  return (
    <div class="card">
      {ctx.may("forms:edit")
        ? (
          <Empty title="You can build and publish this site's forms">
            <a class="button primary" href={ctx.link("/pages")}>Go to Pages</a>
          </Empty>
        )
        : ctx.siteOrNull
        ? <Empty title={`No submissions in the last ${DAYS} days`} />
        : (
          <Empty title="There is nothing for your role to see here">
            An admin can give you more access.
          </Empty>
        )}
    </div>
  );
}
