// Runs a packaged Postern from an empty folder, and fails unless all of it works there:
//   deno task smoke dist/postern
//   deno task smoke deno run -A --unstable-kv --unstable-cron dist/postern.js
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import { showEvents } from "./demo/events.ts";
import { showForm } from "./demo/form.ts";
import { apiOf } from "./support/api.ts";
import { startMailbox } from "./support/mailbox.ts";
import { ServerProcess } from "./support/server.ts";

/** `command` is everything before Postern's own arguments, with absolute paths. */
export async function smoke(command: string[], env: Record<string, string> = {}): Promise<void> {
  await using mailbox = await startMailbox();
  await using server = await ServerProcess.start({
    command,
    args: [],
    env: {
      SMTP_URL: mailbox.url,
      MAIL_FROM: "forms@example.com",
      POSTERN_ALLOW_NETWORKS: "127.0.0.1/32",
      ...env,
    },
  });
  const api = apiOf(server);
  await showEvents(api);
  await showForm(api, mailbox);

  const cookie = await createAccount(server.consoleLink);
  await checkPage(`${server.url}/admin`, "Sign out", cookie);
  await checkPage(`${server.url}/v1/interactions/default/jobs/apply`, "Work with us");
  await checkPage(`${server.url}/docs`, "API reference");
  const { paths } = await api<{ paths: object }>("GET", "/openapi.json");
  assert.ok("/v1/events" in paths);

  const exitCode = await server.stop("SIGINT");
  // Windows lets one process only kill another.
  if (Deno.build.os !== "windows") assert.equal(exitCode, 0);
  await server.launch();
  await checkPage(`${server.url}/admin`, "Sign out", cookie);
  console.log("\nThe console, the form and /docs load with their assets, also after a restart.");
}

/** Gives the new account's session cookie. */
async function createAccount(link: string): Promise<string> {
  const response = await fetch(link, {
    method: "POST",
    redirect: "manual",
    headers: { origin: new URL(link).origin },
    body: new URLSearchParams({ email: "admin@example.com", password: crypto.randomUUID() }),
  });
  const page = await response.text();
  assert.equal(response.status, 303, page);
  return response.headers.getSetCookie().map((cookie) => cookie.split(";")[0]).join("; ");
}

/** The page says `words`, and every script, style sheet and icon that it names is there. */
async function checkPage(url: string, words: string, cookie = ""): Promise<void> {
  const page = await read(url, cookie);
  assert.ok(page.includes(words), `${url} does not say "${words}".`);
  const assets = [...page.matchAll(/<(?:script|link)\b[^>]*\b(?:src|href)="(?!data:)([^"]+)"/g)];
  assert.ok(assets.length > 0, `${url} names no assets.`);
  for (const [, path] of assets) {
    assert.notEqual(await read(new URL(path!, url).href, cookie), "", `${path} is empty.`);
  }
}

async function read(url: string, cookie: string): Promise<string> {
  const response = await fetch(url, { headers: { cookie } });
  const text = await response.text();
  assert.equal(response.status, 200, `${url} gave ${response.status}.`);
  return text;
}

/** The command runs elsewhere, so a path from here must be spelled out. */
function anchored(word: string): string {
  return (basename(word) !== word || word.includes(".")) && existsSync(word) ? resolve(word) : word;
}

if (import.meta.main) {
  if (Deno.args.length === 0) {
    console.error("Usage: deno task smoke COMMAND [ARGUMENT...]");
    Deno.exit(2);
  }
  await smoke(Deno.args.map(anchored));
  console.log(`Smoke test passed: ${Deno.args.join(" ")}`);
}
