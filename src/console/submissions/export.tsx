import { exportQuery } from "../../forms/submissions/export.ts";
import type { ApiError } from "../../platform/errors.ts";
import { validate } from "../../platform/http/validation.ts";
import { orShowAgain } from "../exchange.ts";
import { configurableForms } from "../form_settings/configurable.ts";
import { instantIn } from "../posted.ts";
import { Heading } from "../ui/blocks.tsx";
import { Button, type Choice, Form, Input, Select } from "../ui/controls.tsx";
import type { Screen, Visit } from "../visit.tsx";

const PATH = "/submissions/export";

const FORMATS: Choice[] = [
  ["csv", "CSV, for a spreadsheet"],
  ["csv/semicolon", "CSV with semicolons, for Excel where decimals have a comma"],
  ["jsonl", "JSON Lines, for a program"],
];

export const exportScreens: Screen[] = [
  {
    path: PATH,
    scopes: ["site:infra"],
    get: (visit) => visit.query("format") ? download(visit) : show(visit),
  },
];

function download(visit: Visit): Promise<Response> {
  const [format, delimiter] = visit.query("format")!.split("/");
  const [page, section] = visit.query("form")?.split("/") ?? [];
  const [since, until] = ["since", "until"].map((name) =>
    instantIn((name) => visit.query(name), name)
  );
  return orShowAgain(
    () =>
      visit.services.submissions.export(
        visit.actor,
        visit.site.id,
        validate(exportQuery, { format, delimiter, page, section, since, until }),
      ),
    (refusal) => show(visit, refusal),
  );
}

async function show(visit: Visit, refusal?: ApiError): Promise<Response> {
  const { services: { formSettings }, actor, site } = visit;
  const { settings } = await formSettings.get(actor, site.id);
  const forms = configurableForms(settings, await formSettings.publishedForms(actor, site.id));
  return visit.page(
    { title: "Export submissions", section: "Submissions", refusal },
    (
      <>
        <Heading
          title="Export submissions"
          lead="The values that are still kept, without held spam. Erasure cannot reach the file once you have it."
          back={["Submissions", visit.link("/submissions")]}
        />
        <div class="card">
          <Form
            id="export"
            method="get"
            action={visit.link(PATH)}
            refusal={refusal}
            class="card-body stack"
          >
            <div class="pair">
              <Select
                name="form"
                label="Form"
                value={visit.query("form")}
                choices={[["", "All forms"], ...forms.map(({ id, name }): Choice => [id, name])]}
              />
              <Select
                name="format"
                label="Format"
                value={visit.query("format")}
                choices={FORMATS}
              />
              <Input name="since" label="From" type="datetime-local" value={visit.query("since")} />
              <Input
                name="until"
                label="Until"
                type="datetime-local"
                value={visit.query("until")}
              />
            </div>
            <div class="actions">
              <Button look="primary">Download</Button>
            </div>
          </Form>
        </div>
      </>
    ),
  );
}
