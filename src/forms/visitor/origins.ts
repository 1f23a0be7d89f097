import type { Site } from "../definitions/sites.ts";

/** Whether a page at the request's `Origin` may use the site's forms. */
export function allowsOrigin(site: Site, headers: Headers, ownOrigin: string): boolean {
  const origin = headers.get("origin");
  if (origin === null || site.origins.length === 0) return true;
  // The hosted page is the service's own under any name that a proxy gives it.
  return origin === ownOrigin || site.origins.includes(origin) ||
    headers.get("sec-fetch-site") === "same-origin";
}

/** A redirect to a path means the site that holds the form, as it does under the script tag. */
export function onPostingSite(redirect: string, headers: Headers): string {
  const origin = URL.parse(headers.get("origin") ?? "")?.origin;
  return redirect.startsWith("/") && origin?.startsWith("http") ? origin + redirect : redirect;
}

/** A form's own `_next`, which anyone can set, and so is followed only to one of the site's origins. */
export function allowedNext(site: Site, next: string | null, headers: Headers): string | null {
  const url = next === null
    ? null
    : URL.parse(next, URL.parse(headers.get("origin") ?? "") ?? undefined);
  return url && /^https?:$/.test(url.protocol) && site.origins.includes(url.origin)
    ? url.href
    : null;
}
