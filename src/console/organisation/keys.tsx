import { apiKeyInput } from "../../access/api_keys.ts";
import { DAY, isoTime } from "../../platform/clock.ts";
import type { ApiError } from "../../platform/errors.ts";
import { validate } from "../../platform/http/validation.ts";
import { orShowAgain } from "../exchange.ts";
import { listIn, Posted } from "../posted.ts";
import { Badge, Card, Empty, Heading, Table, Time } from "../ui/blocks.tsx";
import { Action, Button, Form, Input, Select } from "../ui/controls.tsx";
import type { Screen, Visit } from "../visit.tsx";
import { AccessInputs, AccessSummary } from "./access_inputs.tsx";
import { ListPager } from "./list_pager.tsx";

const PATH = "/settings/keys";
const LIFETIMES = [["", "Never"], ["30", "In 30 days"], ["90", "In 90 days"], [
  "365",
  "In a year",
]] as const;

export const keyScreens: Screen[] = [
  { path: PATH, scopes: ["org:manage"], get: (visit) => show(visit), post: create },
  {
    path: `${PATH}/:id/revoke`,
    scopes: ["org:manage"],
    post: (visit) =>
      visit.act(
        PATH,
        () =>
          visit.services.keys.revoke(visit.actor, visit.param("id")).then(() =>
            "The key is revoked."
          ),
      ),
  },
];

async function create(visit: Visit): Promise<Response> {
  const { keys, clock } = visit.services;
  const posted = await visit.posted();
  const days = Number(LIFETIMES.find(([value]) => value === posted.text("expires_at"))?.[0]);
  return orShowAgain(async () => {
    const input = validate(apiKeyInput, {
      name: posted.text("name"),
      role: posted.text("role"),
      scopes: posted.all("scopes"),
      sites: listIn(posted.text("sites")),
      collections: listIn(posted.text("collections")),
      data_profile: posted.optional("data_profile"),
      expires_at: days ? isoTime(clock.now() + days * DAY) : null,
    });
    const { key } = await keys.create(visit.actor, input);
    return visit.go(PATH, {
      tone: "good",
      text: "Copy the key now: it is not shown again.",
      secret: { label: "API key", value: key },
    });
  }, (refusal) => show(visit, posted, refusal));
}

async function show(
  visit: Visit,
  posted = new Posted(new URLSearchParams("role=editor&scopes=events:publish")),
  refusal?: ApiError,
): Promise<Response> {
  const { services: { keys, clock }, actor } = visit;
  const after = visit.query("after");
  const page = await keys.list(actor, { after, limit: 50 });
  const access = {
    role: posted.text("role"),
    scopes: posted.all("scopes"),
    sites: listIn(posted.text("sites")),
  };
  return visit.page(
    { title: "API keys", section: "API keys", refusal },
    (
      <>
        <Heading
          title="API keys"
          lead="Give each application a key of its own, with only the scopes that it needs."
        />
        <div class="card">
          {page.data.length === 0 ? <Empty title="No keys yet">Create one below.</Empty> : (
            <Table
              rows={page.data}
              columns={{
                Name: ({ name }) => <strong>{name}</strong>,
                Access: (key) => (
                  <>
                    <AccessSummary {...key} />
                    {key.collections && (
                      <p class="hint">Collections: {key.collections.join(", ")}</p>
                    )}
                    {key.data_profile && <p class="hint">Data profile: {key.data_profile}</p>}
                  </>
                ),
                Created: ({ created_at }) => <Time at={created_at} />,
                Expires: ({ expires_at: at }) =>
                  !at
                    ? <span class="muted">Never</span>
                    : Date.parse(at) > clock.now()
                    ? <Time at={at} />
                    : <Badge tone="bad">Expired</Badge>,
                Actions: ({ id, name }) => (
                  <Action
                    action={visit.link(`${PATH}/${id}/revoke`)}
                    look="small"
                    label={`Revoke ${name}`}
                    confirm={`Revoke “${name}”? Whatever uses it stops working at once.`}
                  >
                    Revoke
                  </Action>
                ),
              }}
            />
          )}
          <ListPager visit={visit} page={page} path={PATH} />
        </div>
        <Card title="New key">
          <Form id="new-key" action={visit.link(PATH)} refusal={refusal} class="card-body stack">
            <div class="pair">
              <Input
                name="name"
                label="Name"
                value={posted.text("name")}
                placeholder="Shop backend"
              />
              <Select
                name="expires_at"
                label="Expires"
                value={posted.text("expires_at")}
                choices={LIFETIMES}
              />
            </div>
            <AccessInputs giver={actor} values={access} />
            <details
              class="more-options"
              open={Boolean(posted.optional("collections") ?? posted.optional("data_profile"))}
            >
              <summary>Limit the events that it can read</summary>
              <div class="pair">
                <Input
                  name="collections"
                  label="Only these collections"
                  value={posted.text("collections")}
                  hint="Comma-separated."
                />
                <Input
                  name="data_profile"
                  label="Data profile"
                  value={posted.text("data_profile")}
                />
              </div>
            </details>
            <div class="actions">
              <Button look="primary">Create key</Button>
            </div>
          </Form>
        </Card>
      </>
    ),
  );
}
