// Mounts every route and page.
import { mountApi } from "../access/api_route.ts";
import { auditRoutes } from "../access/audit/routes.ts";
import { bearerAuthentication } from "../access/authenticate.ts";
import { withPortalTokens } from "../access/portal/authenticate.ts";
import { portalRoutes } from "../access/portal/routes.ts";
import { accessRoutes } from "../access/routes.ts";
import { mountConsole } from "../console/mount.tsx";
import { eventRoutes } from "../events/routes.ts";
import { messageRoutes } from "../forms/routes/messages.ts";
import { formRoutes } from "../forms/routes/forms.ts";
import { pageRoutes } from "../forms/routes/pages.ts";
import { siteRoutes } from "../forms/routes/sites.ts";
import { submissionRoutes } from "../forms/routes/submissions.ts";
import { spamRoutes } from "../forms/spam/routes.ts";
import { errorPage } from "../forms/visitor/error_page.tsx";
import { mountVisitorRoutes } from "../forms/visitor/routes.tsx";
import { alertRoutes } from "../operations/alerts/routes.ts";
import { mountReference } from "../operations/reference/routes.ts";
import { mountMonitoring } from "../operations/routes.ts";
import { createHttpApp, type HttpApp } from "../platform/http/server.ts";
import { mountPortal } from "../portal/mount.tsx";
import { mountSvix, tidySvixPath } from "../svix/mount.ts";
import { webhookRoutes } from "../webhooks/routes.ts";
import type { Features } from "./features.ts";

export function buildHttpApp(features: Features): HttpApp {
  const {
    alertSettings,
    catalog,
    deliveries,
    erasure,
    feed,
    formSettings,
    idempotency,
    interventions,
    replays,
    keys,
    liveFeed,
    orgDeletion,
    orgs,
    portalLinks,
    portalSettings,
    publicUrl,
    publisher,
    siteDeletion,
    sites,
    spamSettings,
    store,
    submissions,
    webhooks,
    wording,
  } = features;
  const http = createHttpApp(features, errorPage(sites, store), tidySvixPath);
  const authenticate = withPortalTokens(bearerAuthentication(keys, orgs), portalLinks, orgs);
  const routes = [
    ...accessRoutes(keys, orgs, sites, orgDeletion),
    ...auditRoutes(store),
    ...portalRoutes(portalLinks, portalSettings),
    // Before the webhooks' routes, where "catalog" would read as an id.
    ...eventRoutes(publisher, feed, liveFeed, catalog),
    ...webhookRoutes({ webhooks, deliveries, interventions, replays, erasure }),
    ...siteRoutes(sites, formSettings, siteDeletion),
    ...messageRoutes(wording),
    ...pageRoutes(features),
    ...formRoutes(features),
    ...submissionRoutes(submissions),
    ...spamRoutes(spamSettings),
    ...alertRoutes(alertSettings),
  ];
  mountApi(http, authenticate, idempotency, routes);
  mountReference(http, routes, publicUrl);
  mountMonitoring(http, { ...features, authenticate });
  mountVisitorRoutes(http, features);
  mountConsole(http, features);
  mountPortal(http, features);
  mountSvix(http, { ...features, authenticate });
  return http;
}
