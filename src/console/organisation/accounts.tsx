import { accountAccess } from "../../access/accounts/account.ts";
import { invitationInput } from "../../access/accounts/invitations.ts";
import type { ApiError } from "../../platform/errors.ts";
import { validate } from "../../platform/http/validation.ts";
import { joinLink, orShowAgain } from "../exchange.ts";
import { listIn, Posted } from "../posted.ts";
import { Badge, Card, Empty, Heading, Table, Time } from "../ui/blocks.tsx";
import { Action, Button, Form, Input } from "../ui/controls.tsx";
import type { Screen, Visit } from "../visit.tsx";
import { AccessInputs, AccessSummary, type AccessValues } from "./access_inputs.tsx";
import { ListPager } from "./list_pager.tsx";

const PATH = "/settings/accounts";
const SCOPES_HINT =
  "Tick none to give every scope that the role is high enough for, if you hold them all.";
const scopes: Screen["scopes"] = ["org:manage"];

function switching(verb: string, active: boolean, outcome: string): Screen {
  return {
    path: `${PATH}/:id/${verb}`,
    scopes,
    post: (visit) =>
      visit.act(
        PATH,
        () =>
          visit.services.accounts.update(visit.actor, visit.param("id"), { active }).then(() =>
            outcome
          ),
      ),
  };
}

export const accountScreens: Screen[] = [
  { path: PATH, scopes, get: (visit) => showList(visit), post: invite },
  { path: `${PATH}/:id`, scopes, get: (visit) => showAccount(visit), post: saveAccount },
  switching("deactivate", false, "The account is deactivated and signed out."),
  switching("reactivate", true, "The account can sign in again."),
  {
    path: "/settings/invitations/:id/withdraw",
    scopes,
    post: (visit) =>
      visit.act(
        PATH,
        () =>
          visit.services.invitations.withdraw(visit.actor, visit.param("id")).then(() =>
            "The link no longer works."
          ),
      ),
  },
];

function accessIn(posted: Posted): AccessValues {
  return {
    role: posted.optional("role") ?? "editor",
    scopes: listIn(posted.all("scopes").join()),
    sites: listIn(posted.text("sites")),
  };
}

async function invite(visit: Visit): Promise<Response> {
  const { invitations, publicUrl } = visit.services;
  const posted = await visit.posted();
  return orShowAgain(async () => {
    const input = validate(invitationInput, { email: posted.text("email"), ...accessIn(posted) });
    const value = joinLink(publicUrl, await invitations.invite(visit.actor, input));
    const text =
      `Send this link to ${input.email}. It works once, for 7 days, and is not shown again.`;
    return visit.go(PATH, { tone: "good", text, secret: { label: "Invitation link", value } });
  }, (refusal) => showList(visit, posted, refusal));
}

async function showList(
  visit: Visit,
  posted = new Posted(),
  refusal?: ApiError,
): Promise<Response> {
  const { services: { accounts, invitations }, actor } = visit;
  const after = visit.query("after");
  const [page, pending] = await Promise.all([
    accounts.list(actor, { after, limit: 50 }),
    invitations.pending(actor),
  ]);
  return visit.page(
    { title: "Accounts", section: "Accounts", refusal },
    (
      <>
        <Heading title="Accounts" lead={`Who can sign in to ${visit.org.name}.`} />
        <div class="card">
          {page.data.length === 0
            ? <Empty title="No accounts yet">Invite someone below.</Empty>
            : (
              <Table
                rows={page.data}
                columns={{
                  Email: ({ email }) => <strong>{email}</strong>,
                  Access: ({ access }) => <AccessSummary {...access} />,
                  Status: ({ active }) => (
                    <Badge tone={active ? "good" : "plain"}>
                      {active ? "Active" : "Deactivated"}
                    </Badge>
                  ),
                  Actions: ({ id, email, active }) =>
                    id === actor.account.id ? <span class="muted">You</span> : (
                      <div class="actions">
                        <a
                          class="button small"
                          href={visit.link(`${PATH}/${id}`)}
                          aria-label={`Change access of ${email}`}
                        >
                          Change access
                        </a>
                        {active
                          ? (
                            <Action
                              action={visit.link(`${PATH}/${id}/deactivate`)}
                              look="small"
                              confirm={`Deactivate ${email}? They are signed out at once.`}
                            >
                              Deactivate
                            </Action>
                          )
                          : (
                            <Action action={visit.link(`${PATH}/${id}/reactivate`)} look="small">
                              Reactivate
                            </Action>
                          )}
                      </div>
                    ),
                }}
              />
            )}
          <ListPager visit={visit} page={page} path={PATH} />
        </div>
        {pending.length > 0 && (
          <Card title="Open invitations">
            <Table
              rows={pending}
              columns={{
                Email: ({ email }) => email,
                Access: ({ access }) => <AccessSummary {...access} />,
                Expires: ({ expiresAt }) => <Time at={expiresAt} />,
                Actions: ({ id }) => (
                  <Action action={visit.link(`/settings/invitations/${id}/withdraw`)} look="small">
                    Withdraw
                  </Action>
                ),
              }}
            />
          </Card>
        )}
        <Card title="Invite someone" lead="You get a link to pass on.">
          <Form id="invite" action={visit.link(PATH)} refusal={refusal} class="card-body stack">
            <Input name="email" label="Email" type="email" value={posted.text("email")} />
            <AccessInputs giver={actor} values={accessIn(posted)} scopesHint={SCOPES_HINT} />
            <div class="actions">
              <Button look="primary">Create invitation</Button>
            </div>
          </Form>
        </Card>
      </>
    ),
  );
}

async function saveAccount(visit: Visit): Promise<Response> {
  const typed = accessIn(await visit.posted());
  return orShowAgain(async () => {
    await visit.services.accounts.update(visit.actor, visit.param("id"), {
      access: validate(accountAccess, typed),
    });
    return visit.go(PATH, "Access saved.");
  }, (refusal) => showAccount(visit, typed, refusal));
}

async function showAccount(
  visit: Visit,
  typed?: AccessValues,
  refusal?: ApiError,
): Promise<Response> {
  const { id, email, access } = await visit.services.accounts.get(visit.actor, visit.param("id"));
  return visit.page(
    { title: email, section: "Accounts", refusal },
    (
      <>
        <Heading title={email} back={["Accounts", visit.link(PATH)]} />
        <div class="card">
          <Form
            id="access"
            action={visit.link(`${PATH}/${id}`)}
            refusal={refusal}
            class="card-body stack"
          >
            <AccessInputs giver={visit.actor} values={typed ?? access} scopesHint={SCOPES_HINT} />
            <div class="actions">
              <Button look="primary">Save access</Button>
            </div>
          </Form>
        </div>
      </>
    ),
  );
}
