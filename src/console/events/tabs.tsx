import type { Html } from "../../platform/http/html.ts";
import { Heading, Tabs } from "../ui/blocks.tsx";
import type { Visit } from "../visit.tsx";

export function EventsHeading(
  { visit, current }: { visit: Visit; current: "Feed" | "Catalogue" },
): Html {
  return (
    <>
      <Heading
        title="Events"
        lead="What your applications published in the last 30 days, and the types they can publish."
      />
      <Tabs
        label="Events"
        current={current}
        links={{ Feed: visit.link("/events"), Catalogue: visit.link("/events/catalogue") }}
      />
    </>
  );
}
