import { messagesFor } from "../../forms/messages.ts";
import { settingsInput, type SettingsView } from "../../forms/settings/schemas.ts";
import { ApiError, notFound } from "../../platform/errors.ts";
import type { Html } from "../../platform/http/html.ts";
import { validate } from "../../platform/http/validation.ts";
import { orShowAgain } from "../exchange.ts";
import { MailNotSetUp } from "../overview/attention.tsx";
import type { Posted } from "../posted.ts";
import { Card, Heading, Notice } from "../ui/blocks.tsx";
import { Button, Choices, Form, Select, Switch } from "../ui/controls.tsx";
import type { Screen, Visit } from "../visit.tsx";
import { type Configurable, configurableForms } from "./configurable.ts";
import {
  type DestinationEdit,
  DestinationList,
  MailTextInputs,
  readDestinations,
  templateFields,
} from "./destinations.tsx";
import { caughtUp, type Draft, DraftInputs, draftOf, readDraft } from "./stale_save.tsx";

const PATH = "/settings/connections/options";

type Acknowledgement = NonNullable<SettingsView["forms"][number]["acknowledgement"]>;

interface Edits {
  own: boolean;
  destinations: DestinationEdit[];
  acknowledgement: Acknowledgement;
}

interface Loaded {
  settings: SettingsView;
  etag: string;
  forms: Configurable[];
  form: Configurable;
}

export const deliveryOptionsScreens: Screen[] = [
  {
    path: PATH,
    scopes: ["site:infra"],
    get: async (visit) => show(visit, await load(visit)),
    post: save,
  },
];

async function load(visit: Visit): Promise<Loaded> {
  const { services: { formSettings }, actor, site } = visit;
  const { settings, etag } = await formSettings.get(actor, site.id);
  const forms = configurableForms(settings, await formSettings.publishedForms(actor, site.id));
  const form = forms.find(({ id }) => id === (visit.query("form") ?? id));
  if (form === undefined) throw notFound("published form");
  return { settings, etag, forms, form };
}

function readEdits(posted: Posted): Edits {
  const group = posted.group("acknowledgement");
  const textIn = (inputs: Posted): Acknowledgement["locales"][string] => ({
    subject: inputs.text("subject"),
    template: inputs.text("template"),
  });
  const locales = posted.all("locale").map((locale) =>
    [locale, textIn(group.group(`locales.${locale}`))] as const
  );
  return {
    own: posted.text("source") === "own",
    destinations: readDestinations(posted),
    acknowledgement: {
      enabled: group.flag("enabled"),
      field: group.text("field"),
      ...textIn(group),
      locales: Object.fromEntries(locales.filter(([, text]) => text.subject || text.template)),
    },
  };
}

async function save(visit: Visit): Promise<Response> {
  const [loaded, posted] = await Promise.all([load(visit), visit.posted()]);
  const { settings, form: { id, page, section, entry } } = loaded;
  const draft = readDraft(posted, readEdits(posted));
  const [verb] = posted.command;
  if (verb !== "" && verb !== "forget") return show(visit, loaded, draft);
  const { own, destinations, acknowledgement } = draft.values;
  const unused = !acknowledgement.enabled && !acknowledgement.subject &&
    !acknowledgement.template && Object.keys(acknowledgement.locales).length === 0;
  const edited = {
    page,
    section,
    destinations: own ? destinations : null,
    acknowledgement: unused ? null : acknowledgement,
  };
  // First in the list, so that its errors have a known prefix.
  const forms = [
    ...verb === "forget" || (unused && !own) ? [] : [edited],
    ...settings.forms.filter((each) => each !== entry),
  ];
  return orShowAgain(async () => {
    await visit.services.formSettings.save(
      visit.actor,
      visit.site.id,
      validate(settingsInput, { forms }),
      draft.etag,
    );
    if (verb === "forget") return visit.go("/settings/connections", "Delivery options removed.");
    return visit.redirect(visit.link(PATH, { form: id }), "Delivery options saved.");
  }, async ({ status, code, message, fields = {} }) => {
    if (status === 412) {
      const latest = await load(visit);
      return show(visit, latest, ...caughtUp(draft, savedDraft(latest)));
    }
    const own = Object.entries(fields).map((
      [path, error],
    ) => [path.replace(/^forms\.0\./, ""), error]);
    return show(
      visit,
      loaded,
      draft,
      new ApiError(status, code, message, { fields: Object.fromEntries(own) }),
    );
  });
}

function emailFieldNames({ versions }: Configurable): string[] {
  return versions.flatMap(({ definition }) => definition.fields)
    .filter(({ type }) => type === "email").map(({ name }) => name);
}

