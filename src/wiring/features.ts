import { AccountMail } from "../access/accounts/account_mail.ts";
import { Accounts } from "../access/accounts/accounts.ts";
import { InvitationMail } from "../access/accounts/invitation_mail.ts";
import { Invitations } from "../access/accounts/invitations.ts";
import { PasswordResets } from "../access/accounts/password_resets.ts";
import { SecondFactors } from "../access/accounts/second_factors.ts";
import { Sessions } from "../access/accounts/sessions.ts";
import { ApiKeys } from "../access/api_keys.ts";
import { Idempotency } from "../access/idempotency/idempotency.ts";
import { idempotencyRecords } from "../access/idempotency/kept.ts";
import { Orgs } from "../access/orgs.ts";
import { PortalLinks } from "../access/portal/links.ts";
import { PortalSettings } from "../access/portal/settings.ts";
import { OrgDeletion } from "../access/org_deletion.ts";
import { accessRecords } from "../access/org_records.ts";
import { accessPurge } from "../access/site_limits.ts";
import type { Services } from "../console/services.ts";
import { Catalog } from "../events/catalog/catalog.ts";
import { Feed } from "../events/feed.ts";
import { announceExpiringKeys } from "../events/key_notices.ts";
import { LiveFeed } from "../events/live_feed.ts";
import { EventLog } from "../events/log/event_log.ts";
import { shareNews } from "../events/log/share_news.ts";
import { Publisher } from "../events/publish.ts";
import { eventRecords } from "../events/org_records.ts";
import { uploadLimits } from "../forms/attachments/limits.ts";
import { Vault } from "../forms/attachments/vault.ts";
import { Pages } from "../forms/definitions/pages.ts";
import { Sites } from "../forms/definitions/sites.ts";
import { formRecords } from "../forms/deletion/org_records.ts";
import { formsPurge } from "../forms/deletion/purge_site.ts";
import { SiteDeletion } from "../forms/deletion/site_deletion.ts";
import { Courier } from "../forms/delivery/courier.ts";
import { Intake } from "../forms/intake/intake.ts";
import { Wording } from "../forms/messages/wording.ts";
import { FormSettings } from "../forms/settings/form_settings.ts";
import { SpamSettings } from "../forms/spam/spam_settings.ts";
import { Submissions } from "../forms/submissions/submissions.ts";
import { alertRecords } from "../operations/alerts/org_records.ts";
import { AlertSettings } from "../operations/alerts/settings.ts";
import { Mailer } from "../platform/mail/mailer.ts";
import type { Platform } from "../platform/platform.ts";
import { StoreHealth } from "../platform/store/health.ts";
import { Worker } from "../platform/worker.ts";
import { Deliveries } from "../webhooks/tracing/deliveries.ts";
import { Erasure } from "../webhooks/upkeep/erasure.ts";
import { Dispatcher } from "../webhooks/lanes/dispatcher.ts";
import { webhookRecords } from "../webhooks/upkeep/org_records.ts";
import { Registry } from "../webhooks/managing/registry.ts";
import { Webhooks } from "../webhooks/managing/webhooks.ts";
import type { Surroundings } from "./surroundings.ts";
import { Interventions } from "../webhooks/interventions/interventions.ts";
import { Replays } from "../webhooks/interventions/replays.ts";

/** Every feature's services: those that the console calls, and the rest. */
export interface Features extends Services {
  idempotency: Idempotency;
  accountMail: AccountMail;
  eventLog: EventLog;
  liveFeed: LiveFeed;
  keyNotices: Worker;
  registry: Registry;
  dispatcher: Dispatcher;
  intake: Intake;
  courier: Courier;
  health: StoreHealth;
}

