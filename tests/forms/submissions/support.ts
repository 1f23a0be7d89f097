import assert from "node:assert/strict";
import Papa from "papaparse";
import type { Receipt } from "../../../src/forms/submissions/receipt.ts";
import type { TestApp } from "../../support/app.ts";
import { SUBMISSIONS } from "../../support/forms.ts";
import { post } from "../delivery/support.ts";

export function fetchExport(app: TestApp, query = "") {
  return fetch(`${app.url}${SUBMISSIONS}/export?${query}`, { headers: app.api.headers });
}

/** The rows of a CSV export by their headers, as another parser reads them. */
export async function csvRows(app: TestApp, query = "", delimiter = ",") {
  const response = await fetchExport(app, query);
  const text = await response.text();
  assert.equal(response.status, 200, text);
  const { data, errors } = Papa.parse(text, { header: true, skipEmptyLines: true, delimiter });
  assert.deepEqual(errors, []);
  return data as Record<string, string>[];
}

export async function postMany(app: TestApp, count: number, body: object) {
  return (await Promise.all(Array.from({ length: count }, () => post(app, body)))).sort();
}

/** Changes a stored receipt of the default site. */
export async function alterReceipt(app: TestApp, id: string, change: Partial<Receipt>) {
  const key = ["receipt", "default", id];
  await app.kv.set(key, { ...(await app.kv.get<Receipt>(key)).value, ...change });
}

/** Adds an accepting site with a form of these fields, and answers with where to post. */
export async function addSite(api: TestApp["api"], id: string, fields: object[]) {
  await api.ok("POST", "/v1/sites", { id, name: id });
  const page = `/v1/sites/${id}/pages/contact/en`;
  await api.ok("PUT", page, { title: "Contact", sections: [{ id: "main", fields }] });
  await api.ok("POST", `${page}/publish`);
  await api.ok("PUT", `/v1/sites/${id}/form-settings`, { accepting: true });
  return { path: `/v1/interactions/${id}/contact/main` };
}

export const idsOf = (rows: { id: string }[]) => rows.map(({ id }) => id);
