import { DAY } from "../../platform/clock.ts";
import type { Html } from "../../platform/http/html.ts";
import type { WebhookView } from "../../webhooks/managing/schemas.ts";
import { count, Notice, type Tone } from "../ui/blocks.tsx";
import type { ConsoleContext } from "../context.tsx";
import {
  backlogOf,
  givenUpOf,
  MISSED_NOTE,
  missedOf,
  nameOf,
  standingOf,
} from "../webhooks/standing.tsx";

/** Nothing brings a missed event back, so its notice goes once it is older than the charts. */
const MISSED_SHOWN_FOR = 30 * DAY;

interface AttentionItem {
  tone: Tone;
  notice: Html;
}

/** What needs someone to act, worst first, each with its next step. */
export async function needsAttention(ctx: ConsoleContext): Promise<Html[]> {
  const [webhooks, forms] = await Promise.all([ofWebhooks(ctx), ofForms(ctx)]);
  return [...webhooks, ...forms]
    .sort((a, b) => Number(b.tone === "bad") - Number(a.tone === "bad"))
    .map(({ notice }) => notice);
}

async function ofWebhooks(ctx: ConsoleContext): Promise<AttentionItem[]> {
  if (!ctx.may("webhooks:manage") || !ctx.org.plan.webhooks) return [];
  const webhooks = await ctx.services.webhooks.list(ctx.actor);
  return (await Promise.all(webhooks.map((webhook) => ofWebhook(ctx, webhook)))).flat();
}

async function ofWebhook(ctx: ConsoleContext, webhook: WebhookView): Promise<AttentionItem[]> {
  const { services: { deliveries, clock }, actor } = ctx;
  const item = (tone: Tone, what: string, text: string, status?: "failed"): AttentionItem => {
    const href = ctx.link(`/webhooks/${webhook.id}`, { status });
    const open = (
      <a class="button" href={href}>{status ? "See failed deliveries" : "Open webhook"}</a>
    );
    const title = `${what}: ${nameOf(webhook)}`;
    return { tone, notice: <Notice tone={tone} title={title} actions={open}>{text}</Notice> };
  };
  const items: AttentionItem[] = [];
  const { tone, label, note } = standingOf(webhook);
  const backlog = backlogOf(webhook);
  if (note) items.push(item(tone, label, backlog ? `${note} ${backlog}.` : note));
  const givenUp = await deliveries.countGivenUp(actor, webhook.id);
  if (givenUp.count > 0) {
    const text = "The receiver refused them. They can be sent again until they expire.";
    items.push(item("bad", givenUpOf(givenUp), text, "failed"));
  }
  const { last_missed_at: missedAt } = webhook;
  if (missedAt && clock.now() - Date.parse(missedAt) < MISSED_SHOWN_FOR) {
    items.push(item("bad", missedOf(webhook), MISSED_NOTE));
  }
  return items;
}

async function ofForms(ctx: ConsoleContext): Promise<AttentionItem[]> {
  const { services, actor } = ctx;
  if (!ctx.may("site:infra")) return [];
  const sites = (await services.sites.list(actor, { limit: 100 })).data;
  const notices = (await Promise.all(sites.map((site) => ofSite(ctx, site)))).flat();
  return services.mailer.isSetUp
    ? notices
    : [...notices, { tone: "warn", notice: <MailNotSetUp /> }];
}

async function ofSite(
  ctx: ConsoleContext,
  { id, name }: { id: string; name: string },
): Promise<AttentionItem[]> {
  const { services: { submissions }, actor } = ctx;
  const item = (tone: Tone, title: string): AttentionItem => {
    const href = `${ctx.root}/${actor.orgId}/${id}/submissions?show=undelivered`;
    const notice = (
      <Notice tone={tone} title={title} actions={<a class="button" href={href}>See submissions</a>}>
        The values are still kept, so you can read them or send them again.
      </Notice>
    );
    return { tone, notice };
  };
  const undelivered = await submissions.countUndelivered(actor, id);
  if (undelivered > 0) {
    return [item("bad", `${count(undelivered, "submission")} on ${name} could not be delivered`)];
  }
  return await submissions.isFailing(actor, id)
    ? [item("warn", `Submissions on ${name} are not getting through`)]
    : [];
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
