// A complete receiver for Postern's event webhooks. docs/receivers.md explains each step.
// Usage: npm install && WEBHOOK_SECRET=whsec_… node receiver.mjs
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { closeSync, existsSync, fsyncSync, mkdirSync, openSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import process from "node:process";
import { Webhook } from "standardwebhooks";

const MAX_BYTES = 1024 * 1024;
const { WEBHOOK_SECRET = "", PORT = "9000", SEEN_DIR = "seen" } = process.env;
if (!WEBHOOK_SECRET.startsWith("whsec_")) {
  console.error("Set WEBHOOK_SECRET to the webhook's secret, which starts with whsec_.");
  process.exit(2);
}
const verifier = new Webhook(WEBHOOK_SECRET);
mkdirSync(SEEN_DIR, { recursive: true });

/** Your work goes here. Read only the fields that you need, and throw to get a retry. */
function handle(event) {
  if (event.type === "card.created" && !event.test) {
    console.log(`handled ${event.id}: card ${event.object.id}`);
  } else {
    console.log(`ignored ${event.id}: ${event.type}`);
  }
}

/** Nothing here awaits, so two copies of one event cannot overlap. */
function handleOnce(id, event) {
  const marker = join(SEEN_DIR, createHash("sha256").update(id).digest("hex"));
  if (existsSync(marker)) return console.log(`repeat ${id}`);
  handle(event);
  // After the work, so that a crash in between repeats the event rather than loses it.
  flush(marker, "w");
  flush(SEEN_DIR, "r");
}

function flush(path, flags) {
  const file = openSync(path, flags);
  try {
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
}

async function receive(request) {
  const chunks = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size > MAX_BYTES) return 413;
    chunks.push(chunk);
  }
  let event;
  try {
    // The signature covers the exact bytes, so nothing may parse them first.
    event = verifier.verify(Buffer.concat(chunks), request.headers);
  } catch {
    return 401;
  }
  handleOnce(request.headers["webhook-id"], event);
  return 204;
}

const server = createServer(async (request, response) => {
  const status = await receive(request).catch((error) => {
    console.error(error);
    return 500;
  });
  response.writeHead(status).end();
});
server.listen(Number(PORT), "127.0.0.1", () => {
  console.log(`listening on http://127.0.0.1:${server.address().port}`);
});
