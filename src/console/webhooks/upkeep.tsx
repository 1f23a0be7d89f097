import type { Child } from "@hono/hono/jsx";
import type { Html } from "../../platform/http/html.ts";
import { Card } from "../ui/blocks.tsx";
import { Action, Button, type Choice, Form, Input, Select } from "../ui/controls.tsx";
import type { Visit } from "../visit.tsx";

const OVERLAPS: Choice[] = [
  ["24", "For 24 hours"],
  ["1", "For 1 hour"],
  ["168", "For 7 days"],
  ["0", "Not at all: it has leaked"],
];

export function Upkeep({ visit, id, types }: { visit: Visit; id: string; types: string[] }): Html {
  const link = (action: string): string => visit.link(`/webhooks/${id}/${action}`);
  return (
    <Card title="Upkeep" lead={<span class="mono">{id}</span>}>
      <Chore title="Send an example" lead="A signed test of any type, to this webhook only.">
        <Form id="example" action={link("test")} swap="live" class="filters">
          <Select
            name="type"
            label="Event type"
            value="webhook.ping"
            choices={types.map((type) => [type, type])}
          />
          <Button>Send example</Button>
        </Form>
      </Chore>
      <Chore
        title="Replay"
        lead="Sends its events again, in order. A receiver that deduplicates ignores what it has."
      >
        <Form id="replay" action={link("replay")} swap="live" class="filters">
          <Input name="since" label="Replay from" type="datetime-local" />
          <Button confirm="Send this webhook's events again from that time? New events wait behind them.">
            Replay
          </Button>
        </Form>
      </Chore>
      <Chore
        title="Replace the secret"
        lead="If it is lost or has leaked. The new one is shown once."
      >
        <Form id="rotate" action={link("rotate-secret")} class="filters">
          <Select name="overlap_hours" label="The old secret still works" choices={OVERLAPS} />
          <Button confirm="Replace the signing secret? The receiver needs the new one before the old one stops working.">
            Rotate secret
          </Button>
        </Form>
      </Chore>
      <Chore title="Delete" lead="Nothing more is sent. To stop for a while, pause it instead.">
        <Action
          action={link("delete")}
          look="danger"
          confirm="Delete this webhook? Its backlog and its delivery records go with it."
        >
          Delete webhook
        </Action>
      </Chore>
    </Card>
  );
}

function Chore({ title, lead, children }: { title: string; lead: string; children: Child }): Html {
  return (
    <div class="card-head chore">
      <div>
        <h3>{title}</h3>
        <p class="muted">{lead}</p>
      </div>
      {children}
    </div>
  );
}
