import { type EventType, objectOf } from "../../events/catalog/event_type.ts";
import { type ApiError, invalidField } from "../../platform/errors.ts";
import type { Html } from "../../platform/http/html.ts";
import { validate } from "../../platform/http/validation.ts";
import { type SavedWebhookView, webhookInput, type WebhookView } from "../../webhooks/schemas.ts";
import { orShowAgain } from "../exchange.ts";
import { listIn, numberIn, type Posted } from "../posted.ts";
import { count, Heading } from "../ui/blocks.tsx";
import { Button, Choices, Form, Input, Select } from "../ui/controls.tsx";
import type { Screen, Visit } from "../visit.tsx";

type Values = Pick<WebhookView, "url" | "description" | "events" | "filter" | "access"> & {
  payload: string;
  batch_size: number;
  max_per_second: number | null;
  /** One `Name: value` to a line. */
  headers: string;
};

const BLANK: Values = {
  url: "",
  description: "",
  events: [],
  payload: "full",
  batch_size: 1,
  max_per_second: null,
  headers: "",
  filter: { collections: [], tags: [] },
  access: { role: "viewer", data_profile: null, collections: null },
};

const scopes: Screen["scopes"] = ["webhooks:manage"];

export const webhookFormScreens: Screen[] = [
  {
    path: "/webhooks/new",
    scopes,
    // Listing refuses at once where the plan has no webhooks.
    get: (visit) => visit.services.webhooks.list(visit.actor).then(() => show(visit, null, BLANK)),
    post: (visit) => save(visit, null),
  },
  {
    path: "/webhooks/:id/edit",
    scopes,
    get: async (visit) =>
      show(
        visit,
        visit.param("id"),
        savedValues(await visit.services.webhooks.get(visit.actor, visit.param("id"))),
      ),
    post: (visit) => save(visit, visit.param("id")),
  },
];

function savedValues(webhook: WebhookView): Values {
  return { ...webhook, headers: webhook.header_names.map((name) => `${name}:`).join("\n") };
}

function headersIn(text: string): Record<string, string> {
  const headers = new Map<string, string>();
  for (const line of text.split("\n").filter((line) => line.trim() !== "")) {
    const [typed = "", ...value] = line.split(":");
    const name = typed.trim();
    if (headers.has(name)) throw invalidField("headers", "duplicate", `${name} is listed twice.`);
    headers.set(name, value.join(":"));
  }
  return Object.fromEntries(headers);
}

function valuesOf(posted: Posted): Values {
  return {
    url: posted.text("url"),
    description: posted.text("description"),
    events: posted.all("events"),
    payload: posted.text("payload"),
    batch_size: numberIn(posted.text("batch_size")) ?? 1,
    max_per_second: numberIn(posted.text("max_per_second")) ?? null,
    headers: posted.text("headers"),
    filter: {
      collections: listIn(posted.text("filter.collections")) ?? [],
      tags: listIn(posted.text("filter.tags")) ?? [],
    },
    access: {
      role: posted.text("access.role"),
      data_profile: posted.optional("access.data_profile") ?? null,
      collections: listIn(posted.text("access.collections")),
    },
  };
}

async function save(visit: Visit, id: string | null): Promise<Response> {
  const { services: { webhooks }, actor } = visit;
  const values = valuesOf(await visit.posted());
  return orShowAgain(async () => {
    const input = validate(webhookInput, { ...values, headers: headersIn(values.headers) });
    if (id !== null) {
      return visit.go(
        `/webhooks/${id}`,
        `Saved. ${reachOf(await webhooks.update(actor, id, input))}`,
      );
    }
    const created = await webhooks.create(actor, input);
    return visit.go(`/webhooks/${created.id}`, {
      tone: "good",
      text: `Webhook added. ${reachOf(created)} Copy its secret now: it is not shown again.`,
      secret: { label: "Signing secret", value: created.secret },
    });
  }, (refusal) => show(visit, id, values, refusal));
}

function reachOf(
  { event_types, hidden_event_types: { length: hidden } }: SavedWebhookView,
): string {
  return `It gets ${count(event_types.length, "event type")}${
    hidden > 0 ? `; its role hides ${hidden} more` : ""
  }.`;
}

