import type { ReceiptView } from "../../forms/submissions/views.ts";
import type { Html } from "../../platform/http/html.ts";
import type { Flash } from "../exchange.ts";
import { Card, count, Empty, Heading, Notice, Pager, Tabs, Time } from "../ui/blocks.tsx";
import { Action, Button, Form } from "../ui/controls.tsx";
import type { Screen, Visit } from "../visit.tsx";
import { DeliveryLines } from "./delivery_line.tsx";

const PAGE_SIZE = 50;

export const submissionListScreens: Screen[] = [
  { path: "/submissions", scopes: ["site:infra"], get: showPage },
  {
    path: "/submissions/retry-undelivered",
    scopes: ["site:infra"],
    post: (visit) => visit.act("/submissions", () => sendAllAgain(visit)),
  },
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

const TABS = { accepted: "Accepted", undelivered: "Undelivered", held: "Held" } as const;

function shown(visit: Visit): keyof typeof TABS {
  const show = visit.query("show");
  return show === "held" || show === "undelivered" ? show : "accepted";
}

async function sendAllAgain(visit: Visit): Promise<Flash | string> {
  const { requeued, skipped } = await visit.services.submissions.retryUndelivered(
    visit.actor,
    visit.site.id,
  );
  const queued = `${count(requeued, "delivery", "deliveries")} will be sent again.`;
  return skipped === 0 ? queued : {
    tone: "bad",
    text: `${queued} ${skipped} cannot go: paused, removed, expired or over the daily limit.`,
  };
}

async function showPage(visit: Visit): Promise<Response> {
  const [show, q] = [shown(visit), visit.query("q")];
  const links = Object.entries(TABS).map((
    [show, name],
  ) => [name, visit.link("/submissions", { show })]);
  return visit.page(
    { title: "Submissions", section: "Submissions" },
    (
      <>
        <Heading
          title="Submissions"
          lead={`What visitors sent through the forms of ${visit.site.name}. Open a receipt to read its values.`}
        >
          <a class="button" href={visit.link("/submissions/export")}>Export</a>
          <a class="button" href={visit.link("/submissions/forget")}>Forget an address</a>
        </Heading>
        <Tabs label="Submissions" links={Object.fromEntries(links)} current={TABS[show]} />
        <div class="card">
          <div class="card-head">
            <Form id="search" method="get" action={visit.link("/submissions")} class="search">
              <input type="hidden" name="show" value={show} />
              <input
                class="input"
                type="search"
                name="q"
                value={q}
                aria-label="Search the values"
                placeholder="Search the values"
              />
              <Button>Search</Button>
            </Form>
            {show === "undelivered" && (
              <Action
                action={visit.link("/submissions/retry-undelivered")}
                swap="receipts"
                confirm="Send every undelivered delivery of this site again?"
              >
                Send all again
              </Action>
            )}
          </div>
          {await receiptList(visit, { live: q === undefined })}
        </div>
      </>
    ),
  );
}

const EMPTY = {
  accepted: ["No submissions yet", "What visitors send is listed here."],
  undelivered: ["Nothing is undelivered", ""],
  held: [
    "Nothing is held",
    "Suspected spam waits here, and goes to no destination unless you release it.",
  ],
} as const;

async function receiptList(visit: Visit, { live = false } = {}): Promise<Html> {
  const query = { after: visit.query("after"), show: shown(visit), q: visit.query("q")?.trim() };
  const page = await visit.services.submissions.list(visit.actor, visit.site.id, {
    ...query,
    limit: PAGE_SIZE,
  });
  const [title, hint] = page.has_more
    ? ["Nothing among these", "Choose Older to look further back."]
    : query.q
    ? ["No kept values match", "Erased values cannot be searched."]
    : EMPTY[query.show];
  const source = visit.link("/submissions/recent", { ...query, live: live ? "1" : null });
  return (
    <div id="receipts" data-source={source} data-refresh={live ? source : undefined}>
      {page.data.length === 0 && <Empty title={title}>{hint}</Empty>}
      {page.data.map((receipt) => <ReceiptRow visit={visit} receipt={receipt} />)}
      <Pager
        page={page}
        after={query.after}
        link={(after) => visit.link("/submissions", { ...query, after })}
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
