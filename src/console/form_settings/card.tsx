import type { Form as PublishedForm } from "../../forms/definitions/page.ts";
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

/** The site's own settings as they stand in the form. */
export interface Edits {
  etag: string;
  accepting: boolean;
  retention: string;
  destinations: DestinationEdit[];
}

export async function saveSiteSettings(
  visit: Visit,
  show: (edits: Edits, refusal?: ApiError) => Promise<Response>,
): Promise<Response> {
  const posted = await visit.posted();
  const edits: Edits = {
    etag: posted.text("etag"),
    accepting: posted.flag("accepting"),
    retention: posted.text("retention_days"),
    destinations: readDestinations(posted),
  };
  if (posted.command[0] !== "") return show(edits);
  return orShowAgain(async () => {
    const { accepting, destinations } = edits;
    const input = validate(settingsInput, {
      accepting,
      retention_days: numberIn(edits.retention) ?? 0,
      destinations,
    });
    await visit.services.formSettings.save(visit.actor, visit.site.id, input, edits.etag);
    return visit.go("/settings/connections", "Form settings saved.");
  }, (refusal) => show(edits, refusal));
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
  const edits = typed ?? { ...settings, etag, retention: String(settings.retention_days) };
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
        <input type="hidden" name="etag" value={edits.etag} />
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