async function show(
  visit: Visit,
  id: string | null,
  values: Values,
  refusal?: ApiError,
): Promise<Response> {
  const types = await visit.services.catalog.list(visit.actor);
  const title = id === null ? "Add outgoing webhook" : "Edit webhook";
  const back = visit.link(id === null ? "/settings/connections" : `/webhooks/${id}`);
  const { filter, access } = values;
  const narrowed = filter.collections.length + filter.tags.length > 0 ||
    access.data_profile !== null || access.collections !== null;
  return visit.page(
    { title, section: "Connections", refusal },
    (
      <>
        <Heading title={title} back={[id === null ? "Connections" : "Webhook", back]} />
        <div class="card">
          <Form
            id="webhook"
            action={visit.link(id === null ? "/webhooks/new" : `/webhooks/${id}/edit`)}
            refusal={refusal}
            class="card-body stack"
          >
            <div class="pair">
              <Input
                name="url"
                label="Endpoint URL"
                type="url"
                value={values.url}
                placeholder="https://example.com/hooks"
                hint={id && "A new URL is tried at once, with the backlog."}
              />
              <Input name="description" label="Description" value={values.description} />
            </div>
            <TypePicker types={types} chosen={values.events} />
            <div class="pair">
              <Select
                name="access.role"
                label="Role"
                value={access.role}
                choices={[["viewer", "Viewer"], ["editor", "Editor"], ["admin", "Admin"]]}
                hint="Types that are marked editor or admin need that role."
              />
              <Select
                name="payload"
                label="Payload"
                value={values.payload}
                choices={[["full", "Full: the event with its data"], [
                  "thin",
                  "Thin: the event without data",
                ]]}
              />
            </div>
            <details class="more-options" open={narrowed}>
              <summary>Narrow by collection, tag or profile</summary>
              <div class="pair">
                <Input
                  name="filter.collections"
                  label="Only cards in these collections"
                  value={filter.collections.join(", ")}
                  hint="Comma-separated. Other events still pass."
                />
                <Input
                  name="filter.tags"
                  label="Only cards with any of these tags"
                  value={filter.tags.join(", ")}
                  hint="Comma-separated."
                />
                <Input
                  name="access.collections"
                  label="May see only these collections"
                  value={access.collections?.join(", ")}
                  hint="Comma-separated. Holds for every type."
                />
                <Input
                  name="access.data_profile"
                  label="Data profile"
                  value={access.data_profile}
                />
              </div>
            </details>
            <details
              class="more-options"
              open={values.batch_size !== 1 || values.max_per_second !== null ||
                values.headers !== ""}
            >
              <summary>Batches, pace and headers</summary>
              <div class="stack">
                <div class="pair">
                  <Input
                    name="batch_size"
                    label="Events in a request"
                    type="number"
                    value={values.batch_size}
                    hint="1 to 500. Above 1, the receiver gets a list of events, and must expect that."
                  />
                  <Input
                    name="max_per_second"
                    label="Most requests a second"
                    type="number"
                    value={values.max_per_second}
                    hint="Blank for no limit."
                  />
                </div>
                <Input
                  name="headers"
                  label="Headers"
                  rows={3}
                  value={values.headers}
                  placeholder="Authorization: Bearer …"
                  hint="One Name: value to a line. A saved value is never shown: leave the name alone to keep it."
                />
              </div>
            </details>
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

function TypePicker({ types, chosen }: { types: EventType[]; chosen: string[] }): Html {
  // An organisation's own types are the ones that it came for.
  const ordered = types.toSorted((a, b) =>
    Number(a.origin === "built_in") - Number(b.origin === "built_in")
  );
  const box = (mask: string, label: Html | string, hint?: string): Html => (
    <label class="choice" title={hint}>
      <input type="checkbox" name="events" value={mask} checked={chosen.includes(mask)} />
      <span>{label}</span>
    </label>
  );
  return (
    <Choices
      name="events"
      label="Events"
      type="checkbox"
      values={chosen}
      choices={[["*", "All events", "including types that are added later"]]}
    >
      <div class="type-picker">
        {[...Map.groupBy(ordered, ({ type }) => objectOf(type))].map(([object, group]) => (
          <div>
            {box(`${object}.*`, <strong class="mono">{object}.*</strong>)}
            {group.map(({ type, role, description }) =>
              box(
                type,
                <>
                  <span class="mono">{type}</span>
                  {role !== "viewer" && <small>{role}</small>}
                </>,
                description,
              )
            )}
          </div>
        ))}
      </div>
    </Choices>
  );
}
