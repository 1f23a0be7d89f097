import { replyOf } from "./api.ts";
import { type AppOptions, TestApp } from "./app.ts";

export const SITE = "/v1/sites/default";
export const SUBMISSIONS = `${SITE}/submissions`;
export const FORM_PATH = "/v1/interactions/default/contact/main";
export const FORM_SECRET = "a-form-secret-of-enough-length";

/** Fits the sample form. */
export const CONTACT = { name: "Visitor", email: "visitor@example.com", message: "Hello" };

/** The service with its sample form accepting, under these further form settings. */
export async function startWithForm(settings: object = {}, options?: AppOptions) {
  const app = await TestApp.start(options);
  await saveSettings(app, { accepting: true, ...settings });
  return app;
}

export function saveSettings(app: TestApp, settings: object) {
  return app.api.ok("PUT", `${SITE}/form-settings`, settings);
}

/** Replaces the sample form with one that has these fields and section properties. */
export async function publishForm(
  app: TestApp,
  fields: object[],
  section: object = {},
  locale = "en",
) {
  const page = `${SITE}/pages/contact/${locale}`;
  await app.api.ok("PUT", page, {
    title: "Contact",
    sections: [{ id: "main", fields, ...section }],
  });
  await app.api.ok("POST", `${page}/publish`);
}

export interface SubmitOptions {
  path?: string;
  headers?: Record<string, string>;
  /** The visitor's address, as the proxy on loopback reports it. */
  from?: string;
}

/** Posts as a program would, asking for JSON. A plain object goes as JSON; a string, URL-encoded. */
export async function submit(
  app: { url: string },
  body: object | string,
  options: SubmitOptions = {},
) {
  const encoded = body instanceof FormData || body instanceof URLSearchParams;
  const type = typeof body === "string" ? "application/x-www-form-urlencoded" : "application/json";
  return await replyOf(
    await fetch(app.url + (options.path ?? FORM_PATH), {
      method: "POST",
      redirect: "manual",
      body: encoded || typeof body === "string" ? body : JSON.stringify(body),
      headers: {
        accept: "application/json",
        ...!encoded && { "content-type": type },
        ...options.from && { "x-forwarded-for": options.from },
        ...options.headers,
      },
    }),
  );
}

/** A list stands for a repeated name. */
export function multipart(fields: Record<string, string | File | (string | File)[]>) {
  const data = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) data.append(name, value);
  }
  return data;
}

export function submission(app: TestApp, receipt: string) {
  return app.api.ok("GET", `${SUBMISSIONS}/${receipt}`);
}
