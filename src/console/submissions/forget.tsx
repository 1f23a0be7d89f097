import { forgetInput, type ForgetView } from "../../forms/submissions/forget.ts";
import type { ApiError } from "../../platform/errors.ts";
import type { Html } from "../../platform/http/html.ts";
import { validate } from "../../platform/http/validation.ts";
import { orShowAgain } from "../exchange.ts";
import { Badge, Card, count, Empty, Heading, Table, Time } from "../ui/blocks.tsx";
import { Button, Form, Input } from "../ui/controls.tsx";
import type { Screen, Visit } from "../visit.tsx";

const PATH = "/submissions/forget";

export const forgetScreens: Screen[] = [{
  path: PATH,
  scopes: ["site:infra"],
  get: (visit) => show(visit),
  post: forget,
}];

async function forget(visit: Visit): Promise<Response> {
  const posted = await visit.posted();
  const email = posted.text("email");
  return orShowAgain(async () => {
    const input = validate(forgetInput, { email, dry_run: !posted.flag("erase") });
    return show(visit, input.email, await visit.services.submissions.forget(visit.actor, input));
  }, (refusal) => show(visit, email, undefined, refusal));
}

function show(
  visit: Visit,
  email = "",
  result?: ForgetView,
  refusal?: ApiError,
): Promise<Response> {
  return visit.page(
    { title: "Forget an address", section: "Submissions", refusal },
    (
      <>
        <Heading
          title="Forget an address"
          lead="Finds what one person sent to any of your sites, held spam included. Nothing is erased until you confirm."
          back={["Submissions", visit.link("/submissions")]}
        />
        <div class="card">
          <Form id="find" action={visit.link(PATH)} refusal={refusal} class="filters">
            <Input name="email" label="Email address" type="email" value={email} />
            <Button>Find</Button>
          </Form>
        </div>
        {result && <Result visit={visit} email={email} result={result} />}
      </>
    ),
  );
}

function Result(
  { visit, email, result }: { visit: Visit; email: string; result: ForgetView },
): Html {
  const { dry_run, receipts, destinations, mentions } = result;
  const sent = count(receipts.length, "submission");
  const erase = dry_run && receipts.length > 0 && (
    <form method="post" action={visit.link(PATH)}>
      <input type="hidden" name="email" value={email} />
      <input type="hidden" name="erase" value="yes" />
      <Button
        look="danger"
        confirm={`Erase the values and files of ${sent} from ${email} for good?`}
      >
        Erase all
      </Button>
    </form>
  );
  return (
    <>
      <Card title={dry_run ? `${sent} from this address` : `${sent} erased`} actions={erase}>
        {receipts.length === 0
          ? <Empty title="Nothing that this address sent is kept" />
          : <Receipts visit={visit} rows={receipts} />}
      </Card>
      {destinations.length > 0 && (
        <Card
          title="Copies elsewhere"
          lead="Erasure cannot reach these. Note them now: this list goes with the values."
        >
          <Table
            rows={destinations}
            columns={{
              Destination: ({ target }) => target,
              Receipt: ({ receipt }) => <span class="mono">{receipt}</span>,
              Copy: ({ confirmed }) => confirmed ? "Delivered" : "Sent, not confirmed",
            }}
          />
        </Card>
      )}
      {mentions.length > 0 && (
        <Card
          title="Mentioned by others"
          lead="These have the address, but not as their sender, so they are not erased. Open each to decide."
        >
          <Receipts visit={visit} rows={mentions} />
        </Card>
      )}
    </>
  );
}

function Receipts({ visit, rows }: { visit: Visit; rows: ForgetView["receipts"] }): Html {
  return (
    <Table
      rows={rows}
      columns={{
        Receipt: ({ id, site, held }) => (
          <>
            <a class="mono" href={`${visit.root}/${visit.org.id}/${site}/submissions/${id}`}>
              {id}
            </a>{" "}
            {held && <Badge tone="warn">Held</Badge>}
          </>
        ),
        Site: ({ site }) => site,
        Received: ({ received_at }) => <Time at={received_at} />,
      }}
    />
  );
}