function savedDraft({ etag, form }: Loaded): Draft<Edits> {
  const { entry } = form;
  return draftOf({
    own: Boolean(entry?.destinations),
    destinations: entry?.destinations ?? [],
    acknowledgement: entry?.acknowledgement ??
      {
        enabled: false,
        field: emailFieldNames(form)[0] ?? "",
        subject: "",
        template: "",
        locales: {},
      },
  }, etag);
}

function show(
  visit: Visit,
  loaded: Loaded,
  typed?: Draft<Edits>,
  refusal?: ApiError,
): Promise<Response> {
  const { forms, form } = loaded;
  const { versions } = form;
  const draft = typed ?? savedDraft(loaded);
  const edits = draft.values;
  const fields = templateFields(versions);
  const sources = [["site", "The site's destinations"], [
    "own",
    "Its own destinations",
    "With none, submissions are only kept and listed.",
  ]] as const;
  return visit.page(
    { title: "Delivery options", section: "Connections", refusal },
    (
      <>
        <Heading
          title="Delivery options"
          lead="Where one form's submissions go, and what its visitors get back."
          back={["Connections", visit.link("/settings/connections")]}
        />
        <div class="card">
          <Form id="choose" method="get" action={visit.link(PATH)} class="filters">
            <Select
              name="form"
              label="Form"
              value={form.id}
              choices={forms.map(({ id, name }) => [id, name])}
            />
            <div class="actions">
              <Button>Show</Button>
            </div>
          </Form>
        </div>
        <Form
          id="options"
          action={visit.link(PATH, { form: form.id })}
          refusal={refusal}
          swap="options"
          unsaved={typed !== undefined}
        >
          <DraftInputs draft={draft} />
          {versions.length === 0 && (
            <Notice
              tone="warn"
              title="This form is not published"
              actions={
                <Button
                  command="forget"
                  confirm="Remove these options? If the form comes back, it uses the site's destinations."
                >
                  Remove options
                </Button>
              }
            >
              Its options are kept for when it is, and can be changed then.
            </Notice>
          )}
          {!visit.services.mailer.isSetUp && <MailNotSetUp />}
          <Card title="Destinations" lead={`For ${form.name}.`}>
            <div class="card-body stack own-destinations">
              <Choices
                name="source"
                label="Send this form to"
                type="radio"
                values={[edits.own ? "own" : "site"]}
                choices={sources}
              />
              <div class="when-own">
                <DestinationList destinations={edits.destinations} fields={fields} />
              </div>
            </div>
          </Card>
          <AcknowledgementCard form={form} values={edits.acknowledgement} fields={fields} />
          <div class="actions">
            <Button look="primary">Save delivery options</Button>
            <span class="unsaved">Not saved yet</span>
          </div>
        </Form>
      </>
    ),
  );
}

function AcknowledgementCard(
  { form, values, fields }: {
    form: Configurable;
    values: Acknowledgement;
    fields: Map<string, string>;
  },
): Html {
  const { versions } = form;
  const names = new Set([...emailFieldNames(form), values.field].filter(Boolean));
  const withoutConsent = versions.filter(({ definition }) => !definition.consent).map((
    { locale },
  ) => locale);
  const locales = new Set([
    ...versions.length > 1 ? versions.map(({ locale }) => locale) : [],
    ...Object.keys(values.locales),
  ]);
  const builtIn = messagesFor(versions[0]?.locale ?? "en").acknowledgement.template;
  return (
    <Card
      title="Acknowledgement"
      lead="An email to the visitor, sent only when they tick the consent box. One address gets at most three a day."
    >
      <div class="card-body stack">
        {withoutConsent.length > 0 && (
          <Notice
            tone="warn"
            title={`This form has no consent box${
              versions.length > 1 ? ` in ${withoutConsent.join(", ")}` : ""
            }`}
          >
            No acknowledgement is sent until you add one to the page and publish it.
          </Notice>
        )}
        <Switch
          name="acknowledgement.enabled"
          label="Send an acknowledgement"
          checked={values.enabled}
          states={["On", "Off"]}
        />
        <Select
          name="acknowledgement.field"
          label="To the address in"
          value={values.field}
          choices={names.size > 0
            ? [...names].map((name) => [name, fields.get(name) ?? name])
            : [["", "This form has no email field"]]}
        />
        <MailTextInputs
          path="acknowledgement"
          text={values}
          fields={fields}
          blank={`Blank sends: “${builtIn}”`}
        />
        {[...locales].map((locale) => (
          <details class="more-options" open={locale in values.locales}>
            <summary>Text for {locale}</summary>
            <input type="hidden" name="locale" value={locale} />
            <MailTextInputs
              path={`acknowledgement.locales.${locale}`}
              text={values.locales[locale]}
              fields={fields}
              blank="Blank uses the text above."
            />
          </details>
        ))}
      </div>
    </Card>
  );
}
