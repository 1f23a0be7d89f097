import type { ApiError } from "../../platform/errors.ts";
import type { Tagged } from "../../platform/http/entity_tags.ts";
import type { SavedWebhookView, WebhookView } from "../../webhooks/managing/schemas.ts";
import { orShowAgain } from "../exchange.ts";
import { count, Heading } from "../ui/blocks.tsx";
import { Button, Form, Input, Select } from "../ui/controls.tsx";
import { caughtUp, DraftInputs, draftOf, readDraft, type UnsavedForm } from "../ui/stale_save.tsx";
import type { ScreenContext, SharedScreen } from "../screen.tsx";
import {
  LabelOptions,
  NarrowingOptions,
  OrderOptions,
  PaceOptions,
  ReceiverOptions,
} from "./form_options.tsx";
import { BLANK, inputOf, savedDraft, type Values, valuesOf } from "./form_values.ts";
import { newUrlHint } from "./standing.tsx";
import { TypePicker } from "./type_picker.tsx";

const scopes: SharedScreen["scopes"] = ["webhooks:manage"];

export const webhookFormScreens: SharedScreen[] = [
  {
    path: "/webhooks/new",
    scopes,
    // Listing refuses at once where the plan has no webhooks.
    get: (ctx) =>
      ctx.services.webhooks.list(ctx.actor).then(() => show(ctx, null, draftOf(BLANK, ""))),
    post: (ctx) => save(ctx, null),
  },
  {
    path: "/webhooks/:id/edit",
    scopes,
    get: async (ctx) => {
      const saved = await readSaved(ctx);
      return show(ctx, saved, savedDraft(saved));
    },
    post: async (ctx) => save(ctx, await readSaved(ctx)),
  },
];

function readSaved(ctx: ScreenContext): Promise<Tagged<WebhookView>> {
  return ctx.services.webhooks.get(ctx.actor, ctx.param("id"));
}

async function save(ctx: ScreenContext, saved: WebhookView | null): Promise<Response> {
  const { services: { webhooks }, actor } = ctx;
  const posted = await ctx.posted();
  const draft = readDraft(posted, valuesOf(posted, saved));
  return orShowAgain(async () => {
    const input = inputOf(ctx, posted, draft.values);
    if (saved !== null) {
      const updated = await webhooks.update(actor, saved.id, input, draft.etag);
      return ctx.go(`/webhooks/${saved.id}`, `Saved. ${reachOf(ctx, updated)}`);
    }
    const created = await webhooks.create(actor, input);
    if (input.secret) {
      const text = `Webhook added, with the secret that you gave. ${reachOf(ctx, created)}`;
      return ctx.go(`/webhooks/${created.id}`, text);
    }
    return ctx.go(`/webhooks/${created.id}`, {
      tone: "good",
      text: `Webhook added. ${reachOf(ctx, created)} Copy its secret now: it is not shown again.`,
      secret: { label: "Signing secret", value: created.secret },
    });
  }, async (refusal) => {
    // The secret is kept too, or a second try would quietly make another.
    if (refusal.status !== 412) return show(ctx, saved, draft, refusal, posted.text("secret"));
    const latest = await readSaved(ctx);
    return show(ctx, latest, ...caughtUp(draft, savedDraft(latest)));
  });
}

function reachOf(
  ctx: ScreenContext,
  { event_types, hidden_event_types: { length: hidden } }: SavedWebhookView,
): string {
  return `It has chosen ${count(event_types.length, "event type")}${
    hidden > 0 && !ctx.inPortal ? `; its role hides ${hidden} more` : ""
  }.`;
}

async function show(
  ctx: ScreenContext,
  saved: WebhookView | null,
  draft: UnsavedForm<Values>,
  refusal?: ApiError,
  typedSecret = "",
): Promise<Response> {
  const id = saved?.id ?? null;
  const { values } = draft;
  const types = await ctx.services.catalog.list(ctx.actor);
  const title = id === null ? `Add ${ctx.inPortal ? "" : "outgoing "}webhook` : "Edit webhook";
  const back = ctx.link(id === null ? ctx.webhookList.path : `/webhooks/${id}`);
  return ctx.page(
    { title, section: "Connections", refusal },
    (
      <>
        <Heading title={title} back={[id === null ? ctx.webhookList.title : "Webhook", back]} />
        <div class="card">
          <Form
            id="webhook"
            action={ctx.link(id === null ? "/webhooks/new" : `/webhooks/${id}/edit`)}
            refusal={refusal}
            class="card-body stack"
          >
            <DraftInputs draft={draft} />
            <div class="pair">
              <Input
                name="url"
                label="Endpoint URL"
                type="url"
                value={values.url}
                placeholder="https://example.com/hooks"
                hint={saved && newUrlHint(saved)}
              />
              <Input name="description" label="Description" value={values.description} />
            </div>
            <TypePicker types={types} chosen={values.events} showsRoles={!ctx.inPortal} />
            <div class="pair">
              {!ctx.inPortal && (
                <Select
                  name="access.role"
                  label="Role"
                  value={values.access.role}
                  choices={[
                    ["viewer", "Viewer"],
                    ["editor", "Editor"],
                    ["admin", "Admin"],
                    ...ctx.actor.role === "superadmin"
                      ? [["superadmin", "Superadmin"] as const]
                      : [],
                  ]}
                  hint="A type that is marked with a role needs at least that one."
                />
              )}
              <Select
                name="payload"
                label="Payload"
                value={values.payload}
                choices={[["full", "Full: the event with its data"], [
                  "thin",
                  "Thin: the event without data",
                ], ["raw", "Raw: the data alone"]]}
              />
            </div>
            <ReceiverOptions
              svixHeaders={values.svix_headers}
              secret={saved ? null : typedSecret}
            />
            <OrderOptions values={values} />
            <LabelOptions {...values} inPortal={ctx.inPortal} />
            {!ctx.inPortal && <NarrowingOptions values={values} />}
            <PaceOptions values={values} defaultRate={ctx.org.maxPerSecond} />
            <div class="actions">
              <Button look="primary">{id === null ? "Add webhook" : "Save webhook"}</Button>
              <a href={back}>Cancel</a>
            </div>
          </Form>
        </div>
      </>
    ),
  );
}
