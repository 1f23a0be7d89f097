import { siteChange, siteInput, type SiteView, viewSite } from "../../forms/definitions/sites.ts";
import type { ApiError } from "../../platform/errors.ts";
import type { Html } from "../../platform/http/html.ts";
import { validate } from "../../platform/http/validation.ts";
import { orShowAgain } from "../exchange.ts";
import { nameFrom } from "../pages/edits.ts";
import { listIn, Posted } from "../posted.ts";
import { Badge, Card, Empty, Heading, Table } from "../ui/blocks.tsx";
import { Button, Form, Input, Switch } from "../ui/controls.tsx";
import type { Screen, Visit } from "../visit.tsx";
import { ListPager } from "./list_pager.tsx";

const PATH = "/settings/sites";

type Values = Pick<SiteView, "name" | "origins" | "default_locale" | "from_name">;

export const siteScreens: Screen[] = [
  { path: PATH, scopes: ["site:infra"], get: (visit) => showList(visit), post: create },
  { path: `${PATH}/:id`, scopes: ["site:infra"], get: (visit) => showSite(visit), post: update },
];

function valuesIn(posted: Posted): Values {
  return {
    name: posted.text("name"),
    origins: listIn(posted.text("origins")) ?? [],
    default_locale: posted.optional("default_locale") ?? "en",
    from_name: posted.text("from_name"),
  };
}

function SiteInputs({ values }: { values: Values }): Html {
  return (
    <>
      <div class="trio">
        <Input name="name" label="Name" value={values.name} />
        <Input name="default_locale" label="Default locale" value={values.default_locale} />
        <Input name="from_name" label="Sender's name in mail" value={values.from_name} />
      </div>
      <Input
        name="origins"
        label="Websites that may post"
        rows={2}
        value={values.origins.join("\n")}
        placeholder="https://www.example.com"
        hint="One origin to a line. Blank lets any website post."
      />
    </>
  );
}

async function create(visit: Visit): Promise<Response> {
  const posted = await visit.posted();
  return orShowAgain(async () => {
    const input = validate(siteInput, {
      id: posted.optional("id") ?? nameFrom(posted.text("name"), "-"),
      ...valuesIn(posted),
    });
    const { id, name } = await visit.services.sites.create(visit.actor, input);
    return visit.redirect(
      `${visit.root}/${visit.org.id}/${id}${PATH}`,
      `${name} is added, and is now the site in use.`,
    );
  }, (refusal) => showList(visit, posted, refusal));
}

async function showList(
  visit: Visit,
  posted = new Posted(),
  refusal?: ApiError,
): Promise<Response> {
  const after = visit.query("after");
  const page = await visit.services.sites.list(visit.actor, { after, limit: 50 });
  return visit.page(
    { title: "Sites", section: "Sites", refusal },
    (
      <>
        <Heading title="Sites" lead="Each site has its own pages, destinations and submissions." />
        <div class="card">
          {page.data.length === 0 ? <Empty title="No sites yet">Add one below.</Empty> : (
            <Table
              rows={page.data}
              columns={{
                Site: ({ id, name }) => <a href={`${visit.root}/${visit.org.id}/${id}`}>{name}</a>,
                Id: ({ id }) => <span class="mono">{id}</span>,
                "Posts from": ({ origins }) =>
                  origins.join(", ") || <span class="muted">Any website</span>,
                Status: ({ enabled }) => (
                  <Badge tone={enabled ? "good" : "warn"}>{enabled ? "Enabled" : "Disabled"}</Badge>
                ),
                Actions: ({ id, name }) => (
                  <a
                    class="button small"
                    href={visit.link(`${PATH}/${id}`)}
                    aria-label={`Edit ${name}`}
                  >
                    Edit
                  </a>
                ),
              }}
            />
          )}
          <ListPager visit={visit} page={page} path={PATH} />
        </div>
        <Card title="New site">
          <Form id="new-site" action={visit.link(PATH)} refusal={refusal} class="card-body stack">
            <SiteInputs values={valuesIn(posted)} />
            <Input
              name="id"
              label="Site id"
              value={posted.text("id")}
              hint="In its forms' addresses, and fixed for good. Blank makes one from the name."
            />
            <div class="actions">
              <Button look="primary">Add site</Button>
            </div>
          </Form>
        </Card>
      </>
    ),
  );
}

async function update(visit: Visit): Promise<Response> {
  const posted = await visit.posted();
  const typed = { ...valuesIn(posted), enabled: posted.flag("enabled") };
  return orShowAgain(async () => {
    await visit.services.sites.update(visit.actor, visit.param("id"), validate(siteChange, typed));
    return visit.go(PATH, "Site saved.");
  }, (refusal) => showSite(visit, typed, refusal));
}

async function showSite(
  visit: Visit,
  typed?: Values & { enabled: boolean },
  refusal?: ApiError,
): Promise<Response> {
  const site = viewSite(
    await visit.services.sites.admit(visit.actor, visit.param("id"), "site:infra"),
  );
  const values = typed ?? site;
  return visit.page(
    { title: site.name, section: "Sites", refusal },
    (
      <>
        <Heading
          title={site.name}
          lead={<span class="mono">{site.id}</span>}
          back={["Sites", visit.link(PATH)]}
        />
        <div class="card">
          <Form
            id="site"
            action={visit.link(`${PATH}/${site.id}`)}
            refusal={refusal}
            class="card-body stack"
          >
            <SiteInputs values={values} />
            <Switch
              name="enabled"
              label="Enabled"
              checked={values.enabled}
              states={["On", "Off"]}
              hint="A disabled site takes nothing and sends nothing. Its values still expire on time."
            />
            <div class="actions">
              <Button look="primary">Save site</Button>
            </div>
          </Form>
        </div>
      </>
    ),
  );
}
