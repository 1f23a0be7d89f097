import type { Html } from "../../platform/http/html.ts";
import { count, Notice, type Tone } from "../ui/blocks.tsx";
import type { Visit } from "../visit.tsx";
import { standingOf } from "../webhooks/wording.ts";

interface Matter {
  tone: Tone;
  notice: Html;
}

/** What needs someone to act, worst first, each with its next step. */
export async function needsAttention(visit: Visit): Promise<Html[]> {
  const [webhooks, forms] = await Promise.all([ofWebhooks(visit), ofForms(visit)]);
  return [...webhooks, ...forms]
    .sort((a, b) => Number(b.tone === "bad") - Number(a.tone === "bad"))
    .map(({ notice }) => notice);
}

async function ofWebhooks(visit: Visit): Promise<Matter[]> {
  if (!visit.may("webhooks:manage") || !visit.org.plan.webhooks) return [];
  const webhooks = await visit.services.webhooks.list(visit.actor);
  return webhooks.flatMap((webhook) => {
    const { tone, label, why } = standingOf(webhook);
    if (tone === "good") return [];
    const open = <a class="button" href={visit.link(`/webhooks/${webhook.id}`)}>Open webhook</a>;
    const title = `${label}: ${webhook.description || new URL(webhook.url).host}`;
    const behind = webhook.events_behind;
    const notice = (
      <Notice tone={tone} title={title} actions={open}>
        {why}
        {behind > 0 && ` It is ${count(behind, "event")} behind.`}
      </Notice>
    );
    return [{ tone, notice }];
  });
}

async function ofForms(visit: Visit): Promise<Matter[]> {
  const { services, actor } = visit;
  if (!visit.may("site:infra")) return [];
  const sites = (await services.sites.list(actor, { limit: 100 })).data;
  const counts = await Promise.all(
    sites.map(({ id }) => services.submissions.countUndelivered(actor, id)),
  );
  const notices = sites.flatMap(({ id, name }, index): Matter[] => {
    if (counts[index] === 0) return [];
    const open = (
      <a class="button" href={`${visit.root}/${actor.orgId}/${id}/submissions?show=undelivered`}>
        See submissions
      </a>
    );
    const title = `${count(counts[index]!, "submission")} on ${name} could not be delivered`;
    const notice = (
      <Notice tone="bad" title={title} actions={open}>
        The values are still kept, so you can read them or send them again.
      </Notice>
    );
    return [{ tone: "bad", notice }];
  });
  return services.mailer.isSetUp
    ? notices
    : [...notices, { tone: "warn", notice: <MailNotSetUp /> }];
}

export function MailNotSetUp(): Html {
  return (
    <Notice tone="warn" title="Mail is not set up on this installation">
      Email destinations, acknowledgements and alerts will fail. The operator sets{" "}
      <code>MAIL_FROM</code> with <code>RESEND_API_KEY</code> or{" "}
      <code>SMTP_URL</code>, then restarts Postern.
    </Notice>
  );
}
