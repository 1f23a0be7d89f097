import { alertAddressInput } from "../../operations/alerts/settings.ts";
import type { ApiError } from "../../platform/errors.ts";
import type { Html } from "../../platform/http/html.ts";
import { validate } from "../../platform/http/validation.ts";
import { orShowAgain } from "../exchange.ts";
import { MailNotSetUp } from "../overview/attention.tsx";
import { Badge, Card, count, Empty, Heading, Table, Time } from "../ui/blocks.tsx";
import { Button, Form, Input } from "../ui/controls.tsx";
import { ANY_SITE, type Screen, type Visit } from "../visit.tsx";
import { standingOf } from "../webhooks/wording.ts";
import { ListPager } from "./list_pager.tsx";

const PATH = "/settings/alerts";

type Which = "own" | "fallback";

interface Refused {
  which: Which;
  typed: string;
  refusal: ApiError;
}

export const alertScreens: Screen[] = [{
  path: PATH,
  scopes: ["org:manage"],
  get: (visit) => show(visit),
  post: save,
}];

async function save(visit: Visit): Promise<Response> {
  const { services: { alertSettings }, actor } = visit;
  const posted = await visit.posted();
  const which = posted.command[0] === "fallback" ? "fallback" : "own";
  return orShowAgain(async () => {
    const { alert_email } = validate(alertAddressInput, {
      alert_email: posted.optional("alert_email") ?? null,
    });
    await (which === "own"
      ? alertSettings.set(actor, alert_email)
      : alertSettings.setFallback(actor, alert_email));
    return visit.go(PATH, alert_email ? `Alerts go to ${alert_email}.` : "The address is removed.");
  }, (refusal) => show(visit, { which, typed: posted.text("alert_email"), refusal }));
}

async function show(visit: Visit, refused?: Refused): Promise<Response> {
  const { services: { alertSettings }, actor } = visit;
  const superadmin = actor.role === "superadmin";
  const [own, fallback, failing] = await Promise.all([
    alertSettings.get(actor),
    superadmin ? alertSettings.getFallback(actor) : null,
    superadmin && visit.may("webhooks:manage") && failingCard(visit),
  ]);
  const form = (which: Which, label: string, saved: string | null): Html => {
    const mine = refused?.which === which ? refused : undefined;
    return (
      <Form id={which} action={visit.link(PATH)} refusal={mine?.refusal} class="filters">
        <Input name="alert_email" label={label} type="email" value={mine?.typed ?? saved} />
        <Button command={which} look="primary">Save {label.toLowerCase()}</Button>
      </Form>
    );
  };
  return visit.page(
    { title: "Alerts", section: "Alerts", refusal: refused?.refusal },
    (
      <>
        <Heading
          title="Alerts"
          lead="At most one mail an hour for each cause, and never a visitor's values."
        />
        {!own.mail_set_up && <MailNotSetUp />}
        <Card
          title="This organisation"
          lead="Told when a webhook has failed for 30 minutes, is paused or disabled, recovers, or is within 3 days of missing events, and when a form delivery ends undelivered."
        >
          {form("own", "Alert address", own.alert_email)}
        </Card>
        {fallback && (
          <Card
            title="Fallback"
            lead="Told in place of any organisation that has no address of its own."
          >
            {form("fallback", "Fallback address", fallback.alert_email)}
          </Card>
        )}
        {failing}
      </>
    ),
  );
}

async function failingCard(visit: Visit): Promise<Html> {
  const after = visit.query("after");
  const page = await visit.services.alertSettings.failingWebhooks(visit.actor, {
    after,
    limit: 50,
  });
  return (
    <Card
      title="Failing webhooks"
      lead="Across all organisations, with those that are paused or disabled."
    >
      {page.data.length === 0
        ? <Empty title={after || page.has_more ? "None on this page" : "No webhook is failing"} />
        : (
          <Table
            rows={page.data}
            columns={{
              Webhook: ({ id, org_id, url, description }) => (
                <a href={`${visit.root}/${org_id}/${ANY_SITE}/webhooks/${id}`}>
                  {description || new URL(url).host}
                </a>
              ),
              Organisation: ({ org_id }) => org_id,
              Status: (webhook) => (
                <Badge tone={standingOf(webhook).tone}>{standingOf(webhook).label}</Badge>
              ),
              "Failing since": ({ failing_since }) => failing_since && <Time at={failing_since} />,
              Backlog: ({ events_behind }) => count(events_behind, "event"),
            }}
          />
        )}
      <ListPager visit={visit} page={page} path={PATH} />
    </Card>
  );
}