/** Builds each feature, and connects the signals by which one wakes another. */
export function buildFeatures(
  platform: Platform,
  surroundings: Surroundings,
  stopping: AbortSignal,
): Features {
  const { config, publicUrl, files, resolveHost } = surroundings;
  const { store, clock, clockWatch } = platform;
  // A notice cannot be taken back, so it ignores a forward jump of the time for an hour.
  const steady = { ...platform, clock: clockWatch.steady };

  const orgs = new Orgs(platform, { privateNetworks: config.newOrgsPrivateNetworks });
  const keys = new ApiKeys(platform);
  const invitations = new Invitations(platform);
  const secondFactors = new SecondFactors(platform);
  const portalLinks = new PortalLinks({ ...platform, orgs, publicUrl });
  const portalSettings = new PortalSettings(platform);
  const idempotency = new Idempotency({ ...platform, orgs });

  const catalog = new Catalog(platform, orgs);
  const eventLog = new EventLog(platform);
  shareNews(eventLog, platform.peers);
  const publisher = new Publisher(catalog, eventLog);
  const feed = new Feed(catalog, eventLog);
  const liveFeed = new LiveFeed(platform, feed, eventLog, stopping);
  const keyNotices = new Worker(
    steady,
    "key notices",
    () => announceExpiringKeys(steady, keys, publisher),
  );
  keys.noticeScheduled.on(() => keyNotices.wake());

  const registry = new Registry(store, orgs);
  const webhookParts = { ...platform, orgs, catalog, eventLog, publisher, registry };
  const webhooks = new Webhooks(webhookParts);
  const deliveries = new Deliveries(webhookParts);
  const interventions = new Interventions(webhookParts);
  const erasure = new Erasure(webhookParts);
  const dispatcher = new Dispatcher(webhookParts);
  registry.changed.on((webhook) => dispatcher.wake(webhook));

  const mailer = new Mailer(platform, config.mail, resolveHost);
  const accountMailParts = { ...platform, orgs, invitations, mailer, publicUrl };
  const invitationMail = new InvitationMail(accountMailParts, stopping);
  const accountMail = new AccountMail(accountMailParts, stopping);
  const passwordResets = new PasswordResets({ ...accountMailParts, accountMail });
  const vault = new Vault(platform, files, uploadLimits(config.maxUploadMib));
  const sites = new Sites(platform);
  const formParts = { ...platform, orgs, mailer, vault, sites, publicUrl };
  const pages = new Pages(formParts);
  const wording = new Wording(formParts);
  const formSettings = new FormSettings(formParts);
  const spamSettings = new SpamSettings(formParts);
  const intake = new Intake({ ...formParts, captchaUrls: config.captchaUrls });
  const submissions = new Submissions(formParts);
  const courier = new Courier(formParts);
  for (const signal of [intake.received, submissions.requeued, sites.changed]) {
    signal.on((site) => courier.wake(site));
  }

  /** Each feature removes what it keeps of a deleted site. */
  const sitePurges = [accessPurge(clock, keys), formsPurge(formParts)];
  const siteDeletion = new SiteDeletion(formParts, sitePurges, stopping);

  /** Each feature names what it keeps of an organisation, so that deleting one removes it. */
  const orgDeletion = new OrgDeletion(formParts, [
    webhookRecords(registry),
    formRecords(siteDeletion),
    accessRecords(keys),
    idempotencyRecords,
    eventRecords(eventLog, liveFeed),
    alertRecords,
  ], stopping);

  intake.received.on(() => platform.meters.submitted());

  const health = new StoreHealth(store, surroundings.storage.folder, clock);
  const alertSettings = new AlertSettings({ ...formParts, registry, catalog, eventLog });

  return {
    ...formParts,
    trustedProxies: config.trustedProxies,
    keys,
    accounts: new Accounts(platform),
    invitations,
    invitationMail,
    passwordResets,
    secondFactors,
    portalLinks,
    portalSettings,
    sessions: new Sessions(platform, secondFactors),
    catalog,
    feed,
    publisher,
    webhooks,
    deliveries,
    interventions,
    replays: new Replays(webhookParts),
    erasure,
    pages,
    wording,
    formSettings,
    siteDeletion,
    orgDeletion,
    spamSettings,
    alertSettings,
    submissions,
    idempotency,
    accountMail,
    eventLog,
    liveFeed,
    keyNotices,
    registry,
    dispatcher,
    intake,
    courier,
    health,
  };
}
