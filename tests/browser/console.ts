import type { Page } from "playwright-core";
import type { TestApp } from "../support/app.ts";

export const OWNER = { email: "owner@example.com", password: "a long enough password" };

/** Follows a setup or invitation link, which leaves the page signed in. */
export async function createAccount(page: Page, link: string, email?: string) {
  await page.goto(link);
  if (email) await page.getByLabel("Email").fill(email);
  await page.getByLabel("Password").fill(OWNER.password);
  await page.getByRole("button", { name: "Create account" }).click();
  await page.getByRole("heading", { name: "Overview" }).waitFor();
}

export function signInAsOwner(page: Page, app: TestApp) {
  return createAccount(page, app.service.setupLink!, OWNER.email);
}

/** The address of a console page of the first organisation's default site. */
export function consoleUrl(app: { url: string }, path = "") {
  return `${app.url}/admin/1/default${path}`;
}
