import { MAX_FILE_BYTES } from "../../forms/attachments/formats.ts";
import { pageContent } from "../../forms/definitions/page.ts";
import type { PageAddress } from "../../forms/definitions/page_store.ts";
import { MIB } from "../../platform/bytes.ts";
import { ApiError } from "../../platform/errors.ts";
import { validate } from "../../platform/http/validation.ts";
import { orShowAgain } from "../exchange.ts";
import { Empty, Heading, Notice } from "../ui/blocks.tsx";
import { Action, Button, Form, Input } from "../ui/controls.tsx";
import type { Screen, Visit } from "../visit.tsx";
import { changesNothing, contentOf, editsOf, type PageEdits, readEdits } from "./edits.ts";
import { PageStatus } from "./list.tsx";
import { SectionEditor } from "./section_editor.tsx";
import { ShareCard } from "./share.tsx";

const scopes: Screen["scopes"] = ["forms:edit"];

export const editorScreens: Screen[] = [
  { path: "/pages/:page/:locale", scopes, get: (visit) => show(visit), post: save },
  {
    path: "/pages/:page/:locale/unpublish",
    scopes,
    post: (visit) =>
      visit.act(editorPath(visit), async () => {
        await visit.services.pages.unpublish(visit.actor, pageAddress(visit));
        return "The page is taken down. Its draft is kept.";
      }),
  },
];

export function pageAddress(visit: Visit): PageAddress {
  return { site: visit.site.id, page: visit.param("page"), locale: visit.param("locale") };
}

export function editorPath(visit: Visit): string {
  return `/pages/${encodeURIComponent(visit.param("page"))}/${
    encodeURIComponent(visit.param("locale"))
  }`;
}

async function save(visit: Visit): Promise<Response> {
  const { services: { pages }, actor } = visit;
  const posted = await visit.posted();
  const edits = readEdits(posted);
  const [verb] = posted.command;
  if (!["", "preview", "publish"].includes(verb)) return show(visit, edits);
  return orShowAgain(async () => {
    const content = validate(pageContent, contentOf(edits));
    if (!changesNothing(content, await pages.get(actor, pageAddress(visit)))) {
      await pages.save(actor, pageAddress(visit), content);
    }
    if (verb === "preview") return visit.go(`${editorPath(visit)}/preview`);
    if (verb === "publish") await pages.publish(actor, pageAddress(visit));
    return visit.go(
      editorPath(visit),
      verb === "publish" ? "Published. Visitors now meet this version." : "Draft saved.",
    );
  }, (refusal) => show(visit, edits, inEditorUnits(refusal)));
}

/** The schema speaks of bytes, where the editor asks for MiB. */
function inEditorUnits({ status, code, message, fields = {} }: ApiError): ApiError {
  const size = `Give a size above 0 and up to ${MAX_FILE_BYTES / MIB} MiB.`;
  const reworded = Object.entries(fields).map((
    [path, error],
  ) => [path, path.endsWith(".max_bytes") ? { ...error, message: size } : error]);
  return new ApiError(status, code, message, { fields: Object.fromEntries(reworded) });
}

async function show(visit: Visit, typed?: PageEdits, refusal?: ApiError): Promise<Response> {
  const { services: { pages }, actor } = visit;
  const [page, live] = await Promise.all([
    pages.get(actor, pageAddress(visit)),
    pages.publishedForms(actor, pageAddress(visit)),
  ]);
  const { title, sections } = typed ?? editsOf(page);
  const path = editorPath(visit);
  const closed = live.length > 0 && visit.may("site:infra") &&
    !(await visit.services.formSettings.get(actor, visit.site.id)).settings.accepting;
  return visit.page(
    { title: page.title, section: "Pages", refusal },
    (
      <div id="editor" class="stack">
        <Heading
          title={page.title}
          lead={
            <>
              <PageStatus page={page} /> <span class="mono">{page.page} · {page.locale}</span>
            </>
          }
          back={["Pages", visit.link("/pages")]}
        >
          {page.published_at && (
            <Action
              action={visit.link(`${path}/unpublish`)}
              confirm="Take this page down? Its forms stop working until you publish it again."
            >
              Unpublish
            </Action>
          )}
        </Heading>
        {closed && (
          <Notice
            tone="warn"
            title="This site is not accepting submissions"
            actions={
              <a class="button" href={`${visit.link("/settings/connections")}#website-forms`}>
                Form settings
              </a>
            }
          >
            Visitors cannot send its forms until “Accept submissions” is on.
          </Notice>
        )}
        <Form
          id="page"
          action={visit.link(path)}
          refusal={refusal}
          swap="editor"
          unsaved={typed !== undefined}
        >
          <div class="card card-body">
            <Input name="title" label="Page title" value={title} />
          </div>
          {sections.length === 0 && (
            <div class="card">
              <Empty title="This page has no form yet">Add a form section to start.</Empty>
            </div>
          )}
          {sections.map((section, index) => (
            <SectionEditor section={section} index={index} count={sections.length} />
          ))}
          <div class="actions">
            <Button command="add-section">Add form section</Button>
          </div>
          <div class="actions save-bar">
            <Button>Save draft</Button>
            <Button command="preview">Preview</Button>
            <Button command="publish" look="primary">Publish</Button>
            <span class="unsaved">Not saved yet</span>
          </div>
        </Form>
        {live.map((form) => <ShareCard form={form} publicUrl={visit.services.publicUrl} />)}
      </div>
    ),
  );
}
