// Shows both of Postern's jobs on a throwaway server, and fails if either goes wrong.
import { showEvents } from "./demo/events.ts";
import { showForm } from "./demo/form.ts";
import { apiOf } from "./support/api.ts";
import { startMailbox } from "./support/mailbox.ts";
import { ServerProcess } from "./support/server.ts";

await using mailbox = await startMailbox();
await using server = await ServerProcess.start({
  env: { SMTP_URL: mailbox.url, MAIL_FROM: "Website <forms@example.com>" },
});
const api = apiOf(server);
console.log(`Postern is on ${server.url}, with a temporary data folder.`);

console.log("\n1. Events and webhooks\n");
await showEvents(api);

console.log("\n2. A website form\n");
await showForm(api, mailbox);
