import type { ReceiptView } from "../../forms/submissions/views.ts";
import type { Html } from "../../platform/http/html.ts";
import { Card, Empty, Heading, Notice, Pager, Tabs, Time } from "../ui/blocks.tsx";
import type { Screen, Visit } from "../visit.tsx";
import { DeliveryLines } from "./delivery_line.tsx";

const PAGE_SIZE = 50;

export const submissionListScreens: Screen[] = [
  { path: "/submissions", scopes: ["site:infra"], get: showPage },
  {
    path: "/submissions/recent",
    scopes: ["site:infra"],
    get: async (visit) =>
      visit.html(await receiptList(visit, { live: visit.query("live") === "1" })),
  },
];

/** Loads by itself, so that its failure costs the rest of the page nothing. */
export function RecentSubmissions({ visit }: { visit: Visit }): Html {
  return (
    <Card title="Recent submissions" lead="Open a receipt to read its values.">
      <div id="receipts" data-load={visit.link("/submissions/recent")}>
        <p class="empty muted" data-loading role="status">Loading submissions…</p>
        <div class="card-body" data-failed hidden>
          <Notice
            tone="bad"
            title="The submissions could not be loaded"
            actions={<button type="button" class="button" data-again>Try again</button>}
          >
            Anything that you typed above is still there.
          </Notice>
        </div>
      </div>
    </Card>
  );
}

async function showPage(visit: Visit): Promise<Response> {
  const links = {
    All: visit.link("/submissions"),
    Undelivered: visit.link("/submissions", { show: "undelivered" }),
  };
  return visit.page(
    { title: "Submissions", section: "Submissions" },
    (
      <>
        <Heading
          title="Submissions"
          lead={`What visitors sent through the forms of ${visit.site.name}. Open a receipt to read its values.`}
        />
        <Tabs
          label="Submissions"
          links={links}
          current={visit.query("show") === "undelivered" ? "Undelivered" : "All"}
        />
        <div class="card">{await receiptList(visit, { live: true })}</div>
      </>
    ),
  );
}

async function receiptList(visit: Visit, { live = false } = {}): Promise<Html> {
  const [after, show] = [visit.query("after"), visit.query("show")];
  const undelivered = show === "undelivered";
  const page = await visit.services.submissions.list(visit.actor, visit.site.id, {
    after,
    limit: PAGE_SIZE,
    undelivered,
  });
  const empty = undelivered
    ? <Empty title="Nothing is undelivered" />
    : <Empty title="No submissions yet">What visitors send is listed here.</Empty>;
  const source = visit.link("/submissions/recent", { after, show, live: live ? "1" : null });
  return (
    <div id="receipts" data-source={source} data-refresh={live ? source : undefined}>
      {page.data.length === 0 && empty}
      {page.data.map((receipt) => <ReceiptRow visit={visit} receipt={receipt} />)}
      <Pager
        page={page}
        after={after}
        link={(after) => visit.link("/submissions", { after, show })}
      />
    </div>
  );
}

function ReceiptRow({ visit, receipt }: { visit: Visit; receipt: ReceiptView }): Html {
  const { id, page, section, locale, erased } = receipt;
  return (
    <article class="receipt">
      <div>
        <p>
          <strong>
            <Time at={receipt.received_at} />
          </strong>{" "}
          <span class="muted">{page}/{section} · {locale}</span>
        </p>
        <p>
          <a class="mono" href={visit.link(`/submissions/${id}`)}>{id}</a>
        </p>
        <p class="hint">
          {erased ? "Values erased" : (
            <>
              Values go <Time at={receipt.expires_at} />
            </>
          )}
        </p>
      </div>
      <DeliveryLines visit={visit} receipt={receipt} swap="receipts" />
    </article>
  );
}
