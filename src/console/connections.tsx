import type { ApiError } from "../platform/errors.ts";
import { type Edits, saveSiteSettings, websiteFormsCard } from "./form_settings/card.tsx";
import { RecentSubmissions } from "./submissions/list.tsx";
import { Card, Empty, Heading } from "./ui/blocks.tsx";
import type { Screen, Visit } from "./visit.tsx";
import { webhooksCard } from "./webhooks/card.tsx";

const path = "/settings/connections";

export const connectionsScreens: Screen[] = [
  { path, scopes: ["webhooks:manage", "site:infra"], get: (visit) => show(visit) },
  {
    path,
    scopes: ["site:infra"],
    post: (visit) => saveSiteSettings(visit, (edits, refusal) => show(visit, edits, refusal)),
  },
];

async function show(visit: Visit, edits?: Edits, refusal?: ApiError): Promise<Response> {
  const hasSite = visit.siteOrNull !== null;
  const [webhooks, forms] = await Promise.all([
    visit.may("webhooks:manage") && webhooksCard(visit),
    visit.may("site:infra") && hasSite && websiteFormsCard(visit, edits, refusal),
  ]);
  return visit.page(
    { title: "Connections", section: "Connections", refusal },
    (
      <>
        <Heading title="Connections" lead="Where events and submissions go." />
        {webhooks}
        {forms}
        {forms && <RecentSubmissions visit={visit} />}
        {visit.may("site:infra") && !hasSite && (
          <Card title="Website forms">
            <Empty title="No site yet">
              Forms belong to a site. <a href={visit.link("/settings/sites")}>Add one</a> first.
            </Empty>
          </Card>
        )}
      </>
    ),
  );
}
