import type { DataSchema } from "../../events/catalog/data_schema.ts";
import type { EventType } from "../../events/catalog/event_type.ts";
import type { Html } from "../../platform/http/html.ts";
import { Badge, Card, Copyable, Table } from "../ui/blocks.tsx";
import type { Screen, Visit } from "../visit.tsx";
import { EventsHeading } from "./tabs.tsx";

export const catalogScreens: Screen[] = [{
  path: "/events/catalogue",
  scopes: ["webhooks:manage"],
  get: show,
}];

const GROUPS: Record<EventType["origin"], string> = {
  own: "Your types",
  shared: "Shared types",
  built_in: "Built-in types",
};

async function show(visit: Visit): Promise<Response> {
  const byOrigin = Map.groupBy(
    await visit.services.catalog.list(visit.actor),
    ({ origin }) => origin as string,
  );
  return visit.page(
    { title: "Catalogue", section: "Events" },
    (
      <>
        <EventsHeading visit={visit} current="Catalogue" />
        <p class="muted">
          An application adds a type of its own with{" "}
          <code>PUT /v1/webhooks/catalog/order.paid</code>.
        </p>
        {Object.entries(GROUPS).filter(([origin]) => byOrigin.has(origin)).map((
          [origin, title],
        ) => <Card title={title}>{byOrigin.get(origin)!.map((type) => <TypeRow {...type} />)}
        </Card>)}
      </>
    ),
  );
}

function TypeRow({ type, description, role, schema, example }: EventType): Html {
  const fields = [...fieldsOf(schema, "data")];
  return (
    <details class="row" id={type}>
      <summary class="type-row">
        <span class="mono">{type}</span>
        <span class="muted">{description}</span>
        <Badge tone="plain">{role}</Badge>
      </summary>
      <div class="row-body stack">
        {fields.length > 0 && (
          <div class="card">
            <Table
              rows={fields}
              columns={{
                Field: ({ path }) => <span class="mono">{path}</span>,
                Type: ({ schema, required }) =>
                  [schema.type ?? "any"].flat().join(" or ") + (required ? ", required" : ""),
                Notes: ({ schema }) => notesOn(schema),
              }}
            />
          </div>
        )}
        <div class="pair">
          <Copyable label="Example" text={JSON.stringify(example, null, 2)} />
          <Copyable label="Schema" text={JSON.stringify(schema, null, 2)} />
        </div>
      </div>
    </details>
  );
}

function notesOn({ description, enum: values }: DataSchema): string {
  const choices = values && `One of ${values.map((value) => JSON.stringify(value)).join(", ")}.`;
  return [description, choices].filter(Boolean).join(" ");
}

function* fieldsOf(
  parent: DataSchema,
  prefix: string,
): Iterable<{ path: string; schema: DataSchema; required: boolean }> {
  if (parent.items) yield* fieldsOf(parent.items, `${prefix}[]`);
  for (const [name, schema] of Object.entries(parent.properties ?? {})) {
    const path = `${prefix}.${name}`;
    yield { path, schema, required: parent.required?.includes(name) ?? false };
    yield* fieldsOf(schema, path);
  }
}
