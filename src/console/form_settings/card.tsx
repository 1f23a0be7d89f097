import type { Form as PublishedForm } from "../../forms/definitions/page.ts";
import type { TaggedSettings } from "../../forms/settings/form_settings.ts";
import { settingsInput, type SettingsView } from "../../forms/settings/schemas.ts";
import type { ApiError } from "../../platform/errors.ts";
import type { Html } from "../../platform/http/html.ts";
import { validate } from "../../platform/http/validation.ts";
import { orShowAgain } from "../exchange.ts";
import { MailNotSetUp } from "../overview/attention.tsx";
import { numberIn } from "../posted.ts";
import { Card, count, Notice, Table } from "../ui/blocks.tsx";
import { Button, Form, Input, Switch } from "../ui/controls.tsx";
import type { Visit } from "../visit.tsx";
import { configurableForms } from "./configurable.ts";
import {
  type DestinationEdit,
  DestinationList,
  readDestinations,
  templateFields,
} from "./destinations.tsx";
import { caughtUp, type Draft, DraftInputs, draftOf, readDraft } from "./stale_save.tsx";

/** The site's own settings as they stand in the form. */
interface Values {
  accepting: boolean;
  retention: string;
  destinations: DestinationEdit[];
}

export type Edits = Draft<Values>;

function savedEdits({ settings, etag }: TaggedSettings): Edits {
  const { accepting, retention_days, destinations } = settings;
  return draftOf({ accepting, retention: String(retention_days), destinations }, etag);
}

export async function saveSiteSettings(
  visit: Visit,
  show: (edits: Edits, refusal?: ApiError) => Promise<Response>,
): Promise<Response> {
  const posted = await visit.posted();
  const { services: { formSettings }, actor, site } = visit;
  const edits = readDraft(posted, {
    accepting: posted.flag("accepting"),
    retention: posted.text("retention_days"),
    destinations: readDestinations(posted),
  });
  if (posted.command[0] !== "") return show(edits);
  return orShowAgain(async () => {
    const { accepting, retention, destinations } = edits.values;
    const input = validate(settingsInput, {
      accepting,
      retention_days: numberIn(retention) ?? 0,
      destinations,
    });
    await formSettings.save(actor, site.id, input, edits.etag);
    return visit.go("/settings/connections", "Form settings saved.");
  }, async (refusal) => {
    if (refusal.status !== 412) return show(edits, refusal);
    return show(...caughtUp(edits, savedEdits(await formSettings.get(actor, site.id))));
  });
}

export async function websiteFormsCard(
  visit: Visit,
  typed?: Edits,
  refusal?: ApiError,
): Promise<Html> {
  const { services: { formSettings, mailer }, actor, site } = visit;
  const [{ settings, etag }, published] = await Promise.all([
    formSettings.get(actor, site.id),
    formSettings.publishedForms(actor, site.id),
  ]);
  const draft = typed ?? savedEdits({ settings, etag });
  const edits = draft.values;
  return (
    <Card
      id="website-forms"
      title="Website forms"
      lead={`What visitors send through the forms of ${site.name}.`}
    >
      <Form
        id="form-settings"
        action={visit.link("/settings/connections")}
        refusal={refusal}
        swap="website-forms"
        unsaved={typed !== undefined}
        class="card-body stack"
      >
        <DraftInputs draft={draft} />
        {!site.enabled && (
          <Notice
            tone="warn"
            title="This site is disabled"
            actions={
              <a class="button" href={visit.link(`/settings/sites/${site.id}`)}>Edit site</a>
            }
          >
            It takes nothing and sends nothing until it is enabled.
          </Notice>
        )}
        <Switch
          name="accepting"
          label="Accept submissions"
          checked={edits.accepting}
          states={["On", "Off"]}
          hint={settings.accepting && site.enabled
            ? "Forms are accepting submissions."
            : "Forms are not accepting submissions, and tell visitors so."}
        />
        <Input
          name="retention_days"
          label="Keep what visitors send (days)"
          type="number"
          short
          value={edits.retention}
          hint="1 to 365. A change applies to new submissions."
        />
        <h3>Destinations</h3>
        {edits.destinations.length === 0 && (
          <Notice tone="plain" title="This site has no default destination">
            Submissions are still kept and listed below. Add an email or a webhook to be told of
            them.
          </Notice>
        )}
        {!mailer.isSetUp && <MailNotSetUp />}
        <DestinationList destinations={edits.destinations} fields={templateFields(published)} />
        <div class="actions">
          <Button look="primary">Save form settings</Button>
          <span class="unsaved">Not saved yet</span>
        </div>
      </Form>
      <FormTable visit={visit} settings={settings} published={published} />
    </Card>
  );
}

function FormTable(
  { visit, settings, published }: {
    visit: Visit;
    settings: SettingsView;
    published: PublishedForm[];
  },
): Html | null {
  const forms = configurableForms(settings, published);
  if (forms.length === 0) return null;
  return (
    <Table
      rows={forms}
      columns={{
        Form: ({ name }) => name,
        "Goes to": ({ entry }) =>
          entry?.destinations
            ? count(entry.destinations.length, "destination") + " of its own"
            : "The site's destinations",
        Acknowledgement: ({ entry }) =>
          entry?.acknowledgement?.enabled ? "On" : <span class="muted">Off</span>,
        Actions: ({ id, name }) => (
          <a
            class="button small"
            href={visit.link("/settings/connections/options", { form: id })}
            aria-label={`Delivery options for ${name}`}
          >
            Delivery options
          </a>
        ),
      }}
    />
  );
}
