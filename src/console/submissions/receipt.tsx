import type { Child } from "@hono/hono/jsx";
import { formatNamed } from "../../forms/attachments/formats.ts";
import { downloadResponse } from "../../forms/submissions/download.ts";
import type { SubmissionView } from "../../forms/submissions/views.ts";
import { readableSize } from "../../platform/bytes.ts";
import type { Html } from "../../platform/http/html.ts";
import type { Flash } from "../exchange.ts";
import { Card, Empty, Facts, Heading, Time } from "../ui/blocks.tsx";
import { Action } from "../ui/controls.tsx";
import type { Screen, Visit } from "../visit.tsx";
import { DeliveryLines } from "./delivery_line.tsx";

const scopes: Screen["scopes"] = ["site:infra"];
const pathOf = (visit: Visit): string => `/submissions/${visit.param("receipt")}`;

export const receiptScreens: Screen[] = [
  { path: "/submissions/:receipt", scopes, get: show },
  {
    path: "/submissions/:receipt/attachments/:id",
    scopes,
    get: (visit) =>
      visit.services.submissions.download(
        visit.actor,
        visit.site.id,
        visit.param("receipt"),
        visit.param("id"),
      ).then(downloadResponse),
  },
  {
    path: "/submissions/:receipt/release",
    scopes,
    post: (visit) =>
      visit.act(pathOf(visit), async () => {
        await visit.services.submissions.release(
          visit.actor,
          visit.site.id,
          visit.param("receipt"),
        );
        return "Released. It goes to the form's destinations now.";
      }),
  },
  {
    path: "/submissions/:receipt/erase",
    scopes,
    post: (visit) =>
      visit.act(pathOf(visit), async () => {
        await visit.services.submissions.erase(visit.actor, visit.site.id, visit.param("receipt"));
        return "The values and files are erased.";
      }),
  },
  {
    path: "/submissions/:receipt/deliveries/:id/retry",
    scopes,
    post: (visit) => visit.act(pathOf(visit), () => sendAgain(visit)),
  },
];

async function sendAgain(visit: Visit): Promise<Flash | string> {
  const { status, detail } = await visit.services.submissions.retry(
    visit.actor,
    visit.site.id,
    visit.param("receipt"),
    visit.param("id"),
  );
  if (status === "undelivered") {
    return { tone: "bad", text: `It cannot be sent: ${detail ?? "the values are erased"}.` };
  }
  return visit.site.enabled
    ? "It will be sent again within a minute."
    : "It will be sent again once the site is enabled.";
}

async function show(visit: Visit): Promise<Response> {
  const submission = await visit.services.submissions.get(
    visit.actor,
    visit.site.id,
    visit.param("receipt"),
  );
  const { id, page, section, locale, erased } = submission;
  const question =
    "Erase this submission's values and files for good? Copies that were already delivered or downloaded stay where they are.";
  return visit.page(
    { title: "Submission", section: "Submissions" },
    (
      <>
        <Heading
          title="Submission"
          lead={<span class="mono">{id}</span>}
          back={["Submissions", visit.link("/submissions")]}
        >
          {!erased && (
            <Action action={visit.link(`${pathOf(visit)}/erase`)} look="danger" confirm={question}>
              Erase values
            </Action>
          )}
        </Heading>
        <div class="card">
          <Facts
            items={[
              ["Received", <Time at={submission.received_at} seconds />],
              ["Form", `${page}/${section}`],
              ["Locale", locale],
              ["Values go", !erased && <Time at={submission.expires_at} />],
              ["Consent", submission.consent === true && "Given"],
            ]}
          />
        </div>
        <Card title="Values">
          {erased
            ? <Empty title="Values erased">Only this receipt is left.</Empty>
            : <Answers visit={visit} submission={submission} />}
        </Card>
        <Card title="Deliveries">
          <div id="deliveries" class="card-body" data-refresh={visit.link(pathOf(visit))}>
            <DeliveryLines visit={visit} receipt={submission} swap="deliveries" />
          </div>
        </Card>
      </>
    ),
  );
}

function Answers({ visit, submission }: { visit: Visit; submission: SubmissionView }): Html {
  const values = new Map(Object.entries(submission.values ?? {}));
  const files = new Map(Object.entries(submission.attachments ?? {}));
  const answerTo = (name: string): Child => {
    const value = values.get(name);
    if (typeof value === "boolean") return value ? "Yes" : "No";
    return value || files.get(name)?.map(({ id, name, type, size }) => (
      <div class="spread file">
        <span>
          <bdi>{name}</bdi>{" "}
          <span class="muted">{formatNamed(type) ?? type} · {readableSize(size)}</span>
        </span>
        <a
          class="button small"
          href={visit.link(`${pathOf(visit)}/attachments/${id}`)}
          aria-label={`Download ${name}`}
        >
          Download
        </a>
      </div>
    )) || <span class="muted">—</span>;
  };
  return (
    <dl class="answers">
      {Object.entries(submission.labels ?? {}).map(([name, label]) => (
        <div>
          <dt>{label}</dt>
          <dd dir="auto">{answerTo(name)}</dd>
        </div>
      ))}
    </dl>
  );
}
